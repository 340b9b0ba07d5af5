import { timeLeft } from '../../components/wording.js';
import { all, setText } from './dom.js';

const FORMAT = new Intl.DateTimeFormat(undefined, {
  day: 'numeric',
  month: 'short',
  year: 'numeric',
  hour: 'numeric',
  minute: '2-digit',
  timeZoneName: 'short',
});

/** How far the server's clock is ahead of this one. Deadlines go by the server's. */
let skewMs = 0;

/** Puts a page's times into the reader's time zone, and takes the server's time from it. */
export function localize(page: Document): void {
  skewMs = Number(page.body.dataset.now) - Date.now();
  for (const time of all<HTMLTimeElement>('time[datetime]', page)) {
    time.title = time.textContent ?? '';
    time.textContent = FORMAT.format(new Date(time.dateTime));
  }
}

/** A badge keeps its first width, since a longer or shorter one could wrap a line and move what is below. */
export function countDown(): void {
  const now = Date.now() + skewMs;
  for (const badge of all('[data-deadline]')) {
    const deadline = badge.dataset.deadline ?? '';
    const text =
      now >= Date.parse(deadline) ? 'Expired' : timeLeft(deadline, now).replace('Under a minute', '<1 minute');
    if (badge.textContent === text) continue;
    badge.style.width ||= `${badge.getBoundingClientRect().width}px`;
    setText(badge, text);
  }
}
