import { ApiError, describe, InvalidInputError, messageWithCauses, saysOutcomeUnknown } from '../core/base/errors.js';
import { type Json, type JsonObject, jsonBytes, toJson } from '../core/base/json.js';
import { LIMITS } from '../core/base/limits.js';
import type { EndedRun, GateOutput, ReportInput, Run } from '../core/wire/types.js';
import { type ClaimMethods, claimableGateInput, type GuardRequest } from './claims.js';
import { gateOutputOf, startRun } from './runs.js';
import { sleep, type Transport } from './transport.js';
import type { CallOptions } from './types.js';
import { hasEnded, hasStopped, poll, runPath } from './waiting.js';

export interface ActionContext {
  /** The same for every caller with this `idempotencyKey`, so it also suits a payment provider's own key. */
  readonly runId: string;
  /** Empty where a rule let the action through. */
  readonly decidedBy: readonly string[];
  /** Aborts when the action's time is up, and its outcome is recorded as unknown. */
  readonly signal: AbortSignal;
}

/** Gets the arguments that were approved, which an edit may have changed. */
export type Action<Args, Value> = (args: Args, context: ActionContext) => Value | Promise<Value>;

/** A caller who did not act gets the `value` as it was stored, which is as JSON. */
export type GuardResult<Value = Json> = (
  | { readonly status: 'ok'; readonly value: Value }
  | { readonly status: 'denied' | 'expired' | 'error' | 'unknown'; readonly reason: string }
) & {
  /** The action ran, and the stack could not be told its result. There the outcome becomes unknown. */
  readonly reported?: false;
};

/** People have yet to decide, or another process is acting. */
export interface GuardPending {
  readonly status: 'pending';
  readonly run_id: string;
}

export interface GuardMethods {
  /**
   * Asks for an approval, waits for it, uses it up, runs `action` and reports what came of it. With one `idempotencyKey`
   * the action is entered at most once, in any process. If `signal` aborts first, the request is withdrawn.
   */
  guard<Args extends JsonObject, Value>(
    request: GuardRequest<Args>,
    action: Action<Args, Value>,
  ): Promise<GuardResult<Value>>;
  /**
   * As `guard`, but never waits for people. Call it again later with the same request, or with its `run_id`
   * and its `name`, which keeps the action from using up the approval of some other gate.
   */
  tryGuard<Args extends JsonObject, Value>(
    request:
      | (GuardRequest<Args> & { readonly idempotencyKey: string })
      | string
      | (CallOptions & { readonly run_id: string; readonly name?: string }),
    action: Action<Args, Value>,
  ): Promise<GuardResult<Value> | GuardPending>;
}

/** How long an aborted `guard` tries to withdraw its request before it throws. */
const WITHDRAW_MS = 5_000;

/** The answers to a claim which mean that the run has moved on, so that reading it again tells what to do. */
const MOVED_ON = ['already_claimed', 'lapsed', 'not_approved'];

/** The result of a claimable gate run. `undefined` while people decide, while it can be claimed, and while it is acted on. */
export function guardResultOf(run: Run): GuardResult | undefined {
  if (!hasEnded(run)) return undefined;
  if (run.status === 'cancelled') return { status: 'denied', reason: 'The request was withdrawn' };
  if (run.status === 'failed') return { status: 'error', reason: run.error.message };
  const { approved, expired, reason: refusal = '' } = gateOutputOf(run);
  if (!approved) return { status: expired ? 'expired' : 'denied', reason: refusal };
  const { status = 'running', value, reason = '' } = run.claim ?? {};
  if (status === 'running') return undefined;
  if (status === 'ok') return { status, value: value as Json };
  return { status: status === 'skipped' ? 'denied' : status === 'unreported' ? 'unknown' : status, reason };
}

type Attempt<Value> = { status: 'ok'; value: Value } | { status: 'error' | 'unknown'; reason: string };

/** The API refuses a number past the safe integers, such as a time in nanoseconds, so it goes as text. */
function withSafeNumbers(_key: string, item: Json): Json {
  return typeof item === 'number' && Math.abs(item) > Number.MAX_SAFE_INTEGER ? String(item) : item;
}

function reportOf(result: Attempt<unknown>): Omit<ReportInput, 'claim_id'> {
  if (result.status !== 'ok') return result;
  if (result.value === undefined) return { status: 'ok' };
  try {
    // Wrapped as it is in the report, so that its depth counts as the API will count it.
    const copy = toJson({ value: result.value }, 'The value', (unfit) => `[${unfit}, not kept]`);
    const { value } = JSON.parse(JSON.stringify(copy), withSafeNumbers);
    if (jsonBytes(value) <= LIMITS.outputBytes) return { status: 'ok', value };
  } catch {
    // The action has happened, and must be reported whatever it returned.
  }
  return {
    status: 'ok',
    reason: `The value was not kept, because it is not JSON of at most ${LIMITS.outputBytes} bytes`,
  };
}

/** An action that was cut off by its time limit may have taken effect before it threw. */
async function attempt<Value>(work: () => Value | Promise<Value>, timeUp: AbortSignal): Promise<Attempt<Value>> {
  try {
    return { status: 'ok', value: await work() };
  } catch (error) {
    return {
      status: saysOutcomeUnknown(error) || timeUp.aborted ? 'unknown' : 'error',
      reason: messageWithCauses(error).slice(0, LIMITS.reasonChars),
    };
  }
}

