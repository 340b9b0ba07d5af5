import { html } from 'hono/html';
import { ASKED_AGAIN, awaitsConfirmation } from '../../core/approval/call-wording.js';
import type { CallView, RequestView, VoteView } from '../../core/wire/types.js';
import { decisionForm, editForm, editLink, type FormState } from './forms.js';
import { evidence, terms } from './parts.js';
import { reviewBody } from './review.js';
import { standingOf, statusOf } from './standing.js';
import { block, type Html, inert, moment, named } from './text.js';
import { changeTable, valueTable } from './values.js';

export interface CardOptions extends FormState {
  /** The id of the card's heading, and the start of its other ids. */
  readonly id: string;
  readonly now: number;
  /** Who is looking. */
  readonly person: string;
  /** `brief` leaves out editing and the values before an edit. `withheld` shows no text at all, and cannot approve. */
  readonly detail?: 'brief' | 'withheld';
  /** Goes at the card's end. */
  readonly footer?: Html;
}

function showVote({ by, approved, at, reason }: VoteView): Html {
  return html`<li class="${approved ? 'yes' : 'no'}">
    ${approved ? 'Approved' : 'Denied'} by <b>${named(by)}</b> <span class="type">${moment(at)}</span>
    ${reason && block(reason, 'Reason')}
  </li>`;
}

function notices(call: CallView, person: string): Html {
  return html`
    ${call.asked_again && html`<p class="callout warn"><b>Asked again.</b> ${ASKED_AGAIN[call.asked_again]}</p>`}
    ${
      awaitsConfirmation(call, person) &&
      html`<p class="callout warn" role="status"><b>Your edit is saved, but not approved yet.</b>
        It led to values or facts that you had not seen. Read what would run, then press Approve to confirm it.</p>`
    }`;
}

function notReached({ not_reached }: CallView): Html | undefined {
  return (
    not_reached && html`<p class="callout warn">The mail could not be sent to ${inert(not_reached.join(', '))}.</p>`
  );
}

function body(call: CallView, options: CardOptions): Html {
  const { id, detail, review } = options;
  const mayEdit = call.can_edit && !detail;
  if (review?.call.id === call.id && call.status === 'pending' && !detail)
    return reviewBody(id, call, review, options.now);
  if (mayEdit && options.editing?.call === call.id) {
    return html`${evidence(call, 'Preview, before your changes')}
      <h3>Edit the arguments</h3>${editForm(id, call, options)}`;
  }
  const changes =
    call.original_args && !detail
      ? changeTable(call.original_args, call.args)
      : html`<p class="note">The earlier arguments are too large to show as well.</p>`;
  return html`${notices(call, options.person)}${evidence(call)}
    <div class="row"><h3>Arguments</h3>${mayEdit && editLink(id, call, 'Edit')}</div>
    ${valueTable(call.args)}
    ${call.can_edit && detail && html`<p class="note">These arguments are too large to edit here.</p>`}
    ${call.edited_by && html`<h3>Edited by ${named(call.edited_by)}</h3>${changes}`}
    ${call.votes.length > 0 && html`<h3>Decisions</h3><ul class="votes">${call.votes.map(showVote)}</ul>`}
    ${statusOf(call, options.now) === 'pending' && html`${terms(call, options.now)}${notReached(call)}`}
    ${call.can_decide && decisionForm(id, call, options)}`;
}

function withheld(request: RequestView, call: CallView, { id }: CardOptions): Html {
  return html`<p class="callout warn">This is too large to show here, so it cannot be approved here. Read it with
    <code>countersign pending --json</code> or through the API, as request <code>${request.request_id}</code>.</p>
    ${call.can_decide && decisionForm(id, call, {}, false)}`;
}

/** One call: what it would do, where it stands, and the forms that this viewer may use. */
export function callCard(request: RequestView, call: CallView, options: CardOptions): Html {
  const { tone, title, detail } = standingOf(request, call, options.now);
  const place = request.tools.length > 1 && `${request.tools.indexOf(call) + 1} of ${request.tools.length}`;
  return html`<article class="card call" aria-labelledby="${options.id}">
    <div class="row">
      <h2 id="${options.id}" tabindex="-1">${named(call.name)} ${place && html`<span class="type">${place}</span>`}</h2>
      <span class="badge ${tone}">${title}</span>
    </div>
    ${detail && html`<p class="outcome">${detail}</p>`}
    ${options.detail === 'withheld' ? withheld(request, call, options) : body(call, options)}
    ${options.footer}
  </article>`;
}
