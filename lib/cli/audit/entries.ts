import type {
  ApprovalDecided,
  AskedCall,
  CallResult,
  Clearance,
  JournalEvent,
  RunFinished,
  Stored,
  Vote,
} from '../../core/events.js';
import type { Json, JsonObject } from '../../core/json.js';
import type { Caller } from '../../core/people.js';
import { decidersOf } from '../format.js';

/** One thing that someone or something did. An event about several calls makes one for each. */
export interface Fact {
  readonly actor?: string;
  readonly action: string;
  readonly tool?: string;
  readonly call?: string;
  readonly channel?: string;
  /** The IAM ARN or JWT subject behind the actor. */
  readonly principal?: string;
  readonly outcome?: string;
  readonly args?: JsonObject;
  /** Free text, under its label. */
  readonly detail?: readonly [label: string, text: string | undefined];
}

export interface Entry extends Fact {
  readonly event: JournalEvent;
}

/** What later events say of a call only by its id. */
type Calls = Map<string, { readonly name: string; readonly args?: JsonObject }>;

function whoIs(caller: Caller): Pick<Fact, 'actor' | 'principal'> {
  const actor = caller.email ?? caller.id;
  const principal = caller.principal ?? caller.id;
  return { actor, principal: principal === actor ? undefined : principal };
}

function textOf(value: Json | undefined): string | undefined {
  return typeof value === 'string' ? value : JSON.stringify(value);
}

function about(calls: Calls, call: string): Pick<Fact, 'call' | 'tool' | 'args'> {
  return { call, tool: calls.get(call)?.name, args: calls.get(call)?.args };
}

function resultOf(action: string, result: CallResult & { call: string; name: string }): Fact {
  const outcome = result.status === 'unknown' ? 'outcome unknown' : result.status;
  return {
    action,
    tool: result.name,
    call: result.call,
    outcome: result.denied_by ? `${outcome} by ${result.denied_by}` : outcome,
    detail: result.status === 'ok' ? ['Result', textOf(result.value)] : ['Reason', result.reason],
  };
}

function clearanceOf(approval?: Clearance): string {
  if (!approval) return 'no gate';
  if (approval.by === 'policy') return `policy: ${approval.reason}`;
  return `${approval.by === 'remembered' ? 'remembered approval of ' : ''}${approval.decided_by.join(', ')}`;
}

function voteOf(event: Stored<ApprovalDecided>, vote: Vote, calls: Calls): Fact {
  if (vote.edit) calls.set(vote.edit.id, vote.edit);
  const verdict = vote.approved ? `approved${vote.remember ? ' for the session' : ''}` : 'denied';
  const edit = `edited ${vote.call} ${vote.uncounted ? 'into' : `and ${verdict}`}`;
  return {
    ...about(calls, vote.edit?.id ?? vote.call),
    actor: event.by,
    principal: event.principal === event.by ? undefined : event.principal,
    action: vote.edit ? edit : verdict,
    channel: event.channel,
    outcome: vote.outcome ?? 'still pending',
    detail: ['Reason', vote.reason],
  };
}

function questionOf(call: AskedCall, calls: Calls): Fact {
  calls.set(call.id, call);
  return { ...about(calls, call.id), action: `asked ${decidersOf(call)} about`, detail: ['Expires', call.expires_at] };
}

function endOf(event: RunFinished): Fact {
  if (event.status === 'cancelled') return { actor: event.by, action: 'ended the run', outcome: 'cancelled' };
  const detail: Fact['detail'] =
    event.status === 'failed'
      ? ['Error', `${event.error.code}: ${event.error.message}`]
      : ['Output', textOf(event.output)];
  return { action: 'run ended', outcome: event.status, detail };
}

const MAILS = { approval_notified: 'mailed', approval_reminded: 'reminded', approval_escalated: 'escalated to' };

function factsOf(event: JournalEvent, calls: Calls): Fact[] {
  switch (event.type) {
    case 'run_started':
      return [
        event.gate
          ? { ...whoIs(event.by), action: 'opened the gate', tool: event.gate.name, args: event.gate.args }
          : { ...whoIs(event.by), action: `asked ${event.agent}`, detail: ['Prompt', event.prompt] },
      ];
    case 'model_replied':
      return event.calls.map(({ id, name, arguments: written }) => ({
        actor: event.agent,
        action: 'proposed',
        tool: name,
        call: id,
        detail: ['As written', written],
      }));
    case 'approval_requested':
      return event.calls.map((call) => questionOf(call, calls));
    case 'approval_notified':
    case 'approval_reminded':
    case 'approval_escalated': {
      const failed = event.failed?.map(({ to, error }) => `${to} (${error})`).join(', ');
      return [{ action: `${MAILS[event.type]} ${event.sent.join(', ') || 'nobody'}`, detail: ['Not sent to', failed] }];
    }
    case 'approval_decided':
      return event.votes.map((vote) => voteOf(event, vote, calls));
    case 'approval_expired':
      return event.calls.map((id) => ({ ...about(calls, id), action: 'time ran out for', outcome: 'expired' }));
    case 'call_started': {
      const { name: tool, call, args } = event;
      return [{ action: 'started', tool, call, args, detail: ['Cleared by', clearanceOf(event.approval)] }];
    }
    case 'call_finished':
      return [
        resultOf('result of', event),
        ...(event.transfer_to ? [{ action: `transferred to ${event.transfer_to}` }] : []),
      ];
    case 'late_result':
      return [resultOf('late result of', event)];
    case 'artifact_saved': {
      const detail = ['Name', `${event.name} (version ${event.version}, ${event.blob.size} bytes)`] as const;
      return [{ ...(event.by && whoIs(event.by)), action: 'saved an artifact', call: event.call, detail }];
    }
    case 'delivery_failed':
      return [
        { action: `could not deliver ${event.message_type}`, channel: event.channel, detail: ['Error', event.error] },
      ];
    case 'run_finished':
      return [...(event.closed ?? []).map((result) => resultOf('result of', result)), endOf(event)];
    case 'session_deleted':
      return [{ actor: event.cause, action: 'deleted the session' }];
    default:
      return [{ action: event.type.replaceAll('_', ' ') }];
  }
}

/** A session's events as the facts that an auditor asks for. */
export function entriesOf(events: readonly JournalEvent[]): Entry[] {
  const calls: Calls = new Map();
  return events.flatMap((event) => factsOf(event, calls).map((fact) => ({ ...fact, event })));
}
