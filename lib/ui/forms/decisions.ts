import { describe, InvalidInputError } from '../../core/base/errors.js';
import type { Decision } from '../../core/wire/types.js';
import { type Editable, withLineFeeds } from './fields.js';
import { readEdit } from './read-edit.js';

/** The buttons of an edit: `edit` asks for its review, where `revise` goes back to the form and `confirm` votes. */
export const EDIT_CHOICES = ['edit', 'revise', 'confirm'];
/** What the buttons send. `remember` approves too. */
const CHOICES = ['approve', 'deny', 'remember', ...EDIT_CHOICES];

export function single(form: URLSearchParams, name: string): string | undefined {
  const values = [...new Set(form.getAll(name))];
  if (values.length <= 1) return values[0];
  throw new InvalidInputError(`The form gives ${name} as ${describe(values)}; expected one value; send only one`);
}

/** A decision on several calls gives each the reason on its own card, and then the one for all. */
export function joinedReason(own: string | null | undefined, forAll: string | undefined): string | undefined {
  return [withLineFeeds(own ?? '').trim(), forAll].filter(Boolean).join('\n') || undefined;
}

/**
 * The decisions in a form: for the calls that it names, or else for `unnamed`. An edit's is for the caller to review.
 * `startOf` gives the call that an edit form was filled from.
 */
export function readDecisions(
  form: URLSearchParams,
  unnamed: readonly string[],
  startOf: (id: string) => Editable,
): (Decision & { readonly id: string })[] {
  const choice = single(form, 'decision');
  if (choice === undefined || !CHOICES.includes(choice)) {
    const received = choice === undefined ? 'missing' : describe(choice);
    throw new InvalidInputError(`The decision is ${received}; expected approve or deny; use one of the buttons`);
  }
  const named = form.getAll('call');
  const isEdit = EDIT_CHOICES.includes(choice);
  if ((isEdit || choice === 'remember') && named.length !== 1) {
    throw new InvalidInputError(`The form names ${named.length} calls to ${choice}; expected one; use its own button`);
  }
  const reason = withLineFeeds(single(form, 'reason') ?? '') || undefined;
  return (named.length > 0 ? named : unnamed).map((id) => ({
    id,
    approved: choice !== 'deny',
    reason,
    remember: choice === 'remember' || undefined,
    args: isEdit ? readEdit(startOf(id), form) : undefined,
  }));
}
