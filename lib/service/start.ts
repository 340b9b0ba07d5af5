import { type GateOptions, readGateAnswer } from '../core/agent/gate.js';
import { type Caller, OWNER } from '../core/agent/people.js';
import { apiViewer } from '../core/approval/access.js';
import {
  ApiError,
  ConflictError,
  describe,
  ForbiddenError,
  InvalidInputError,
  messageOf,
  NotFoundError,
} from '../core/base/errors.js';
import { sha256 } from '../core/base/hash.js';
import { randomId, runIdOf } from '../core/base/ids.js';
import { canonicalJson, jsonBytes } from '../core/base/json.js';
import { checkLimit, LIMITS } from '../core/base/limits.js';
import { checkArgumentSize } from '../core/journal/args.js';
import { type ClaimTerms, GATE_RUN_LABELS, type RunKind, type RunStarted } from '../core/journal/events.js';
import type { RunState } from '../core/journal/run.js';
import type { SessionState } from '../core/journal/session.js';
import { isShared, StateDraft } from '../core/journal/state.js';
import type { CallInput, GateInput, Run, RunInput } from '../core/wire/types.js';
import { addSessionRow } from '../workflow/approvals/session-rows.js';
import { firstStep } from '../workflow/relay/relay.js';
import type { ApiServices } from '../workflow/services.js';
import { ownScopes } from '../workflow/store/shared-state.js';
import { countCustomerRun } from './customer-limits.js';
import { checkOwner, findOrMakeSession, findRun } from './find.js';
import { type Hold, nextStop } from './runs.js';
import { checkIdle } from './stranded.js';

export interface StartOptions extends Hold, Pick<RunStarted, 'message'> {
  readonly idempotencyKey?: string;
}

type RunOpening = (
  session: SessionState,
) => Pick<RunStarted, 'agent' | 'prompt' | 'state' | 'gate' | 'call' | 'streamed' | 'message'>;

const DEFAULT_CLAIM_SECONDS = 3_600;
const DEFAULT_ACTION_SECONDS = 900;
/** How long after its end a run can be joined, if nobody has received its result. */
const JOIN_MS = 3_600_000;

/** The same calls share a session. That is where a repeat finds the run to join, and learns of an unknown outcome. */
function joinedSessionId(
  caller: Caller,
  kind: RunKind,
  { join, name, args = {}, session_id }: CallInput,
): string | undefined {
  if (join === undefined) return undefined;
  if (session_id === undefined) return sha256(canonicalJson([caller.id, kind, join, name, args])).slice(0, 32);
  throw new InvalidInputError(
    'Both join and session_id are set; expected one, since join picks the session; remove one',
  );
}

function runToJoin({ run }: SessionState, now: number): RunState | undefined {
  return run?.isJoinable && (!run.end || now < Date.parse(run.end.at) + JOIN_MS) ? run : undefined;
}

function keyHash(caller: Caller, idempotencyKey: string): string {
  return sha256(canonicalJson([caller.id, idempotencyKey]));
}

/** The `seq` of the run that the caller started in this session with this key, if they did. */
export function runStartedWith(session: SessionState, caller: Caller, idempotencyKey: string): number | undefined {
  return session.idempotency.get(keyHash(caller, idempotencyKey))?.run;
}

