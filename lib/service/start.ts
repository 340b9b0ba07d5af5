import { type GateOptions, readGateAnswer } from '../core/agent/gate.js';
import { type Caller, OWNER } from '../core/agent/people.js';
import { apiViewer } from '../core/approval/access.js';
import { ConflictError, describe, InvalidInputError, messageOf } from '../core/base/errors.js';
import { sha256 } from '../core/base/hash.js';
import { randomId, runIdOf } from '../core/base/ids.js';
import { canonicalJson, jsonBytes } from '../core/base/json.js';
import { checkLimit, LIMITS } from '../core/base/limits.js';
import { checkArgumentSize } from '../core/journal/args.js';
import { GATE_RUN_LABELS, type RunStarted } from '../core/journal/events.js';
import type { SessionState } from '../core/journal/session.js';
import { isShared, StateDraft } from '../core/journal/state.js';
import type { GateInput, Run, RunInput } from '../core/wire/types.js';
import { firstStep } from '../workflow/relay/relay.js';
import type { ApiServices } from '../workflow/services.js';
import { ownScopes } from '../workflow/store/shared-state.js';
import { checkOwner, findOrMakeSession, findRun } from './find.js';
import { type Hold, nextStop } from './runs.js';
import { checkIdle } from './stranded.js';

export interface StartOptions extends Hold {
  readonly idempotencyKey?: string;
}

type RunOpening = (session: SessionState) => Pick<RunStarted, 'agent' | 'prompt' | 'state' | 'gate'>;

async function start(
  services: ApiServices,
  caller: Caller,
  input: RunInput | GateInput,
  options: StartOptions,
  opening: RunOpening,
): Promise<Run> {
  const idempotency =
    options.idempotencyKey === undefined
      ? undefined
      : { key: sha256(canonicalJson([caller.id, options.idempotencyKey])), body: sha256(canonicalJson(input)) };
  // A retry has to find the session that its first attempt made.
  const sessionId = input.session_id ?? idempotency?.key.slice(0, 24) ?? randomId();
  const journal = await findOrMakeSession(services, caller, sessionId);
  let seq = 0;
  const event = await journal.commit((session, next): RunStarted | undefined => {
    checkOwner(session, caller);
    const earlier = idempotency && session.idempotency.get(idempotency.key);
    seq = earlier?.run ?? next;
    if (earlier && earlier.body !== idempotency.body) {
      throw new ConflictError(
        `The Idempotency-Key was used for ${runIdOf(sessionId, seq)} with another body; use a new key for new work`,
        'idempotency_conflict',
      );
    }
    if (earlier) return undefined;
    checkIdle(session);
    return { type: 'run_started', by: caller, ...opening(session), idempotency };
  });
  const [found] = await Promise.all([
    findRun(services, apiViewer(services.directory, caller), runIdOf(sessionId, seq)),
    // The run is in the journal, so it has been accepted: if this fails, the relay starts it.
    event &&
      services.scheduler
        .start(firstStep(sessionId, event))
        .catch((error) => services.telemetry.problem('Starting a run failed', error, { session_id: sessionId })),
  ]);
  return nextStop(services, found, options);
}

export async function startRun(
  services: ApiServices,
  caller: Caller,
  input: RunInput,
  options: StartOptions,
): Promise<Run> {
  const { rootAgent } = services;
  const { prompt, state } = input;
  if (rootAgent === undefined) {
    throw new InvalidInputError(
      'This deployment has no agent and serves gates only; use POST /agent/gates',
      'no_agent',
    );
  }
  if (prompt.trim() === '') throw new InvalidInputError('prompt is empty; expected text; say what the agent should do');
  checkLimit('The prompt', Buffer.byteLength(prompt), LIMITS.promptBytes, 'bytes', 'upload large text as an artifact');
  const shared = Object.keys(state ?? {}).find(isShared);
  if (shared !== undefined) {
    throw new InvalidInputError(
      `state has the key ${describe(shared)}; only tools may set user: and app: keys; remove it`,
    );
  }
  return start(services, caller, input, options, (session) => {
    const draft = new StateDraft({ ...ownScopes(session), temp: new Map() });
    for (const [key, value] of Object.entries(state ?? {})) draft.set(key, value);
    return { agent: session.agent ?? rootAgent, prompt, state };
  });
}

export async function startGate(
  services: ApiServices,
  caller: Caller,
  input: GateInput,
  options: StartOptions,
): Promise<Run> {
  const { name, args = {}, escalate } = input;
  checkArgumentSize(jsonBytes(args));
  const gate: GateOptions = {
    ...(input.approvers === undefined ? {} : { approvers: input.approvers }),
    quorum: input.quorum,
    timeoutSeconds: input.timeout_seconds,
    hint: input.hint,
    excludeRequester: input.exclude_requester,
    allowEdit: input.allow_edit,
    remindAfterSeconds: input.remind_after_seconds,
    escalate: escalate && { afterSeconds: escalate.after_seconds, to: escalate.to },
  };
  checkLimit('The hint', input.hint?.length ?? 0, LIMITS.hintChars, 'characters', 'shorten it, or move detail to args');
  try {
    readGateAnswer(gate, 'The gate');
  } catch (error) {
    throw new InvalidInputError(messageOf(error));
  }
  if (input.require_group && input.approvers === undefined && services.directory.deciders(gate) === OWNER) {
    throw new InvalidInputError(
      'approvers is undefined and there is no group "default", so the asker would decide; ' +
        `expected a group's name; check the lookup, or write approvers: '${OWNER}' if that is meant`,
    );
  }
  const problem = services.directory.whyUnapprovable(gate);
  if (problem) throw new InvalidInputError(`The gate ${problem}`);
  return start(services, caller, input, options, () => ({
    ...GATE_RUN_LABELS,
    gate: { name, args, options: gate },
  }));
}
