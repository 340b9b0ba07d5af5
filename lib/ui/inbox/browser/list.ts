import { MOST_AT_ONCE, PATHS, reasonFieldOf } from '../paths.js';
import { all, one, setText } from './dom.js';
import { fetchPage } from './server.js';

/*
 * Brings the list up to date. While someone is using it, nothing in it moves: a settled call keeps its place and its
 * height, and a new one goes at the end. The list is put in order again once it is left alone, or when they ask.
 */

/** How long after the last key, touch or change the list counts as left alone. */
const QUIET_MS = 6_000;

/** The list as the server last sent it, if the page does not show it that way yet. */
let pending: HTMLElement | null = null;
let usedAt = Number.NEGATIVE_INFINITY;

export function noteUse(): void {
  usedAt = performance.now();
}

export function openCards(): HTMLElement[] {
  return all('[data-call]:not(.closed)');
}

function cardFor(key: string | undefined): HTMLElement | undefined {
  return all('[data-call]').findLast((card) => card.dataset.call === key);
}

/** The form's fields, and the reason on the card of each call that it has selected. */
export function fieldsToSend(form: HTMLFormElement, submitter: HTMLElement | null): URLSearchParams {
  const fields = new URLSearchParams([...new FormData(form, submitter)] as string[][]);
  for (const key of fields.getAll('call')) {
    const reason = cardFor(key)?.querySelector('textarea');
    if (reason && reason.form !== form) fields.set(reasonFieldOf(key), reason.value);
  }
  return fields;
}

export function showSelection(): void {
  const selected = all('.pick :checked').length;
  setText(one('#selected'), `${selected} selected`);
  const box = one<HTMLInputElement>('#all input');
  if (!box) return;
  box.checked = selected > 0 && selected === all('.pick input').length;
  box.indeterminate = selected > 0 && !box.checked;
}

/** Puts a receipt in the place of the card's buttons. A reason that was typed and not recorded stays, to be copied. */
function close(card: HTMLElement, receipt: HTMLElement, wasSent: boolean): void {
  const hadFocus = card.contains(document.activeElement);
  const reason = one<HTMLTextAreaElement>('textarea', card);
  card.style.height = `${card.getBoundingClientRect().height}px`;
  card.classList.add('closed');
  one('.pick input', card)?.remove();
  one('.buttons', card)?.replaceWith(receipt);
  if (reason?.value && !(wasSent && receipt.dataset.state === 'yours')) reason.readOnly = true;
  else one('.reason', card)?.remove();
  if (hadFocus && !card.contains(document.activeElement)) card.focus({ preventScroll: true });
}

/** Shows in each card what its receipt says, and returns the receipts of the calls that are still open. */
export function applyReceipts(page: Document, wasSent = false): HTMLElement[] {
  const receipts = all('[data-receipt]', page);
  for (const receipt of receipts) {
    const card = cardFor(receipt.dataset.receipt);
    if (card?.matches(':not(.closed)') && receipt.dataset.state !== 'open') close(card, receipt, wasSent);
  }
  showSelection();
  return receipts.filter(({ dataset }) => dataset.state === 'open');
}

/** Shows the pending list, with what was typed and selected carried over. */
export function tidy(): void {
  if (!pending) return;
  for (const card of all('[data-call]', pending)) {
    const old = cardFor(card.dataset.call);
    const [reason, box] = [one<HTMLTextAreaElement>('textarea', card), one<HTMLInputElement>('.pick input', card)];
    if (old && reason) reason.value = one<HTMLTextAreaElement>('textarea', old)?.value ?? '';
    if (old && box) box.checked = one('.pick :checked', old) !== null;
  }
  // A call that newer ones have pushed to the next page stays, if there is work in it.
  const keys = all('[data-call]', pending).map(({ dataset }) => dataset.call);
  const kept = openCards().filter((card) => !keys.includes(card.dataset.call) && hasWork(card));
  one('#calls', pending)?.append(...kept);
  one('#results')?.replaceWith(pending);
  pending = null;
  one('#tidy')?.classList.remove('due-now');
  showSelection();
}

function hasWork(within: HTMLElement): boolean {
  return all<HTMLTextAreaElement>('textarea', within).some(({ value }) => value) || one(':checked', within) !== null;
}

export function tidyIfLeftAlone(): void {
  const results = one('#results');
  if (!pending || !results) return;
  const isInUse =
    performance.now() - usedAt < QUIET_MS ||
    scrollY > results.offsetTop ||
    results.matches(':hover, :focus-within, :has(details[open], .refused)') ||
    hasWork(results) ||
    getSelection()?.isCollapsed === false;
  if (!isInUse || one('.empty', results)) tidy();
}

export async function merge(page: Document): Promise<void> {
  document.title = page.title;
  for (const live of all('[data-live]', page)) setText(document.getElementById(live.id), live.textContent ?? '');
  const fresh = all('[data-call]', page);
  const keys = fresh.map(({ dataset }) => dataset.call);
  const missing = openCards().flatMap(({ dataset: { call = '' } }) => (keys.includes(call) ? [] : [['call', call]]));
  const receipts = missing.length > 0 && (await fetchPage(`${PATHS.receipts}?${new URLSearchParams(missing)}`));
  if (receipts) {
    // Someone who is looking gets a moment to see what became of these calls.
    if (applyReceipts(receipts).length < missing.length) noteUse();
  }
  const room = Math.max(0, MOST_AT_ONCE - openCards().length);
  const arrived = fresh.filter(({ dataset }) => !cardFor(dataset.call)).slice(0, room);
  if (!one('.pager:hover')) one('#calls')?.append(...arrived.map((card) => document.importNode(card, true)));
  pending = one('#results', page);
  one('#tidy')?.classList.add('due-now');
  showSelection();
  tidyIfLeftAlone();
}
