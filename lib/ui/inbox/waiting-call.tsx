/** @jsxRuntime automatic @jsxImportSource preact */
import type { VNode } from 'preact';
import { ASKED_AGAIN, awaitsConfirmation, headingOf } from '../../core/approval/call-wording.js';
import { type ShownCall, SOON_HOURS } from '../../core/approval/inbox-views.js';
import { clip, LIMITS } from '../../core/base/limits.js';
import { Evidence, Votes } from '../components/call-parts.js';
import { hasPrompt } from '../components/call-status.js';
import { Explanation } from '../components/context.js';
import { BoldName, Name, TextBlock, Time } from '../components/text.js';
import { ChangeTable, ValueTable } from '../components/values.js';
import { timeLeft } from '../components/wording.js';
import { CsrfField, type Visit } from './layout.js';
import { markupThatFits } from './parts.js';
import { keyOf, requestPath, withQuery } from './paths.js';

const CONTEXT_CHARS = 600;

/** All that the approval page shows of the call itself. */
function Content({ call }: Pick<ShownCall, 'call'>): VNode {
  return (
    <>
      <div class="evidence">
        {call.asked_again && (
          <p class="callout warn">
            <b>Asked again.</b> {ASKED_AGAIN[call.asked_again]}
          </p>
        )}
        <Evidence call={call} />
      </div>
      <div>
        <h3>Arguments</h3>
        <ValueTable values={call.args} />
        {call.edited_by && call.original_args && (
          <>
            <h3>
              Edited by <Name name={call.edited_by} />
            </h3>
            <ChangeTable
              before={call.original_args}
              after={call.args}
              ifSame="The arguments are back to what was first asked."
            />
          </>
        )}
        {call.edit_reason && <TextBlock text={call.edit_reason} label="The editor's reason" />}
        {call.void_votes && <Votes votes={call.void_votes} areVoid />}
        {call.votes.length > 0 && <Votes votes={call.votes} />}
      </div>
    </>
  );
}

/** Votes are left out of the measure, so that one which arrives meanwhile does not refuse a call that was shown. */
export function fitsList({ call }: ShownCall): boolean {
  const bare = { ...call, votes: [], schema: undefined };
  return markupThatFits(<Content call={bare} />, bare) !== undefined;
}

function Context({ request }: Pick<ShownCall, 'request'>): VNode | null {
  if (!hasPrompt(request)) return null;
  return (
    <details>
      <summary>Prompt{request.explanation && ' and explanation'}</summary>
      <h3>
        What <Name name={request.requester} /> wrote
      </h3>
      <TextBlock text={clip(request.prompt, CONTEXT_CHARS)} label="The prompt" />
      <Explanation
        request={{ ...request, explanation: request.explanation && clip(request.explanation, CONTEXT_CHARS) }}
      />
    </details>
  );
}

interface ReasonProps {
  readonly id: string;
  readonly label: string;
  readonly typed?: string;
}

/** It is a textarea, since Enter in an input would press Approve. */
export function Reason({ id, label, typed }: ReasonProps): VNode {
  return (
    <div class="reason">
      <label for={id}>
        {label} <span class="type">optional</span>
      </label>
      <textarea id={id} name="reason" rows={1} maxlength={LIMITS.reasonChars} defaultValue={typed ?? ''} />
    </div>
  );
}

interface WaitingCallProps extends ShownCall {
  readonly visit: Visit;
  /** Where its form goes. */
  readonly action: string;
  /** The id of the form that decides the selected calls. */
  readonly bulkForm: string;
  /** The keys of the calls that start out selected. */
  readonly selected?: readonly string[];
}

/** One call, whole, with its buttons. One that is too large for a list can only be denied here. */
export function WaitingCall({ request, call, visit, action, bulkForm, selected }: WaitingCallProps): VNode {
  const key = keyOf({ requestId: request.request_id, callId: call.id });
  const isWhole = fitsList({ request, call });
  const page = requestPath(request.request_id);
  const isUrgent = Date.parse(call.expires_at) - visit.now <= SOON_HOURS * 3_600_000;
  const submit = { type: 'submit', name: 'decision', 'aria-describedby': key } as const;
  return (
    <article class="card item" data-call={key} aria-labelledby={key} tabindex={-1}>
      <div class="head">
        {isWhole ? (
          <label class="pick">
            <input
              type="checkbox"
              name="call"
              value={key}
              form={bulkForm}
              checked={selected?.includes(key)}
              aria-label={`Select ${headingOf(call)}`}
            />
          </label>
        ) : (
          <span class="pick" />
        )}
        <div>
          <h2 id={key}>
            <Name name={headingOf(call)} />
          </h2>
          <p class="meta">
            <code>{call.name}</code> from <BoldName name={request.requester} /> for <Name name={call.approvers} />
            {call.escalated_to && (
              <>
                , escalated to <Name name={call.escalated_to} />
              </>
            )}
            {call.quorum > 1 && ` · ${call.votes.length} of ${call.quorum} approvals`}
            {request.tools.length > 1 && ` · call ${request.tools.indexOf(call) + 1} of ${request.tools.length}`}
          </p>
        </div>
        <p class="due">
          <span class={`badge ${isUrgent ? 'warn' : 'quiet'}`} data-deadline={call.expires_at}>
            {timeLeft(call.expires_at, visit.now)}
          </span>{' '}
          <Time iso={call.expires_at} />
        </p>
      </div>
      <div class="body">
        {awaitsConfirmation(call, visit.person) && (
          <p class="callout warn">
            <b>Your edit is saved, but not approved yet.</b> Read what would run, then press Approve to confirm it.
          </p>
        )}
        {isWhole ? (
          <div class="content">
            <Content call={call} />
          </div>
        ) : (
          <p class="callout warn">
            This call is too large for the list. <a href={page}>Open it</a> to read and approve it.
          </p>
        )}
        <Context request={request} />
      </div>
      <form method="post" action={action} class="act">
        <CsrfField visit={visit} />
        <input type="hidden" name="call" value={key} />
        <Reason id={`${key}-reason`} label="Reason" />
        <div class="buttons">
          {isWhole && (
            <button {...submit} value="approve" class="primary">
              Approve
            </button>
          )}
          <button {...submit} value="deny" class="danger">
            Deny
          </button>
        </div>
        <p class="links">
          <a href={page} aria-describedby={key}>
            Open the request
          </a>
          {call.can_edit && (
            <a href={withQuery(page, { edit: call.id })} aria-describedby={key}>
              Edit
            </a>
          )}
        </p>
      </form>
    </article>
  );
}
