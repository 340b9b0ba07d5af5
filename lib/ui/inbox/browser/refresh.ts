import { one } from './dom.js';
import { merge } from './list.js';
import { fetchPage, SIGNED_OUT, warn } from './server.js';

/* Asks the server for news, less often the longer there is none, and never while the tab is hidden. */

const FIRST_MS = 5_000;
const USUAL_MS = 30_000;
/** For a page that nobody has touched for a quarter of an hour. */
const IDLE_MS = 120_000;
const IDLE_AFTER_MS = 900_000;

let waitMs = FIRST_MS;
let touchedAt = Date.now();
let timer: ReturnType<typeof setTimeout> | undefined;
let queue: Promise<unknown> = Promise.resolve();
let hasFailed = false;

/** One exchange at a time, so that an older list never arrives after a newer one. */
export function inTurn(work: () => Promise<void>): Promise<void> {
  const turn = queue.then(work);
  queue = turn.catch(() => undefined);
  return turn;
}

/** Takes in a newer copy of this page. */
export async function accept(page: Document): Promise<void> {
  await merge(page);
  const [source, next] = [one('[data-source]'), one('[data-source]', page)];
  if (!next) source?.removeAttribute('data-source');
  if (!source || !next?.dataset.version) return;
  source.dataset.version = next.dataset.version;
  waitMs = FIRST_MS;
}

async function refresh(): Promise<void> {
  const { source, version } = one('[data-source]')?.dataset ?? {};
  if (!source || document.hidden) return;
  try {
    waitMs = Math.min(waitMs * 1.5, USUAL_MS);
    const page = await fetchPage(source, { version });
    if (page) await accept(page);
    if (hasFailed) warn('');
    hasFailed = false;
  } catch (error) {
    hasFailed = true;
    warn((error as Error).message);
    if ((error as Error).message === SIGNED_OUT) return;
  }
  refreshIn(Date.now() - touchedAt > IDLE_AFTER_MS ? IDLE_MS : waitMs);
}

function refreshIn(ms: number): void {
  clearTimeout(timer);
  timer = setTimeout(() => void inTurn(refresh), ms);
}

export function keepFresh(): void {
  refreshIn(FIRST_MS);
  document.addEventListener('visibilitychange', () => refreshIn(0));
  for (const type of ['pointermove', 'keydown']) {
    addEventListener(type, () => {
      if (Date.now() - touchedAt > IDLE_AFTER_MS) refreshIn(0);
      touchedAt = Date.now();
    });
  }
}
