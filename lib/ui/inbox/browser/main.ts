import { all, one, setText } from './dom.js';
import { keepDrafts } from './drafts.js';
import { applyReceipts, fieldsToSend, noteUse, openCards, showSelection, tidy, tidyIfLeftAlone } from './list.js';
import { accept, inTurn, keepFresh } from './refresh.js';
import { fetchPage, warn } from './server.js';
import { countDown, localize } from './times.js';

/* The inbox works without this script. It adds local times, decisions in place, news and a few keys. */

async function send(form: HTMLFormElement, fields: URLSearchParams): Promise<void> {
  const page = await fetchPage(form.action, { form: fields });
  if (!page) return;
  const summary = one('#receipts h2', page)?.textContent ?? '';
  const isPartial = one('.refused', page) !== null;
  const isRecorded = one('[data-state=yours]', page) !== null;
  const [open] = applyReceipts(page, true);
  const isBulk = form.id === 'bulk';
  // In a long list, a refusal could be out of sight.
  warn(isBulk && isPartial ? `${summary}. Each call says where it stands.` : (open?.textContent ?? ''));
  setText(one('#news'), summary);
  if (isBulk && !open) {
    if (isRecorded) form.reset();
    (one('.closed:has(.refused)') ?? all('.closed').at(-1))?.focus({ preventScroll: !isPartial });
  }
  noteUse();
  // The decision is stored. If what follows fails, the next refresh makes up for it.
  await accept(page).catch(() => undefined);
}

function onSubmit(event: SubmitEvent): void {
  const form = event.target as HTMLFormElement;
  if (!form.matches('#bulk, [data-call] form')) return;
  event.preventDefault();
  if (form.ariaBusy || event.submitter?.hidden) return;
  const fields = fieldsToSend(form, event.submitter);
  form.ariaBusy = 'true';
  warn('');
  void inTurn(() => send(form, fields))
    .catch((error: Error) => warn(error.message))
    .finally(() => form.removeAttribute('aria-busy'));
}

/** Single letters work only while the focus is in the list, so they cannot be set off by speech or by typing elsewhere. */
function onKey(event: KeyboardEvent): void {
  const target = event.target as HTMLElement;
  const card = target.closest<HTMLElement>('[data-call]');
  if (!card || target.matches('textarea') || event.ctrlKey || event.metaKey || event.altKey) return;
  const cards = all('[data-call]').filter((each) => each === card || openCards().includes(each));
  const place = cards.indexOf(card);
  const action = {
    j: () => cards[place + 1]?.focus(),
    k: () => cards[place - 1]?.focus(),
    x: () => one('.pick input', card)?.click(),
    b: () => one('#bulk-reason')?.focus(),
  }[event.key];
  if (action) event.preventDefault();
  action?.();
}

function onChange({ target }: Event): void {
  const box = one<HTMLInputElement>('#all input');
  if (box && target === box) for (const each of all<HTMLInputElement>('.pick input')) each.checked = box.checked;
  showSelection();
}

localize(document);
document.body.classList.add('has-script');
document.addEventListener('submit', onSubmit);
// The second half of a double click could land on a button that the first half has uncovered.
document.addEventListener('click', (event) => {
  if (event.detail > 1 && (event.target as Element).closest('[name=decision]')) event.preventDefault();
});
document.addEventListener('keydown', onKey);
document.addEventListener('change', onChange);
// The event comes before the form is cleared.
document.addEventListener('reset', () => setTimeout(showSelection));
for (const type of ['keydown', 'pointerdown']) document.addEventListener(type, noteUse);
one('#tidy')?.addEventListener('click', () => {
  tidy();
  openCards()[0]?.focus({ preventScroll: true });
});
// A settled call's height was measured for one width of the window.
let width = innerWidth;
addEventListener('resize', () => {
  if (width !== innerWidth) for (const card of all('.closed')) card.style.height = '';
  width = innerWidth;
});
showSelection();
keepFresh();
setInterval(() => {
  if (document.hidden) return;
  countDown();
  tidyIfLeftAlone();
}, 1_000);
keepDrafts();
