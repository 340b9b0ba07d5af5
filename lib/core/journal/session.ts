import type { ToolSpec } from '../agent/model.js';
import { sha256 } from '../base/hash.js';
import type { Json, JsonObject } from '../base/json.js';
import { isImage } from '../base/media-types.js';
import { fingerprint, looseFingerprints, writtenArgs } from './args.js';
import { ArtifactIndex } from './artifacts.js';
import { recordOf } from './call-record.js';
import {
  type ApprovalDecided,
  type ArtifactRef,
  type CallResult,
  type Channel,
  type Effects,
  type JournalEvent,
  type RunStarted,
  runSeqOf,
  type Stored,
  type StoredFile,
} from './events.js';
import { correctionNote, filesNote, imageNote } from './history.js';
import { versionsOf } from './request.js';
import { resultText } from './results.js';
import {
  applyToRun,
  approvalsOf,
  beginRun,
  type Call,
  callById,
  type RunState,
  replyTextOf,
  requestAt,
} from './run.js';
import { scopeOf } from './state.js';
import { applyTrim, type PromptSource } from './trim.js';

/** "Always allow this tool", as one person said it. */
export interface Remembered {
  readonly name: string;
  readonly agent: string;
  readonly approvers: string;
  readonly by: string;
  readonly request: number;
  readonly channel: Channel;
}

/** What lasts as long as one run, and only its steps need. */
interface RunMemory {
  readonly temp: Map<string, Json>;
  /** Reasons by call fingerprint. */
  readonly denied: Map<string, string>;
  /** Agents whose toolsets were listed. */
  readonly listed: Set<string>;
  /** How many results of the current turn are in the history. */
  resultsInHistory: number;
}

/** A whole session, folded from its events. */
export interface SessionState extends PromptSource {
  readonly id: string;
  /** The `seq` of the last deletion, or 0. It keeps a reused id's blobs apart from those being removed. */
  readonly epoch: number;
  owner?: string;
  /** The agent in charge, once one has run. */
  agent?: string;
  /** The newest run. */
  run?: RunState;
  memory: RunMemory;
  readonly state: Map<string, Json>;
  /** The `seq` of the first agent run. */
  firstPrompt?: number;
  replyCount: number;
  readonly artifacts: ArtifactIndex;
  /** What the model has yet to hear of. */
  unannounced: { files: boolean; images: ArtifactRef[] };
  readonly files: Map<string, StoredFile>;
  readonly toolsets: Map<string, readonly ToolSpec[]>;
  readonly remembered: Remembered[];
  /** Loose fingerprints of calls whose outcome is unknown. */
  readonly uncertain: Set<string>;
  /** Loose fingerprints of calls that succeeded. */
  readonly succeeded: Set<string>;
  /** By the hash of an `Idempotency-Key`. */
  readonly idempotency: Map<string, { readonly run: number; readonly body: string }>;
  lastEventAt?: string;
}

function freshMemory(): RunMemory {
  return { temp: new Map(), denied: new Map(), listed: new Set(), resultsInHistory: 0 };
}

export function emptySession(id: string, epoch = 0): SessionState {
  return {
    id,
    epoch,
    memory: freshMemory(),
    state: new Map(),
    history: [],
    turnsLeftOut: 0,
    earlierCalls: new Map(),
    trim: { from: 0 },
    replyCount: 0,
    artifacts: new ArtifactIndex(),
    unannounced: { files: false, images: [] },
    files: new Map(),
    toolsets: new Map(),
    remembered: [],
    uncertain: new Set(),
    succeeded: new Set(),
    idempotency: new Map(),
  };
}

/** The folder that holds a session's blobs. */
export function blobFolder(sessionId: string, epoch: number): string {
  // Hex, because session ids can differ by case alone and some file systems cannot.
  return `${sha256(sessionId).slice(0, 32)}.${epoch}`;
}

export function openRunOf(session: SessionState): RunState | undefined {
  return session.run?.end ? undefined : session.run;
}

function setOrDelete<T>(map: Map<string, T>, key: string, value: T | undefined): void {
  if (value === undefined) map.delete(key);
  else map.set(key, value);
}

function applyState(session: SessionState, writes: NonNullable<Effects['state']>): void {
  for (const [key, value] of writes) {
    const scope = scopeOf(key);
    if (scope === 'session') setOrDelete(session.state, key, value);
    if (scope === 'temp') setOrDelete(session.memory.temp, key, value);
  }
}

function applyRunStarted(session: SessionState, event: Stored<RunStarted>): void {
  const { seq, idempotency } = event;
  session.owner ??= event.by.id;
  session.run = beginRun(session.id, event);
  session.memory = freshMemory();
  if (idempotency) session.idempotency.set(idempotency.key, { run: seq, body: idempotency.body });
  if (session.run.kind !== 'agent') return;
  session.agent = event.agent;
  session.firstPrompt ??= seq;
  applyState(session, Object.entries(event.state ?? {}));
  const { files, images } = session.unannounced;
  if (files) session.history.push({ seq, run: seq, note: 'files', message: filesNote(session.artifacts.latest()) });
  session.history.push({ seq, run: seq, message: { role: 'user', text: event.prompt }, images });
  session.unannounced = { files: false, images: [] };
}

