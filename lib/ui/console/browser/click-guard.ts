/*
 * A click counts only on a card that has been in its place for a moment. The second half of a double click, or a click aimed at
 * what was there a moment ago, would otherwise decide a call that nobody has read.
 */

/** Longer than the half second within which systems take two clicks for a double click. */
const WAIT_MS = 700;
const BUTTONS = '[data-request] button[name=decision]';

/** When each button appeared or last moved, by `keyOf`. */
let arrivals = new Map<string, number>();
let timer: ReturnType<typeof setTimeout> | undefined;

function buttons(): HTMLButtonElement[] {
  return [...document.querySelectorAll<HTMLButtonElement>(BUTTONS)];
}

/** What a button does. A call that is asked again keeps its id, so the request is part of this. */
function keyOf(button: HTMLButtonElement): string {
  const call = button.form?.querySelector<HTMLInputElement>('[name=call]')?.value;
  return `${button.closest<HTMLElement>('[data-request]')?.dataset.request} ${call} ${button.value}`;
}

function places(): Map<string, string> {
  return new Map(
    buttons().map((button) => {
      const { x, y } = button.getBoundingClientRect();
      return [keyOf(button), `${Math.round(x)} ${Math.round(y)}`];
    }),
  );
}

/** Not `disabled`, which would take the focus from someone who uses the keyboard. */
function markWaiting(): void {
  clearTimeout(timer);
  const waits = buttons().map((button) => {
    const wait = (arrivals.get(keyOf(button)) ?? 0) + WAIT_MS - performance.now();
    button.ariaDisabled = wait > 0 ? 'true' : null;
    return wait;
  });
  const next = Math.min(...waits.filter((wait) => wait > 0));
  if (Number.isFinite(next)) timer = setTimeout(markWaiting, next);
}

/** Runs `render`, and makes each button that it brought or moved wait. The user's own scrolling moves nothing. */
export function holdNewButtons(render: () => void): void {
  const before = places();
  render();
  const now = performance.now();
  arrivals = new Map(
    [...places()].map(([key, place]) => [key, before.get(key) === place ? (arrivals.get(key) ?? now) : now]),
  );
  markWaiting();
}

/** Whether a click must be ignored. `detail` counts the clicks of a double click, however slow the system allows it. */
export function isPremature(event: MouseEvent, target: HTMLElement): boolean {
  return target.matches(BUTTONS) && (target.ariaDisabled === 'true' || event.detail > 1);
}
