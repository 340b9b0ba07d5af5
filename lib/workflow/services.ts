import type { Clock } from '../core/clock.js';
import type { AskedCall } from '../core/events.js';
import type { JsonObject } from '../core/json.js';
import type { Model } from '../core/model.js';
import type { Directory } from '../core/people.js';
import type { AgentTree } from '../core/tree.js';
import type { Ledger } from './ledger.js';
import type { Blobs, Links, Mailer, Records, Scheduler, SharedChannel, Telemetry } from './ports.js';

/* What each part of the workflow is handed. On AWS each of these is one function with one role. */

export interface BaseServices {
  /** `new Ledger(journal, clock, telemetry)`, kept for as long as the process lives. */
  readonly ledger: Ledger;
  readonly clock: Clock;
  readonly telemetry: Telemetry;
  readonly records: Records;
  /** True where one process holds the store, so that a lease it meets belongs to a process that is gone. */
  readonly exclusive?: boolean;
}

export interface ModelServices extends BaseServices {
  readonly blobs: Blobs;
  readonly tree: AgentTree;
  resolveModel(name: string): Model;
  /** Aborts once the process has stopped writing. */
  readonly stopped?: AbortSignal;
}

export interface ToolServices extends BaseServices {
  readonly blobs: Blobs;
  readonly tree: AgentTree;
  readonly directory: Directory;
  /** Aborts once the process has stopped writing. */
  readonly stopped?: AbortSignal;
  /** Called when user code has outlived its time. It cannot be stopped, and may go on in this process. */
  readonly onAbandonedWork?: () => void;
}

/** Waiting, expiring and failing. */
export interface ControlServices extends BaseServices {
  readonly directory: Directory;
  readonly scheduler: Pick<Scheduler, 'resume'>;
  readonly mailer: Mailer;
  readonly links: Links;
}

export interface AnnounceServices extends BaseServices {
  readonly channels: readonly SharedChannel[];
}

export interface RelayServices extends BaseServices {
  readonly blobs: Blobs;
  readonly scheduler: Scheduler;
}

export interface ApiServices extends RelayServices {
  readonly directory: Directory;
  readonly links: Links;
  /** The root agent's name; `undefined` where only gates are served. */
  readonly rootAgent: string | undefined;
  /** Runs `checkEdit` where the user's code is. */
  checkEdit(edit: EditQuery): Promise<EditAnswer>;
}

export interface EditQuery {
  readonly requestId: string;
  readonly callId: string;
  readonly input: JsonObject;
}

export type EditAnswer =
  | { readonly kind: 'invalid' | 'denied'; readonly reason: string }
  | { readonly kind: 'accepted'; readonly call: AskedCall };

/** One run of a step. */
export interface Invocation {
  /** When the process running the step is killed, by `clock`. `Infinity` where it never is. */
  readonly deadline: number;
}
