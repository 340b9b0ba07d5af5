/** @jsxRuntime automatic @jsxImportSource preact */
import type { ComponentChildren, VNode } from 'preact';
import { ASKED_AGAIN, awaitsConfirmation } from '../../core/approval/call-wording.js';
import type { CallView, RequestView } from '../../core/wire/types.js';
import type { FormState, Review } from '../forms/form-state.js';
import { Evidence, TermsLine, Votes } from './call-parts.js';
import { statusLabelOf, statusOf } from './call-status.js';
import { DecisionForm, EditForm, EditLink, ReviewForm } from './forms.js';
import { Name, VisibleText } from './text.js';
import { ChangeTable, ValueTable } from './values.js';

export interface CallCardProps {
  /** The id of the card's heading, and the start of its other ids. */
  readonly id: string;
  readonly request: RequestView;
  readonly call: CallView;
  readonly now: number;
  /** Who is looking. */
  readonly person: string;
  readonly form?: FormState;
  /** `brief` leaves out editing and the values before an edit. `withheld` shows no text at all, and cannot approve. */
  readonly detail?: 'brief' | 'withheld';
  /** Goes at the card's end. */
  readonly children?: ComponentChildren;
}

function CallDetails({ id, call, now, person, form, detail }: CallCardProps): VNode {
  const isPending = statusOf(call, now) === 'pending';
  return (
    <>
      {call.asked_again && (
        <p class="callout warn">
          <b>Asked again.</b> {ASKED_AGAIN[call.asked_again]}
        </p>
      )}
      {awaitsConfirmation(call, person) && (
        <p class="callout warn" role="status">
          <b>Your edit is saved, but not approved yet.</b> It led to values or facts that you had not seen. Read what
          would run, then press Approve to confirm it.
        </p>
      )}
      <Evidence call={call} />
      <div class="row">
        <h3>Arguments</h3>
        {call.can_edit && !detail && (
          <EditLink id={id} call={call}>
            Edit
          </EditLink>
        )}
      </div>
      <ValueTable values={call.args} />
      {call.can_edit && detail && <p class="note">These arguments are too large to edit here.</p>}
      {call.edited_by && (
        <>
          <h3>
            Edited by <Name name={call.edited_by} />
          </h3>
          {call.original_args && !detail ? (
            <ChangeTable
              before={call.original_args}
              after={call.args}
              ifSame="The arguments are back to what was first asked."
            />
          ) : (
            <p class="note">The earlier arguments are too large to show as well.</p>
          )}
        </>
      )}
      {call.votes.length > 0 && (
        <>
          <h3>Decisions</h3>
          <Votes votes={call.votes} />
        </>
      )}
      {isPending && <TermsLine call={call} now={now} />}
      {isPending && call.not_reached && (
        <p class="callout warn">
          The mail could not be sent to <VisibleText text={call.not_reached.join(', ')} />.
        </p>
      )}
      {call.can_decide && <DecisionForm id={id} call={call} typed={form?.typed} />}
    </>
  );
}

function CallEditor({ id, call, form, asJson }: CallCardProps & { readonly asJson: boolean }): VNode {
  return (
    <>
      <Evidence call={call} previewTitle="Preview, before your changes" />
      <h3>Edit the arguments</h3>
      <EditForm id={id} call={call} typed={form?.typed} asJson={asJson} />
    </>
  );
}

function EditReview({ id, call, now, review }: CallCardProps & { readonly review: Review }): VNode {
  const edited = review.call;
  return (
    <>
      <p class="outcome">Nothing is recorded yet.</p>
      <h3>Your changes</h3>
      <ChangeTable
        before={call.args}
        after={edited.args}
        ifSame="The arguments that would run are the same as before."
      />
      <Evidence call={edited} previewTitle="New preview" />
      <h3>Arguments that would run</h3>
      <ValueTable values={edited.args} />
      <TermsLine call={edited} now={now} />
      {!edited.can_decide && (
        <p class="callout warn">With these changes it is not yours to decide, so your edit will not be a vote.</p>
      )}
      {call.votes.length > 0 && <p class="note">These changes void the approvals so far.</p>}
      <ReviewForm id={id} call={call} review={review} />
    </>
  );
}

function WithheldCall({ id, request, call }: CallCardProps): VNode {
  return (
    <>
      <p class="callout warn">
        This is too large to show here, so it cannot be approved here. Read it with{' '}
        <code>countersign pending --json</code> or through the API, as request <code>{request.request_id}</code>.
      </p>
      {call.can_decide && <DecisionForm id={id} call={call} denyOnly />}
    </>
  );
}

function CardBody(props: CallCardProps): VNode {
  const { call, detail, form: { review, editing } = {} } = props;
  if (detail === 'withheld') return <WithheldCall {...props} />;
  if (!detail && review?.call.id === call.id && call.status === 'pending')
    return <EditReview {...props} review={review} />;
  if (!detail && editing?.call === call.id && call.can_edit) return <CallEditor {...props} asJson={editing.asJson} />;
  return <CallDetails {...props} />;
}

/** One call: what it would do, its status, and the forms that this viewer may use. */
export function CallCard(props: CallCardProps): VNode {
  const { id, request, call, now, children } = props;
  const { tone, title, detail } = statusLabelOf(request, call, now);
  const { tools } = request;
  return (
    <article class="card call" aria-labelledby={id}>
      <div class="row">
        <h2 id={id} tabindex={-1}>
          <Name name={call.name} />{' '}
          {tools.length > 1 && (
            <span class="type">
              {tools.indexOf(call) + 1} of {tools.length}
            </span>
          )}
        </h2>{' '}
        <span class={`badge ${tone}`}>{title}</span>
      </div>{' '}
      {detail && <p class="outcome">{detail}</p>}
      {/* An edit gives the call a new id. The key then drops the old fields, and the focus on the old buttons. */}
      <CardBody key={call.id} {...props} />
      {children}
    </article>
  );
}
