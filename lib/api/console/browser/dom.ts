import type { Html } from '../../page/text.js';

/** Markup with a key that says which element it replaces. */
export type Item = readonly [key: string, markup: Html];

type Control = HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement;

const drawn = new WeakMap<Element, { key: string; markup: string }>();

export function byId<T extends HTMLElement = HTMLElement>(id: string): T {
  const element = document.getElementById(id);
  if (!element) throw new Error(`The console has no #${id}`);
  return element as T;
}

/** Another person's vote redraws a card, and must not wipe what is being typed into it. */
function redraw(element: Element, markup: string): void {
  const controls = [...element.querySelectorAll<Control>('input[id], textarea[id], select[id]')];
  const calls = new Map(controls.map((control) => [control, callOf(control)]));
  const focused = element.contains(document.activeElement) ? document.activeElement : null;
  const refocus = [focused?.id, focused?.closest('article')?.getAttribute('aria-labelledby')];
  element.innerHTML = markup;
  element.querySelector('[role=alert]')?.scrollIntoView({ block: 'nearest' });
  for (const old of controls) {
    const control = document.getElementById(old.id) as Control | null;
    if (control && callOf(control) === calls.get(old)) control.value = old.value;
  }
  refocus
    .map((id) => (id ? document.getElementById(id) : null))
    .find(Boolean)
    ?.focus({ preventScroll: true });
}

function callOf(control: Control): unknown {
  return control.form && new FormData(control.form).get('call');
}

/** Makes the children of `#id` match `items`, touching only those that differ. All markup comes escaped from `html`. */
export function draw(id: string, items: readonly Item[]): void {
  const parent = byId(id);
  const keys = new Set(items.map(([key]) => key));
  const kept = new Map<string, Element>();
  for (const child of [...parent.children]) {
    const key = drawn.get(child)?.key;
    if (key !== undefined && keys.has(key)) kept.set(key, child);
    else child.remove();
  }
  let next = parent.firstElementChild;
  for (const [key, content] of items) {
    const markup = String(content);
    const element = kept.get(key) ?? document.createElement('div');
    if (element === next) next = element.nextElementSibling;
    else parent.insertBefore(element, next);
    if (drawn.get(element)?.markup !== markup) redraw(element, markup);
    drawn.set(element, { key, markup });
  }
}

/** As a download of no particular type, so that a file can never open as a page of this origin. */
export function saveFile(name: string, content: Blob): void {
  const href = URL.createObjectURL(new Blob([content], { type: 'application/octet-stream' }));
  Object.assign(document.createElement('a'), { href, download: name.split('/').at(-1) }).click();
  URL.revokeObjectURL(href);
}
