import type { Review } from '../forms/form-state.js';
import type { FieldErrors } from '../forms/read-edit.js';

/** What came of a form that was not refused. */
export interface Notice {
  readonly kind: 'recorded' | 'already settled' | 'passed on' | 'needs sign-in' | 'unchanged';
  /** The ids of the calls that it is about. */
  readonly calls: readonly string[];
}

/** Why a form was refused. */
export interface Problem {
  readonly call?: string;
  readonly message: string;
  /** Set if it is about fields of the call's edit form. */
  readonly errors?: FieldErrors;
}

/** What a request's page shows that the journal does not hold. */
export interface PageState {
  /** What was typed on each card, and has not been decided yet. */
  readonly drafts: readonly URLSearchParams[];
  readonly notice?: Notice;
  readonly problem?: Problem;
  /** The id of the call to scroll to. */
  readonly focus?: string;
  /** The id of the call whose draft is to be reviewed. `review` then takes its place. */
  readonly reviewing?: string;
  readonly review?: Review;
}
