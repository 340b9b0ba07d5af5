import type { CallView } from '../../core/wire/types.js';
import { EDIT_CHOICES } from './decisions.js';
import { WHOLE } from './fields.js';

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
  readonly review?: Review;
}

/** The edit that a link's query asks for. */
export function editingOf(query: URLSearchParams): Editing | undefined {
  const call = query.get('edit');
  return call === null ? undefined : { call, asJson: query.get('as') === 'json' };
}

/** A form, open again as it was sent. */
export function reopened(typed: URLSearchParams): FormState {
  const call = EDIT_CHOICES.includes(typed.get('decision') ?? '') ? typed.get('call') : null;
  return { typed, editing: call === null ? undefined : { call, asJson: typed.has(WHOLE) } };
}

/** Carries the reason, and no other field, from `typed` into the next form of `call`. */
export function reasonFor(call: CallView, typed: URLSearchParams): FormState {
  return { typed: new URLSearchParams({ call: call.id, reason: typed.get('reason') ?? '' }) };
}
