import type { JsonObject } from '../core/base/json.js';
import { unknownOutcome } from '../core/journal/results.js';
import type { CallOutput, Run } from '../core/wire/types.js';

/** The same for /agent/mcp and the bridge, so that a call which began through one can be joined through the other. */
export const EXPOSED_JOIN = 'mcp';

export type ListedTool = {
  name: string;
  description: string;
  inputSchema: { type: 'object' };
  annotations: { readOnlyHint: boolean; idempotentHint: boolean };
};

export interface Wait {
  readonly seconds: number;
  readonly signal?: AbortSignal;
}

/** One caller's exposed tools: within the API for /agent/mcp, and over HTTP for the bridge. */
export interface ExposedCalls {
  list(): Promise<ListedTool[]>;
  /** Starts or joins a call. Answers when its run has ended or needs people, or sooner. */
  start(name: string, args: JsonObject, wait: Wait): Promise<Run>;
  /** Answers when the run has ended, or sooner. */
  read(runId: string, wait: Wait): Promise<Run>;
  /** How long the API wants left before this run is read again, or 0. */
  paceMs(run: Run): number;
  cancel(runId: string): Promise<Run>;
  /** Says that the caller is being given this run's result. Never throws. */
  confirmReceipt(runId: string): Promise<void>;
  /** What a model may be told of an error. */
  explain(error: unknown): string;
}

function unknown(cause: string): CallOutput {
  return { status: 'unknown', reason: unknownOutcome(cause).reason };
}

/** `undefined` until the run has ended. */
export function callOutputOf(run: Run): CallOutput | undefined {
  if (run.status === 'complete') return run.output as CallOutput;
  if (run.status === 'failed') return unknown(`The run failed (${run.error.message})`);
  if (run.status !== 'cancelled') return undefined;
  return run.started_calls?.length
    ? unknown('The call was cancelled after it started')
    : { status: 'skipped', reason: 'The request was withdrawn' };
}
