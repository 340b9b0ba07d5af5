import { CountersignError, describe, GoneError, InvalidInputError, NotFoundError } from '../core/base/errors.js';
import { randomId } from '../core/base/ids.js';
import { isObject } from '../core/base/json.js';
import type {
  Decision,
  EndedRun,
  GateInput,
  GateOutput,
  InboxEntry,
  InboxPage,
  RequestView,
  Run,
  RunInput,
} from '../core/wire/types.js';
import { headerValue } from './auth.js';
import { checkKnownOptions } from './known-options.js';
import { bytesOf, type SessionMethods } from './sessions.js';
import type { Exchange, Transport } from './transport.js';
import type { ApprovalRequest, CallOptions, Identity, RunOptions, StartOptions } from './types.js';
import { fetchRun, hasEnded, hasStopped, poll, type RunRef, runPath, type StoppedRun } from './waiting.js';

/** An approval request: its id, or the pending run or inbox entry that names it. */
export type RequestRef = string | { readonly request_id: string };

export interface RunMethods {
  /** Starts a run, and answers once it has ended or needs people. */
  run(prompt: string, options?: RunOptions): Promise<StoppedRun>;
  /** Starts a run, and answers as soon as it is stored. It goes on without the caller. */
  start(prompt: string, options?: StartOptions): Promise<Run>;
  /** Decides calls of a request, and answers once the run has ended or needs people again. */
  decide(request: RequestRef | Run, decisions: readonly Decision[], options?: CallOptions): Promise<StoppedRun>;
  /** As `decide`, but answers as soon as the decisions are stored, so that a loop over `stream` can go on. */
  sendDecisions(request: RequestRef | Run, decisions: readonly Decision[], options?: CallOptions): Promise<Run>;
  /** Waits until the run ends, whoever must still decide. */
  wait(run: Run | RunRef, options?: CallOptions): Promise<EndedRun>;
  /** The run as it is now. */
  getRun(run: RunRef, options?: CallOptions): Promise<Run>;
  /** Closes the run's open calls and frees its session. */
  cancel(run: RunRef, options?: CallOptions): Promise<Run>;
  /** Every request that the caller may decide. */
  approvals(options?: CallOptions): Promise<InboxEntry[]>;
  /** One page of the requests that the caller may decide. */
  approvalsPage(options?: CallOptions & { cursor?: string; limit?: number }): Promise<InboxPage>;
  /** One request with its settled calls too. */
  getRequest(request: RequestRef, options?: CallOptions): Promise<RequestView>;
  /** Asks people, with no model involved, and waits for their answer. A timeout is `approved: false`. */
  requestApproval(request: ApprovalRequest): Promise<GateOutput>;
  /** The first half of `requestApproval`: asks, and does not wait. */
  openGate(request: ApprovalRequest): Promise<StoppedRun>;
  /** The second half: waits for the answer. Throws if the gate was cancelled. */
  waitForGate(run: Run | RunRef, options?: CallOptions): Promise<GateOutput>;
  /** Who the API takes the caller for. */
  me(options?: CallOptions): Promise<Identity>;
}

const RUN_KEYS = Object.keys({ sessionId: 0, state: 0, idempotencyKey: 0, files: 0, signal: 0 } satisfies Record<
  keyof RunOptions,
  0
>);

const GATE_KEYS = Object.keys({
  name: 0,
  args: 0,
  approvers: 0,
  quorum: 0,
  excludeRequester: 0,
  allowEdit: 0,
  requireSignIn: 0,
  title: 0,
  timeoutSeconds: 0,
  hint: 0,
  remindAfterSeconds: 0,
  escalate: 0,
  sessionId: 0,
  idempotencyKey: 0,
  signal: 0,
} satisfies Record<keyof ApprovalRequest, 0>);

/** `otherKeys` are the options that the caller reads itself. */
export function gateInputOf(request: ApprovalRequest, otherKeys: readonly string[] = []): GateInput {
  // A misspelt `approvers` would leave the decision to the asker.
  checkKnownOptions('The approval request', request, [...GATE_KEYS, ...otherKeys]);
  const { name, args = {}, approvers, quorum, hint, escalate } = request;
  return {
    name,
    args,
    approvers,
    // A group that was looked up and not found must not leave the decision to the asker either.
    require_group: ('approvers' in request && !approvers) || undefined,
    quorum,
    hint,
    timeout_seconds: request.timeoutSeconds,
    exclude_requester: request.excludeRequester,
    allow_edit: request.allowEdit,
    require_sign_in: request.requireSignIn,
    title: request.title,
    remind_after_seconds: request.remindAfterSeconds,
    escalate: escalate && { after_seconds: escalate.afterSeconds, to: escalate.to },
    session_id: request.sessionId,
  };
}

export function gateOutputOf(run: EndedRun): GateOutput {
  if (run.status === 'failed') throw new CountersignError(run.error.code, run.error.message);
  if (run.status === 'cancelled') throw new GoneError(`Gate ${run.run_id} was cancelled; ask again`, 'cancelled');
  if (isObject(run.output) && typeof run.output.approved === 'boolean') return run.output as GateOutput;
  throw new InvalidInputError(
    `${run.run_id} has no gate's answer; expected a run that this caller began with openGate`,
  );
}

function requestSegment(request: RequestRef | Run): string {
  if (typeof request === 'string') return encodeURIComponent(request);
  if ('request_id' in request) return encodeURIComponent(request.request_id);
  throw new InvalidInputError(
    `The run is ${describe(request.status)}; expected "pending_approval"; check run.status before deciding`,
  );
}

