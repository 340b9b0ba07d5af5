import { unnamedPaths } from '../../core/agent/sensitive.js';
import type { Tool } from '../../core/agent/tool.js';
import { specOf } from '../../core/agent/tool-spec.js';
import { type GateSetting, isGuarded } from '../../core/agent/tree.js';
import { tryReadInput } from '../../core/journal/args.js';
import type { Reservation, StoredArgs, ToolMarks } from '../../core/journal/events.js';
import type { Call, RunState } from '../../core/journal/run.js';
import { openRunOf } from '../../core/journal/session.js';
import type { Scopes } from '../../core/journal/state.js';
import type { Invocation, ToolServices } from '../services.js';
import type { SessionJournal } from '../store/journal-cache.js';
import { loadScopes } from '../store/shared-state.js';

/** What every part of the tools step works on. */
export interface StepContext extends Invocation {
  readonly services: ToolServices;
  readonly journal: SessionJournal;
  readonly run: RunState;
  /** The hash of the `claim_id`, while a gate run's opener is claiming its call. */
  readonly claimant?: string;
}

/** Asks the session and not `run.end`: a run whose session was deleted never gets its last event. */
export function isRunOpen({ journal, run }: Pick<StepContext, 'journal' | 'run'>): boolean {
  return openRunOf(journal.state) === run;
}

/** A call whose tool is known and whose arguments have been through its schema. */
export interface ParsedCall {
  readonly call: Call;
  readonly node: GateSetting;
  readonly tool: Tool;
  readonly args: StoredArgs;
  /** Loads state on first use, and again after a failure. */
  scopes(): Promise<Scopes>;
}

export function parsedCallOf(
  { services, journal }: StepContext,
  call: Call,
  found: Pick<ParsedCall, 'node' | 'tool'>,
  { args, types }: StoredArgs,
): ParsedCall {
  let loaded: Promise<Scopes> | undefined;
  const scopes = (): Promise<Scopes> => {
    loaded ??= loadScopes(services.records, journal.state).catch((error) => {
      loaded = undefined;
      throw error;
    });
    return loaded;
  };
  return { call, ...found, args: { args, types }, scopes };
}

/** What the log and the announcements must be told of a call's tool. */
export function marksOf({ call, node, tool }: Pick<ParsedCall, 'call' | 'node' | 'tool'>): ToolMarks {
  const sensitive = tool.sensitive?.length
    ? [...tool.sensitive, ...unnamedPaths(tryReadInput(call.arguments) ?? {}, specOf(tool).parameters)]
    : undefined;
  return { guarded: isGuarded(node, tool) || undefined, sensitive };
}

/** Tests whether a call is where it was. A caller that has since noted reservations for it passes those. */
export type CallWatch = (reserving?: readonly Reservation[]) => boolean;

/** A plan for a call, with the test from `watchCall` that was made before the planning began. */
export interface Watched<Plan> {
  readonly plan: Plan;
  readonly isUnchanged: CallWatch;
}

/**
 * Notes how far a call has come, and returns a test of whether it is still there. Each write that follows from a plan
 * asks that test first. If another attempt at the same step has moved the call on, the write is dropped.
 */
export function watchCall(step: StepContext, call: Call): CallWatch {
  const { attempts, approval, reserving: before } = call;
  const { claim } = step.run;
  return (reserving = before) =>
    isRunOpen(step) &&
    !call.result &&
    call.attempts === attempts &&
    call.approval === approval &&
    step.run.claim === claim &&
    call.reserving === reserving;
}
