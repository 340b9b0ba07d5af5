import { all } from './dom.js';

/* Keeps what is typed on a card for as long as the tab is open, so that searching, paging or resolving loses none of it. */

const FIELDS = '.act textarea';

/** With the sign-in's token in the key, the next person to use this tab gets none of it. */
function keyOf(field: Element): string {
  return `${document.body.dataset.csrf} ${field.id}`;
}

export function keepDrafts(): void {
  for (const field of all<HTMLTextAreaElement>(FIELDS)) field.value ||= sessionStorage.getItem(keyOf(field)) ?? '';
  document.addEventListener('input', ({ target }) => {
    if (target instanceof HTMLTextAreaElement && target.matches(FIELDS))
      sessionStorage.setItem(keyOf(target), target.value);
  });
  document.querySelector('.account')?.addEventListener('submit', () => sessionStorage.clear());
}
