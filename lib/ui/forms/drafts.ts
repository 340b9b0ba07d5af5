/*
 * A browser sends only the form whose button was pressed. So that no typing is lost, a page puts all its cards in one
 * form, and tells their fields apart by a scope before each name: `call-2/reason`. One card's fields are a draft.
 */

/** The drafts in a page's form, with their scopes taken off. A form with no scopes is one draft. */
export function draftsIn(form: URLSearchParams): URLSearchParams[] {
  const drafts = new Map<string, URLSearchParams>();
  for (const [name, value] of form) {
    const scope = name.slice(0, name.indexOf('/') + 1);
    const draft = drafts.get(scope) ?? new URLSearchParams();
    draft.append(name.slice(scope.length), value);
    drafts.set(scope, draft);
  }
  return [...drafts.values()];
}

/** The draft that is about this call alone. */
export function draftOf(drafts: readonly URLSearchParams[], id: string): URLSearchParams | undefined {
  return drafts.find((draft) => String(draft.getAll('call')) === id);
}

/** Whether a draft is that of the form which decides several calls at once. */
export function isAboutSeveral(draft: URLSearchParams): boolean {
  return draft.getAll('call').length > 1;
}
