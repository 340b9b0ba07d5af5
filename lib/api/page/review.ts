import { html } from 'hono/html';
import type { CallView } from '../../core/wire/types.js';
import { type Review, reviewForm } from './forms.js';
import { evidence, terms } from './parts.js';
import { type Html, named } from './text.js';
import { changeTable, valueTable } from './values.js';

function checkedReview(shown: CallView, edited: CallView, now: number): Html {
  return html`<h3>Your changes</h3>
    ${changeTable(shown.args, edited.args, 'The arguments that would run are the same as before.')}
    ${evidence(edited, 'New preview')}
    <h3>Arguments that would run</h3>${valueTable(edited.args)}
    ${terms(edited, now)}
    ${
      !edited.can_decide &&
      html`<p class="callout warn">With these changes it is not yours to decide, so your edit will not be a vote.</p>`
    }`;
}

function typedReview(shown: CallView, edited: CallView): Html {
  return html`<h3>Your changes</h3>${changeTable(shown.input ?? shown.args, edited.args)}
    <h3>Arguments</h3>${valueTable(edited.args)}
    <p class="note">If the tool makes other values of these, or looks up other facts, you are asked to confirm them.</p>`;
}

/** The inside of a card during a review. `shown` is the call that the edit started from. */
export function reviewBody(id: string, shown: CallView, review: Review, now: number): Html {
  const { call, digest, typed } = review;
  const label = call.can_decide ? 'Approve with these changes' : html`Send these changes to ${named(call.approvers)}`;
  return html`<p class="outcome">Nothing is recorded yet.</p>
    ${digest === undefined ? typedReview(shown, call) : checkedReview(shown, call, now)}
    ${shown.votes.length > 0 && html`<p class="note">These changes void the approvals so far.</p>`}
    ${reviewForm(id, shown, typed, label, digest)}`;
}
