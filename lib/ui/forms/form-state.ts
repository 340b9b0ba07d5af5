import type { CallView } from '../../core/wire/types.js';
import { EDIT_CHOICES } from './decisions.js';
import { type Editable, WHOLE } from './fields.js';
import { type FieldErrors, fieldErrorsOf } from './read-edit.js';

/** An edit in progress. */
export interface Editing {
  readonly call: string;
  readonly asJson: boolean;
}

/** An edit that the server has checked, and that is shown to its editor before anything is stored. */
export interface Review {
  /** The call as the edit would leave it, under its present id. */
  readonly call: CallView;
  /** Goes back with the vote, to say what the editor saw. */
  readonly digest: string;
  /** The edit form as it was sent. */
  readonly typed: URLSearchParams;
}

/** Which form a call's card shows, and what is in its fields. */
export interface FormState {
  readonly editing?: Editing;
  /** A form that was refused, or that its editor went back to. */
  readonly typed?: URLSearchParams;
  readonly errors?: FieldErrors;
  readonly review?: Review;
}

/** The edit that a link's query asks for. */
export function editingOf(query: URLSearchParams): Editing | undefined {
  const call = query.get('edit');
  return call === null ? undefined : { call, asJson: query.get('as') === 'json' };
}

/** A form, open again as it was sent. An edit form has the field `editor`, since the button pressed may be another card's. */
export function reopened(typed: URLSearchParams): FormState {
  const isEdit = typed.has('editor') || EDIT_CHOICES.includes(typed.get('decision') ?? '');
  const call = isEdit ? typed.get('call') : null;
  const asJson = typed.has(WHOLE) || typed.get('editor') === 'json';
  return { typed, editing: call === null ? undefined : { call, asJson } };
}

/** A form that was refused, with `errors` if the refusal is about its fields. */
export function refused(call: Editable, typed: URLSearchParams, error: unknown): FormState {
  return { ...reopened(typed), errors: fieldErrorsOf(call, typed, error) };
}

/** Carries the reason, and no other field, from `typed` into the next form of `call`. */
export function reasonFor(call: Pick<CallView, 'id'>, typed: URLSearchParams): FormState & { typed: URLSearchParams } {
  return { typed: new URLSearchParams({ call: call.id, reason: typed.get('reason') ?? '' }) };
}
