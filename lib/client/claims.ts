import type { JsonObject } from '../core/base/json.js';
import type { CallInput, GateInput, ReportInput, Run } from '../core/wire/types.js';
import { checkKnownOptions } from './known-options.js';
import { gateInputOf, startRun } from './runs.js';
import type { Transport } from './transport.js';
import type { ApprovalRequest, CallOptions } from './types.js';
import { hasEnded, hasStopped, poll, type RunRef, runPath, type StoppedRun } from './waiting.js';

/* The routes for callers that propose their own calls: exposed tools, and the steps of which `guard` is made. */

export interface GuardRequest<Args extends JsonObject = JsonObject> extends ApprovalRequest {
  readonly args?: Args;
  /** From the approval to its lapse. Default 3,600. */
  readonly claimWithinSeconds?: number;
  /** How long the action may take before its outcome counts as unknown. Default 900. */
  readonly actionTimeoutSeconds?: number;
  /** Shown to approvers beside the arguments. A `diff` is in unified format. */
  readonly preview?: string | { readonly diff: string };
  /** A model can reach this client's credentials, so they may not vote, and the gate may not fall to the owner. */
  readonly outsideAgent?: boolean;
}

export interface JoinOption {
  /** The same call with the same `join` answers the earlier run, until `confirmReceipt` or for an hour after it ends. */
  readonly join?: string;
}

export interface ToolCallOptions extends CallOptions, JoinOption {
  readonly sessionId?: string;
  readonly idempotencyKey?: string;
}

export interface ClaimMethods {
  /** Calls an exposed tool, and answers once the run has ended or needs people. Its `output` is a `CallOutput`. */
  call(name: string, args?: JsonObject, options?: ToolCallOptions): Promise<StoppedRun>;
  /** Opens a gate run whose approval has to be claimed, and does not wait for people. */
  openClaimableGate(request: GuardRequest & JoinOption): Promise<StoppedRun>;
  /** Waits until a claimable gate run can be claimed or has its result. */
  waitToAct(run: Run, options?: CallOptions): Promise<Run>;
  /**
   * Uses up an approval. `claimId` is random, and new for each attempt to act.
   * Throws if another id was first, or if `name` is not the gate's.
   */
  claim(run: RunRef, claimId: string, options?: CallOptions & { readonly name?: string }): Promise<Run>;
  /** Records what came of a claim. */
  report(run: RunRef, report: ReportInput, options?: CallOptions): Promise<Run>;
  /** Says that the result of a run started with `join` has arrived, so that the same call starts a new run. */
  confirmReceipt(run: RunRef, options?: CallOptions): Promise<Run>;
}

/** A lost claim or report strands an approval, so both are tried for about a quarter of a minute. */
const CLAIM_RETRIES = 6;

const CALL_KEYS = Object.keys({ sessionId: 0, idempotencyKey: 0, join: 0, signal: 0 } satisfies Record<
  keyof ToolCallOptions,
  0
>);

export function claimableGateInput(request: GuardRequest): GateInput {
  const { claimWithinSeconds, actionTimeoutSeconds, preview, outsideAgent } = request;
  return {
    ...gateInputOf(request, ['claimWithinSeconds', 'actionTimeoutSeconds', 'preview', 'outsideAgent']),
    claimable: true,
    claim_within_seconds: claimWithinSeconds,
    action_timeout_seconds: actionTimeoutSeconds,
    outside_agent: outsideAgent,
    ...(typeof preview === 'object' ? { preview: preview.diff, preview_format: 'diff' } : { preview }),
  };
}

function isNotActedOn(run: Run): run is Run {
  return hasEnded(run) && !(run.status === 'complete' && run.claim?.status === 'running');
}

export function claimMethods(api: Transport): ClaimMethods {
  async function start(path: string, json: CallInput | GateInput, options: ToolCallOptions): Promise<StoppedRun> {
    return poll(api, await startRun(api, path, json, options), hasStopped, {}, options.signal);
  }

  return {
    call: async (name, args = {}, options = {}) => {
      checkKnownOptions('The call', options, CALL_KEYS);
      return start('/agent/calls', { name, args, session_id: options.sessionId, join: options.join }, options);
    },

    openClaimableGate: async ({ join, ...request }) =>
      start('/agent/gates', { ...claimableGateInput(request), join }, request),

    waitToAct: (run, { signal } = {}) => poll(api, run, isNotActedOn, { until: 'result' }, signal),

    claim: (run, claim_id, { signal, name } = {}) =>
      api.json('POST', runPath(run, '/claim'), { json: { claim_id, name }, signal, retries: CLAIM_RETRIES }),

    report: (run, json, { signal } = {}) =>
      api.json('POST', runPath(run, '/result'), { json, signal, retries: CLAIM_RETRIES }),

    confirmReceipt: (run, { signal } = {}) => api.json('POST', runPath(run, '/receipt'), { signal }),
  };
}