export function guardMethods(api: Transport, claims: ClaimMethods): GuardMethods {
  /** The run after an attempt to claim it, and whether this attempt is the one that may act. */
  async function tryClaim(run: Run, claimId: string, name?: string): Promise<[run: Run, isOurs: boolean]> {
    try {
      // No signal: a claim that is cut off may have been stored, and would then never get its report.
      return [await claims.claim(run, claimId, { name }), true];
    } catch (error) {
      if (!(error instanceof ApiError && MOVED_ON.includes(error.code))) throw error;
      return [await api.json<Run>('GET', runPath(run)), false];
    }
  }

  async function act<Args, Value>(
    run: EndedRun & { status: 'complete' },
    claimId: string,
    action: Action<Args, Value>,
  ): Promise<GuardResult<Value>> {
    const { args, decided_by } = run.output as GateOutput;
    const { claimed_at = '', report_by = '' } = run.claim ?? {};
    const signal = AbortSignal.timeout(Math.max(0, Date.parse(report_by) - Date.parse(claimed_at)));
    const result = await attempt(
      () => action(args as Args, { runId: run.run_id, decidedBy: decided_by, signal }),
      signal,
    );
    // The caller must learn what happened even if the stack cannot be told.
    return claims.report(run, { claim_id: claimId, ...reportOf(result) }).then(
      () => result,
      () => ({ ...result, reported: false }),
    );
  }

  /** Takes the run as far as it goes with no waiting for people or for another process. */
  async function advance<Args, Value>(
    from: Run,
    action: Action<Args, Value>,
    { signal, name }: CallOptions & { readonly name?: string },
  ): Promise<GuardResult<Value> | Run> {
    let run: Run = await poll(api, from, hasStopped, {}, signal);
    if (run.status === 'complete' && !run.claim && !guardResultOf(run)) {
      signal?.throwIfAborted();
      const claimId = crypto.randomUUID();
      const [claimed, isOurs] = await tryClaim(run, claimId, name);
      if (isOurs && claimed.status === 'complete' && claimed.claim?.status === 'running')
        return act(claimed, claimId, action);
      run = claimed;
    }
    return (guardResultOf(run) as GuardResult<Value> | undefined) ?? run;
  }

  /** Rejects once `signal` aborts, even if `work` goes on. */
  async function untilAborted<T>(work: Promise<T>, signal?: AbortSignal): Promise<T> {
    let abort = (): void => {};
    const aborted = new Promise<never>((_, reject) => {
      abort = () => reject(signal?.reason);
    });
    if (signal?.aborted) abort();
    signal?.addEventListener('abort', abort);
    return Promise.race([work, aborted]).finally(() => signal?.removeEventListener('abort', abort));
  }

  async function withdraw(opening: Promise<Run>): Promise<void> {
    const done = new AbortController();
    const cancelled = opening.then((run) => api.json('POST', runPath(run, '/cancel')));
    await Promise.race([cancelled, sleep(WITHDRAW_MS, done.signal)]).catch(() => undefined);
    done.abort();
  }

  function checkAction(action: unknown): void {
    if (typeof action === 'function') return;
    throw new InvalidInputError(`The action is ${describe(action)}; expected a function; pass it after the request`);
  }

  /** An empty key, as an unset variable gives, would be no key, and so would let the action run again. */
  function checkKey(key: unknown): void {
    if (typeof key === 'string' && key.trim() !== '') return;
    throw new InvalidInputError(
      `idempotencyKey is ${describe(key)}; expected text, by which a later call finds this request; set one`,
    );
  }

  return {
    guard: async (request, action) => {
      const { signal, idempotencyKey } = request;
      checkAction(action);
      if (idempotencyKey !== undefined) checkKey(idempotencyKey);
      signal?.throwIfAborted();
      // No signal: only its answer names the run to withdraw.
      const opening = startRun(api, '/agent/gates', claimableGateInput(request), { idempotencyKey });
      try {
        let state = await advance(await untilAborted(opening, signal), action, { signal });
        while ('run_id' in state)
          state = await advance(await untilAborted(claims.waitToAct(state, { signal }), signal), action, { signal });
        return state;
      } catch (error) {
        if (signal?.aborted) await withdraw(opening);
        throw error;
      }
    },

    tryGuard: async (request, action) => {
      checkAction(action);
      const given: Exclude<typeof request, string> = typeof request === 'string' ? { run_id: request } : request;
      if (typeof given !== 'object' || !given || ('run_id' in given && !given.run_id)) {
        throw new InvalidInputError(`The request is ${describe(request)}; expected a request or a run_id; pass one`);
      }
      if (!('run_id' in given)) checkKey(given.idempotencyKey);
      const options: CallOptions & { readonly name?: string } = 'run_id' in given ? given : { signal: given.signal };
      const run = await ('run_id' in given
        ? api.json<Run>('GET', runPath(given), { signal: options.signal })
        : startRun(api, '/agent/gates', claimableGateInput(given), given));
      const state = await advance(run, action, options);
      return 'run_id' in state ? { status: 'pending', run_id: state.run_id } : state;
    },
  };
}