async function start(
  services: ApiServices,
  caller: Caller,
  input: RunInput | GateInput | CallInput,
  options: StartOptions & { readonly joinedSession?: string },
  opening: RunOpening,
): Promise<Run> {
  const idempotency =
    options.idempotencyKey === undefined
      ? undefined
      : { key: keyHash(caller, options.idempotencyKey), body: sha256(canonicalJson(input)) };
  // A retry has to find the session that its first attempt made.
  const { joinedSession } = options;
  const sessionId = joinedSession ?? input.session_id ?? idempotency?.key.slice(0, 24) ?? randomId();
  const journal = await findOrMakeSession(services, caller, sessionId);
  let seq = 0;
  const draft = (session: SessionState, next: number): RunStarted | undefined => {
    checkOwner(session, caller);
    const earlier = idempotency && session.idempotency.get(idempotency.key);
    const joined = joinedSession ? runToJoin(session, services.clock.now()) : undefined;
    seq = earlier?.run ?? joined?.seq ?? next;
    if (earlier && earlier.body !== idempotency.body) {
      throw new ConflictError(
        `The Idempotency-Key was used for ${runIdOf(sessionId, seq)} with another body; ` +
          'send the first body unchanged to find that run, and use a new key only for new work',
        'idempotency_conflict',
      );
    }
    if (earlier ?? joined) return undefined;
    checkIdle(session);
    return {
      type: 'run_started',
      by: caller,
      ...opening(session),
      joinable: joinedSession ? true : undefined,
      idempotency,
    };
  };
  const event = await journal.commit(draft, async (started) => {
    await countCustomerRun(services, caller, runIdOf(sessionId, started.seq));
    await addSessionRow(services.records, journal.state, started);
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
  if (rootAgent === undefined || !services.offers.prompts) {
    const problem =
      rootAgent === undefined
        ? 'has no agent and serves gates only; use POST /agent/gates'
        : 'has no model; give its agent one, or use POST /agent/calls or POST /agent/gates';
    throw new InvalidInputError(`This deployment ${problem}`, 'no_agent');
  }
  if (prompt.trim() === '') throw new InvalidInputError('prompt is empty; expected text; say what the agent should do');
  const promptBytes = caller.customer ? LIMITS.customerPromptBytes : LIMITS.promptBytes;
  checkLimit('The prompt', Buffer.byteLength(prompt), promptBytes, 'bytes', 'upload large text as an artifact');
  // State reaches the instruction, and would overwrite what tools have noted about the customer.
  if (caller.customer && Object.keys(state ?? {}).length > 0) {
    throw new ForbiddenError("state is set; in a customer's session only tools set it; remove it", 'not_for_customers');
  }
  const shared = Object.keys(state ?? {}).find(isShared);
  if (shared !== undefined) {
    throw new InvalidInputError(
      `state has the key ${describe(shared)}; only tools may set user: and app: keys; remove it`,
    );
  }
  return start(services, caller, input, options, (session) => {
    const draft = new StateDraft(Object.assign(ownScopes(session), { temp: new Map() }));
    for (const [key, value] of Object.entries(state ?? {})) draft.set(key, value);
    return {
      agent: session.agent ?? rootAgent,
      prompt,
      state,
      streamed: input.stream || undefined,
      message: options.message,
    };
  });
}

async function checkExposed(services: ApiServices, name: string): Promise<void> {
  const { exposed, exposesToolsets } = services.offers;
  if (exposed.includes(name)) return;
  const listing = exposesToolsets ? await services.listExposedTools() : undefined;
  const names = listing?.tools.map((tool) => tool.name) ?? exposed;
  if (names.includes(name)) return;
  if (listing?.isPartial) {
    throw new ApiError(
      503,
      'tools_unavailable',
      "The exposed tools could not all be loaded; the server's log says why",
    );
  }
  const remedy = names.length > 0 ? `expected one of ${names.join(', ')}` : 'this deployment exposes none';
  throw new NotFoundError(
    `No tool ${describe(name)} is exposed; ${remedy}; correct the name or add it to expose`,
    'not_exposed',
  );
}

/** Starts a run that makes one call of an exposed tool. */
export async function startCall(
  services: ApiServices,
  caller: Caller,
  input: CallInput,
  options: StartOptions,
): Promise<Run> {
  const { name, args = {} } = input;
  checkArgumentSize(jsonBytes(args));
  await checkExposed(services, name);
  const joinedSession = joinedSessionId(caller, 'call', input);
  const agent = services.rootAgent ?? '';
  return start(services, caller, input, { ...options, joinedSession }, () => ({
    agent,
    prompt: '',
    call: { name, args },
  }));
}

function claimTermsOf(input: GateInput): ClaimTerms | undefined {
  const { claimable, claim_within_seconds, action_timeout_seconds, report_optional, claim_id } = input;
  if (claim_id && input.join) {
    throw new InvalidInputError(
      'Both join and claim_id are set; a joined run may be claimed already; claim it by its own route',
    );
  }
  if (claimable) {
    return {
      within_seconds: claim_within_seconds ?? DEFAULT_CLAIM_SECONDS,
      action_seconds: action_timeout_seconds ?? DEFAULT_ACTION_SECONDS,
      report_optional: report_optional || undefined,
      claimant: claim_id && sha256(claim_id),
    };
  }
  if (!(claim_within_seconds ?? action_timeout_seconds ?? report_optional ?? claim_id)) return undefined;
  throw new InvalidInputError(
    'The gate sets terms for a claim and is not claimable; expected "claimable": true; add that',
  );
}

export async function startGate(
  services: ApiServices,
  caller: Caller,
  input: GateInput,
  options: StartOptions,
): Promise<Run> {
  const { name, args = {}, escalate, preview, preview_format } = input;
  checkArgumentSize(jsonBytes(args));
  checkLimit('The preview', preview?.length ?? 0, LIMITS.requestPreviewChars, 'characters', 'cut it');
  checkLimit('The title', input.title?.length ?? 0, LIMITS.titleChars, 'characters', 'shorten it');
  const claim = claimTermsOf(input);
  const gate: GateOptions = {
    ...(input.approvers === undefined ? {} : { approvers: input.approvers }),
    quorum: input.quorum,
    timeoutSeconds: input.timeout_seconds,
    hint: input.hint,
    excludeRequester: input.exclude_requester,
    allowEdit: input.allow_edit,
    requireSignIn: input.require_sign_in,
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
  return start(services, caller, input, { ...options, joinedSession: joinedSessionId(caller, 'gate', input) }, () => ({
    ...GATE_RUN_LABELS,
    gate: {
      name,
      args,
      options: gate,
      title: input.title,
      preview,
      preview_format,
      claim,
      outside_agent: input.outside_agent || undefined,
    },
  }));
}
