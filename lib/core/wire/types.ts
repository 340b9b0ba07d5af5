import type { Facts } from '../agent/facts.js';
import type { Usage } from '../agent/model.js';
import type { Json, JsonObject } from '../base/json.js';
import type { Channel, JournalEvent, ResultStatus, RunError } from '../journal/events.js';
import type { CallStatus } from '../journal/request.js';

/* The JSON that the API, webhooks and the client exchange. */

export type { CallStatus };

export interface VoteView {
  readonly by: string;
  readonly approved: boolean;
  readonly at: string;
  readonly channel: Channel;
  readonly reason?: string;
}

/** A call that was put to people, as anyone who may see it does. */
export interface CallSummary {
  readonly id: string;
  readonly name: string;
  readonly args: JsonObject;
  readonly status: CallStatus;
  readonly hint?: string;
  /** What the tool's own code looked up. The model has no say in it. */
  readonly facts?: Facts;
  /** The facts as they were last shown, where they have changed since: through an edit, or during the pause. */
  readonly previous_facts?: Facts;
  /** Set when this call was approved before, and then its facts moved or its gate named stricter terms. */
  readonly asked_again?: 'facts' | 'gate';
  /** Set when the same call ran before in this session, and succeeded or has an unknown outcome. */
  readonly warning?: string;
  /** A group's name, or `owner`. */
  readonly approvers: string;
  /** The group that may decide too, once the call has escalated. */
  readonly escalated_to?: string;
  readonly quorum: number;
  readonly votes: readonly VoteView[];
  readonly expires_at: string;
  readonly edited_by?: string;
}

/** A call as one caller sees it. */
export interface CallView extends CallSummary {
  readonly preview?: string;
  readonly preview_format?: 'diff';
  /** What to start an edit from, where the schema's defaults or transforms made `args` differ. */
  readonly input?: JsonObject;
  /** The model's arguments, after an edit. */
  readonly original_args?: JsonObject;
  readonly can_decide: boolean;
  readonly can_edit: boolean;
  readonly can_remember: boolean;
  /** Approvers who have not voted and whose latest mail could not be sent. */
  readonly not_reached?: readonly string[];
  /** The request in which this approved call was asked again. It has no result here. */
  readonly asked_again_in?: string;
  /** What came of an approved call so far. */
  readonly result?: ResultStatus | 'running';
}

interface RunBase {
  readonly run_id: string;
  readonly session_id: string;
  /** The agent now in charge. */
  readonly agent: string;
  /** For the owner only. */
  readonly usage?: Usage;
}

export interface PendingRun extends RunBase {
  readonly status: 'pending_approval';
  readonly request_id: string;
  readonly expires_at: string;
  /** The calls still undecided. */
  readonly tools: readonly CallView[];
}

export type EndedRun = RunBase &
  (
    | { readonly status: 'complete'; readonly output?: Json }
    | { readonly status: 'failed'; readonly error: RunError }
    | {
        readonly status: 'cancelled';
        /** Calls that had started, and may have taken effect. For the owner only. */
        readonly started_calls?: readonly { readonly id: string; readonly name: string }[];
      }
  );

export type Run = PendingRun | EndedRun | (RunBase & { readonly status: 'running' });

/** One approval request with the calls that the caller may see, settled ones too. */
export interface RequestView {
  readonly request_id: string;
  readonly run_id: string;
  readonly session_id: string;
  readonly agent: string;
  readonly requester: string;
  /** Empty for a gate with no model. */
  readonly prompt: string;
  readonly requested_at: string;
  readonly run_status: Run['status'];
  readonly tools: readonly CallView[];
}

export interface Decision {
  readonly approved: boolean;
  readonly reason?: string;
  /** Edited arguments. */
  readonly args?: JsonObject;
  readonly remember?: boolean;
  readonly id?: string;
}

export interface RunInput {
  readonly prompt: string;
  readonly session_id?: string;
  readonly state?: JsonObject;
}

export interface GateInput {
  readonly name: string;
  readonly args?: JsonObject;
  readonly approvers?: string;
  /** Refuses the gate if it would fall to its asker. */
  readonly require_group?: boolean;
  readonly quorum?: number;
  readonly timeout_seconds?: number;
  readonly hint?: string;
  readonly exclude_requester?: boolean;
  readonly allow_edit?: boolean;
  readonly remind_after_seconds?: number;
  readonly escalate?: { readonly after_seconds: number; readonly to: string };
  readonly session_id?: string;
}

export type GateOutput = {
  readonly approved: boolean;
  readonly args: JsonObject;
  readonly reason?: string;
  readonly decided_by: string[];
};

export interface InboxEntry {
  readonly request_id: string;
  readonly run_id: string;
  readonly session_id: string;
  readonly requester: string;
  readonly expires_at: string;
  readonly tools: readonly CallView[];
}

export interface InboxPage {
  readonly approvals: readonly InboxEntry[];
  readonly next_cursor: string | null;
}

export type SessionMessage =
  | { readonly role: 'user'; readonly content: string }
  | {
      readonly role: 'assistant';
      readonly agent: string;
      readonly content: string;
      readonly tool_calls?: readonly { readonly id: string; readonly name: string; readonly arguments: string }[];
    }
  | {
      readonly role: 'tool';
      readonly tool_call_id: string;
      readonly name: string;
      readonly status: ResultStatus;
      readonly content: string;
    };

export interface SessionView {
  readonly session_id: string;
  readonly agent: string;
  readonly state: JsonObject;
  readonly messages: readonly SessionMessage[];
  /** The newest run, open or not. */
  readonly run_id: string | null;
  /** Set when more messages follow than fit one reply. */
  readonly next_cursor: string | null;
}

export interface EventPage {
  readonly events: readonly JournalEvent[];
  readonly next_cursor: string | null;
}

export interface ArtifactInfo {
  readonly name: string;
  readonly version: number;
  readonly mime_type: string;
  readonly size: number;
}

export interface FileInfo {
  readonly path: string;
  readonly size: number;
}

/** Where to send a large artifact. `upload` is `null` where the API takes any size directly. */
export interface UploadTarget {
  readonly upload: { readonly id: string; readonly url: string; readonly headers: Record<string, string> } | null;
}

interface AnnouncementData {
  readonly run_id: string;
  readonly session_id: string;
  readonly agent: string;
  /** The hash of the event announced, and its place in the journal. */
  readonly journal_hash: string;
  readonly journal_seq: number;
}

export interface ApprovalAnnouncement {
  readonly type:
    | 'approval.requested'
    | 'approval.reminded'
    | 'approval.escalated'
    | 'approval.decided'
    | 'approval.expired';
  readonly timestamp: string;
  readonly data: AnnouncementData & {
    readonly request_id: string;
    readonly requester: string;
    /** The calls that this announcement is about. */
    readonly tools: readonly CallSummary[];
  };
}

export interface RunAnnouncement {
  readonly type: 'run.finished';
  readonly timestamp: string;
  readonly data: AnnouncementData & { readonly status: EndedRun['status']; readonly error_code?: string };
}

/** The body of a webhook, and of a message on the events topic. */
export type Announcement = ApprovalAnnouncement | RunAnnouncement;