/** The same caller and key always give the same id, so that a repeated run finds the files of its first attempt. */
async function sessionIdFor(caller: Identity, idempotencyKey: string): Promise<string> {
  const digest = await crypto.subtle.digest(
    'SHA-256',
    new TextEncoder().encode(JSON.stringify([caller.id, idempotencyKey])),
  );
  return Array.from(new Uint8Array(digest), (byte) => byte.toString(16).padStart(2, '0')).join('');
}

/** Whoever lets the API hold a request goes on with `poll`, so an early answer does no harm. */
function holdQuery(wait?: 0): Exchange['query'] {
  return wait === 0 ? { wait } : { paced: 'true' };
}

/** Posts the start of a run of any kind. Without a key, one is made that covers the transport's own retries. */
export function startRun(api: Transport, path: string, json: object, options: RunOptions, wait?: 0): Promise<Run> {
  const { idempotencyKey = crypto.randomUUID(), signal } = options;
  const headers = { 'idempotency-key': headerValue(idempotencyKey) };
  return fetchRun(api, 'POST', path, { json, headers, query: holdQuery(wait), signal });
}

export function runMethods(api: Transport, sessions: SessionMethods): RunMethods {
  const toStop = (run: Run, signal?: AbortSignal): Promise<StoppedRun> => poll(api, run, hasStopped, {}, signal);

  async function start(path: string, json: RunInput | GateInput, options: RunOptions): Promise<StoppedRun> {
    return toStop(await startRun(api, path, json, options), options.signal);
  }

  async function isUploaded(
    sessionId: string,
    name: string,
    bytes: Uint8Array,
    signal?: AbortSignal,
  ): Promise<boolean> {
    try {
      const stored = (await sessions.downloadArtifact(sessionId, name, { signal })).bytes;
      return stored.length === bytes.length && stored.every((byte, index) => byte === bytes[index]);
    } catch (error) {
      if (error instanceof NotFoundError) return false;
      throw error;
    }
  }

  /** Uploads a run's files and returns their session. A repeat under one key finds that session and uploads nothing. */
  async function uploadFiles({
    sessionId,
    idempotencyKey,
    files = [],
    signal,
  }: RunOptions): Promise<string | undefined> {
    if (files.length === 0) return sessionId;
    const checked = files.map((file) => ({ ...file, bytes: bytesOf(file.name, file.content) }));
    const keyed = idempotencyKey !== undefined;
    const id = sessionId ?? (keyed ? await sessionIdFor(await methods.me({ signal }), idempotencyKey) : randomId());
    for (const { name, content, mimeType, bytes } of checked) {
      if (keyed && (await isUploaded(id, name, bytes, signal))) continue;
      await sessions.uploadArtifact(id, name, content, mimeType, { signal });
    }
    return id;
  }

  async function postDecisions(
    request: RequestRef | Run,
    decisions: readonly Decision[],
    signal?: AbortSignal,
    wait?: 0,
  ): Promise<Run> {
    const path = `/agent/approve/${requestSegment(request)}`;
    // An empty list is no mistake: a caller who filters by `can_decide` gets one when every call is for others.
    if (Array.isArray(decisions) && decisions.length === 0) {
      const run =
        typeof request === 'object' && 'run_id' in request ? request : await methods.getRequest(request, { signal });
      return methods.getRun(run, { signal });
    }
    return fetchRun(api, 'POST', path, { json: decisions, query: holdQuery(wait), signal });
  }

  const methods: RunMethods = {
    run: async (prompt, options = {}) => {
      checkKnownOptions('The run', options, RUN_KEYS);
      return start('/agent/run', { prompt, session_id: await uploadFiles(options), state: options.state }, options);
    },

    start: async (prompt, options = {}) => {
      checkKnownOptions('The run', options, [...RUN_KEYS, 'stream']);
      const input: RunInput = { prompt, session_id: await uploadFiles(options), state: options.state };
      const post = (json: RunInput): Promise<Run> => startRun(api, '/agent/run', json, options, 0);
      if (!options.stream) return post(input);
      return post({ ...input, stream: true }).catch((error) => {
        // A server from before there were streams refuses the field, and starts nothing.
        if (error instanceof InvalidInputError && error.message.includes('"stream"')) return post(input);
        throw error;
      });
    },

    decide: async (request, decisions, { signal } = {}) =>
      toStop(await postDecisions(request, decisions, signal), signal),

    sendDecisions: (request, decisions, { signal } = {}) => postDecisions(request, decisions, signal, 0),

    wait: async (run, { signal } = {}) => {
      const from = typeof run === 'object' && 'status' in run ? run : await methods.getRun(run, { signal });
      return poll(api, from, hasEnded, { until: 'end' }, signal);
    },

    getRun: (run, { signal } = {}) => api.json('GET', runPath(run), { signal }),

    cancel: (run, { signal } = {}) => api.json('POST', runPath(run, '/cancel'), { signal }),

    approvals: async (options) => {
      return (await api.pages<InboxPage>('/agent/approvals', options)).flatMap((page) => page.approvals);
    },

    approvalsPage: ({ cursor, limit, signal } = {}) =>
      api.json('GET', '/agent/approvals', { query: { cursor, limit }, signal }),

    getRequest: async (request, { signal } = {}) => {
      return api.json('GET', `/agent/approvals/${requestSegment(request)}`, { signal });
    },

    requestApproval: async (request) => {
      return methods.waitForGate(await methods.openGate(request), { signal: request.signal });
    },

    openGate: async (request) => {
      return start('/agent/gates', gateInputOf(request), request);
    },

    waitForGate: async (run, options) => {
      return gateOutputOf(await methods.wait(run, options));
    },

    me: ({ signal } = {}) => api.json('GET', '/agent/me', { signal }),
  };
  return methods;
}