/** Both what the model wrote and what the schema made of it, since a random default differs each time. */
function formsOf(call: Call): JsonObject[] {
  const parsed = call.approval ? approvalsOf(call).flatMap(versionsOf) : call.started ? [call.started] : [];
  if (parsed.length === 0) return [];
  return [writtenArgs(call.arguments), ...parsed.map(({ args }) => args)];
}

function learnFrom(session: SessionState, call: Call | undefined, result: CallResult): void {
  if (!call) return;
  if (result.status === 'unknown') {
    for (const print of looseFingerprints(call.name, formsOf(call))) session.uncertain.add(print);
  } else if (result.status === 'expired' || result.denied_by === 'people') {
    for (const args of formsOf(call)) session.memory.denied.set(fingerprint(call.name, args), result.reason ?? '');
  } else if (result.status === 'ok') {
    // Only the version that ran counts. An edit may have made it another call than the model's.
    const asked = call.approval?.asked;
    const forms = asked ? [asked.input ?? asked.args, asked.args] : formsOf(call);
    for (const print of looseFingerprints(call.name, forms)) {
      session.succeeded.add(print);
      if (asked?.warning) session.uncertain.delete(print);
    }
  }
}

/** Moves results into the history in the order of the calls, whatever order they came in. */
function moveResultsToHistory(session: SessionState, run: RunState): void {
  const { turn } = run;
  if (run.kind !== 'agent' || !turn || session.memory.resultsInHistory === turn.calls.length) return;
  // Spread last: after a leading spread Node 20 gives each entry a shape of its own, and slows every scan of them.
  const place = { seq: turn.seq, run: run.seq };
  for (const call of turn.calls.slice(session.memory.resultsInHistory)) {
    if (!call.result) return;
    const message = {
      role: 'tool',
      callId: call.id,
      name: call.name,
      text: resultText(call, call.result, run.requester),
    } as const;
    // After a transfer in this turn, `run.agent` is already the next agent.
    const record = recordOf(run, session.agent ?? run.agent, call, call.result, message.text);
    session.history.push({ message, status: call.result.status, call: record, ...place });
    session.memory.resultsInHistory += 1;
  }
  for (const image of turn.calls.flatMap((call) => call.result?.show ?? [])) {
    session.history.push({ note: 'image', message: imageNote(image), images: [image], ...place });
  }
}

function remember(session: SessionState, run: RunState, { request, votes: cast }: ApprovalDecided): void {
  const approved = cast.filter((vote) => vote.outcome === 'approved').map((vote) => vote.edit?.id ?? vote.call);
  for (const { votes, asked } of requestAt(run, request)?.approvals ?? []) {
    for (const { by, channel } of approved.includes(asked.id) ? votes.filter((vote) => vote.remember) : []) {
      session.remembered.push({ name: asked.name, agent: run.agent, approvers: asked.approvers, by, request, channel });
    }
  }
}

function applyRunEvent(session: SessionState, run: RunState, event: JournalEvent): void {
  applyToRun(run, event);
  const place = { seq: event.seq, run: run.seq, agent: run.agent };
  switch (event.type) {
    case 'tools_listed':
      session.memory.listed.add(event.agent);
      if (event.tools) session.toolsets.set(event.agent, event.tools);
      break;
    case 'context_trimmed':
      applyTrim(session, event);
      break;
    case 'model_replied':
      session.replyCount += 1;
      session.memory.resultsInHistory = 0;
      session.history.push({
        message: { role: 'assistant', text: event.text, calls: event.calls, raw: event.raw },
        ...place,
      });
      if (event.correction) {
        session.history.push({ note: 'correction', message: correctionNote(event.correction), ...place });
      }
      break;
    case 'approval_decided':
      remember(session, run, event);
      break;
    case 'call_finished':
      applyState(session, event.state ?? []);
      for (const [path, file] of event.files ?? []) setOrDelete(session.files, path, file);
      learnFrom(session, callById(run, event.call), event);
      moveResultsToHistory(session, run);
      break;
    case 'run_finished':
      for (const closed of event.closed ?? []) learnFrom(session, callById(run, closed.call), closed);
      moveResultsToHistory(session, run);
      if (event.reply || event.unused_reply) session.replyCount += 1;
      if (event.reply) {
        const message = { role: 'assistant', text: replyTextOf(event) ?? '', calls: [], raw: event.reply.raw } as const;
        session.history.push({ message, ...place });
      }
      break;
  }
  if (run.kind === 'agent') session.agent = run.agent;
}

/** Applies an event in place and returns the session, which is a new one after a deletion. */
export function applyToSession(session: SessionState, event: JournalEvent): SessionState {
  if (event.type === 'session_deleted') return emptySession(session.id, event.seq);
  session.lastEventAt = event.at;
  const run = openRunOf(session);
  if (event.type === 'run_started') {
    applyRunStarted(session, event);
  } else if (event.type === 'artifact_saved') {
    session.owner ??= event.by?.id;
    session.artifacts.add(event);
    session.unannounced.files = true;
    if (event.by && isImage(event.mime_type)) {
      const others = session.unannounced.images.filter(({ name }) => name !== event.name);
      session.unannounced.images = [...others, { name: event.name, version: event.version }];
    }
  } else if (event.type === 'result_received') {
    if (session.run?.seq === event.run) session.run.isJoinable = false;
  } else if (run && runSeqOf(event) === run.seq) {
    applyRunEvent(session, run, event);
  }
  return session;
}
