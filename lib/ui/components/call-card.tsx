/** @jsxRuntime automatic @jsxImportSource preact */
import type { ComponentChildren, VNode } from 'preact';
import { ASKED_AGAIN, awaitsConfirmation, headingOf } from '../../core/approval/call-wording.js';
import { runKindOf } from '../../core/journal/events.js';
import type { CallView, RequestView } from '../../core/wire/types.js';
import type { FormState, Review } from '../forms/form-state.js';
import { Evidence, TermsLine, Votes } from './call-parts.js';
import { statusLabelOf, statusOf } from './call-status.js';
import { Explanation } from './context.js';
import { EditForm } from './edit-form.js';
import { EditSwitch, type FormPlace } from './form-parts.js';
import { DecisionForm, ReviewForm } from './forms.js';
import { BoldName, Name, TextBlock, Time, VisibleText } from './text.js';
import { ChangeTable, ValueTable } from './values.js';

export interface CallCardProps extends FormPlace {
  readonly request: RequestView;
  readonly call: CallView;
  readonly now: number;
  /** Who is looking. */
  readonly person: string;
  readonly form?: FormState;
  /** Adds the model's explanation of the request, after the facts and the arguments. */
  readonly explained?: boolean;
  /** `brief` leaves out editing and the values before an edit. `withheld` shows no text at all, and cannot approve. */
  readonly detail?: 'brief' | 'withheld';
  /** Goes at the card's end. */
  readonly children?: ComponentChildren;
}

function placeOf({ id, target, scope }: CallCardProps): FormPlace {
  return { id, target, scope };
}

function diffOf({ preview, preview_format }: CallView): string | undefined {
  return preview_format === 'diff' ? preview : undefined;
}

/** What the reader must know before the call itself. */
function Alerts({ call, person }: CallCardProps): VNode {
  return (
    <>
      {call.asked_again && (
        <p class="callout warn">
          <b>Asked again.</b> {ASKED_AGAIN[call.asked_again]}
        </p>
      )}
      {awaitsConfirmation(call, person) ? (
        <p class="callout warn" role="status">
          <b>Your edit is saved, but not approved yet.</b> It led to values or facts that you had not seen. Read what
          would run, then press Approve to confirm it.
        </p>
      ) : (
        call.void_votes?.some(({ by }) => by === person) && (
          <p class="callout warn">
            <b>Your earlier approval no longer counts,</b> because the arguments were edited after it.
            {call.can_decide && ' Read them and decide again.'}
          </p>
        )
      )}
    </>
  );
}

/** The edit and the votes so far. */
function History({ call, detail }: CallCardProps): VNode {
  return (
    <>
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
            <p class="note">The earlier arguments {detail ? 'are too large to show as well' : 'need a sign-in'}.</p>
          )}
          {call.edit_reason && (
            <>
              <h3>The editor's reason</h3>
              <TextBlock text={call.edit_reason} label="The editor's reason" />
            </>
          )}
        </>
      )}
      {(call.votes.length > 0 || call.void_votes) && <h3>Decisions</h3>}
      {call.void_votes && <Votes votes={call.void_votes} areVoid />}
      {call.votes.length > 0 && <Votes votes={call.votes} />}
      {call.remembered_by && (
        <p class="callout open">
          <b>Always allowed.</b> <BoldName name={call.remembered_by} /> has allowed <Name name={call.name} /> for the
          rest of this session, so later calls on the same terms run without asking.
        </p>
      )}
    </>
  );
}

function CallDetails(props: CallCardProps): VNode {
  const { request, call, now, form, detail, explained } = props;
  const isPending = statusOf(call, now) === 'pending';
  return (
    <>
      <Alerts {...props} />
      <Evidence call={call} />
      <div class="row">
        <h3>Arguments</h3>
        {call.can_edit && !detail && (
          <EditSwitch {...placeOf(props)} call={call} editor="fields">
            Edit
          </EditSwitch>
        )}
      </div>
      <ValueTable values={call.args} diff={diffOf(call)} />
      {call.can_edit && detail && <p class="note">These arguments are too large to edit here.</p>}
      {explained && <Explanation request={request} />}
      <History {...props} />
      {isPending && <TermsLine call={call} now={now} />}
      {isPending && call.not_reached && (
        <p class="callout warn">
          The mail could not be sent to <VisibleText text={call.not_reached.join(', ')} />.
        </p>
      )}
      {call.can_decide && <DecisionForm {...placeOf(props)} call={call} typed={form?.typed} />}
    </>
  );
}

function CallEditor(props: CallCardProps): VNode {
  const { call, form = {} } = props;
  return (
    <>
      <Evidence call={call} previewTitle="Preview, before your changes" />
      <h3>Edit the arguments</h3>
      <EditForm {...placeOf(props)} call={call} form={form} />
    </>
  );
}

function EditReview(props: CallCardProps & { readonly review: Review }): VNode {
  const { call, now, review } = props;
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
      <ValueTable values={edited.args} diff={diffOf(edited)} />
      <TermsLine call={edited} now={now} />
      {!edited.can_decide && (
        <p class="callout warn">
          With these changes it is not yours to decide{edited.require_sign_in && ' here'}, so your edit will not be a
          vote.{edited.require_sign_in && ' It will need a sign-in.'}
        </p>
      )}
      {call.votes.length > 0 && <p class="note">These changes void the approvals so far.</p>}
      <ReviewForm {...placeOf(props)} call={call} review={review} />
    </>
  );
}

function WithheldCall(props: CallCardProps): VNode {
  const { request, call } = props;
  return (
    <>
      <p class="callout warn">
        This is too large to show here, so it cannot be approved here. Read it with{' '}
        <code>countersign pending --json</code> or through the API, as request <code>{request.request_id}</code>.
      </p>
      {call.can_decide && <DecisionForm {...placeOf(props)} call={call} denyOnly />}
    </>
  );
}

function CardBody(props: CallCardProps): VNode {
  const { call, detail, form: { review, editing } = {} } = props;
  if (detail === 'withheld') return <WithheldCall {...props} />;
  if (!detail && review?.call.id === call.id && call.status === 'pending')
    return <EditReview {...props} review={review} />;
  if (!detail && editing?.call === call.id && call.can_edit) return <CallEditor {...props} />;
  return <CallDetails {...props} />;
}

/** One call: what it would do, its status, and the forms that this viewer may use. */
export function CallCard(props: CallCardProps): VNode {
  const { id, request, call, now, form, children } = props;
  const { tone, title, detail, endedAt } = statusLabelOf(request, call, now);
  const { tools } = request;
  // A title is made from the arguments, so a review shows the one that the edit would make.
  const titled =
    props.detail === 'withheld' ? { name: call.name } : form?.review?.call.id === call.id ? form.review.call : call;
  const heading = headingOf(titled);
  return (
    <article class="card call" aria-labelledby={id}>
      <div class="row">
        <h2 id={id} tabindex={-1} class={heading === call.name ? undefined : 'titled'}>
          <Name name={heading} />{' '}
          {tools.length > 1 && (
            <span class="type place-in-request">
              {tools.indexOf(call) + 1} of {tools.length}
            </span>
          )}
        </h2>{' '}
        {heading !== call.name && (
          <span class="type">
            {runKindOf(request) === 'gate' ? 'Action' : 'Tool'}{' '}
            <code>
              <Name name={call.name} />
            </code>
          </span>
        )}{' '}
        <span class={`badge ${tone}`}>{title}</span>
      </div>{' '}
      {detail && <p class="outcome">{detail}</p>}{' '}
      {endedAt && (
        <p class="note">
          {title} <Time iso={endedAt} />
        </p>
      )}
      {/* An edit gives the call a new id. The key then drops the old fields, and the focus on the old buttons. */}
      <CardBody key={call.id} {...props} />
      {children}
    </article>
  );
}
