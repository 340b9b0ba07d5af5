import type { Actions, Artifact, ToolContext } from '../../core/agent/context.js';
import { CountersignError, describe, InvalidInputError } from '../../core/base/errors.js';
import { sha256 } from '../../core/base/hash.js';
import { artifactCharset, decodeText } from '../../core/base/text.js';
import type { ArtifactSaved, Clearance } from '../../core/journal/events.js';
import type { Call } from '../../core/journal/run.js';
import { type Scopes, StateDraft } from '../../core/journal/state.js';
import { storeArtifact } from '../store/artifacts.js';
import { WorkspaceDraft } from '../store/workspace-draft.js';
import { isRunOpen, type StepContext } from './step-context.js';

export interface CallContext extends ToolContext {
  readonly state: StateDraft;
  readonly workspace: WorkspaceDraft;
}

function artifactOf(saved: ArtifactSaved, bytes: Uint8Array): Artifact {
  let text: string | undefined;
  return {
    // On demand, since most large artifacts are never read as text.
    get text(): string {
      if (text === undefined) {
        text = decodeText(bytes, artifactCharset(saved.mime_type));
        if (saved.by) text = text.replace(/\r\n?/g, '\n');
      }
      return text;
    },
    bytes,
    mimeType: saved.mime_type,
    version: saved.version,
  };
}

function artifactBytesOf(content: unknown): Uint8Array {
  if (content instanceof Uint8Array) return content;
  if (typeof content === 'string' && content.isWellFormed()) return Buffer.from(content);
  throw new InvalidInputError(
    typeof content === 'string'
      ? "The artifact's text has a lone surrogate, which UTF-8 cannot hold; call toWellFormed() on it first"
      : `The artifact's content is ${describe(content)}; expected text or a Uint8Array; use JSON.stringify for data`,
  );
}

/** Saves an artifact for a call that is still open. */
export function saveForCall(
  step: StepContext,
  call: Call,
  name: string,
  mimeType: string,
  bytes: Uint8Array,
  shared?: true,
): Promise<number> {
  const guard = (): void => {
    if (isRunOpen(step) && !call.result) return;
    throw new CountersignError('call_closed', 'The call has timed out or its run has ended, so nothing was saved');
  };
  const artifact = { name, mime_type: mimeType, run: step.run.seq, call: call.id, shared, guard };
  return storeArtifact(step.services.blobs, step.journal, artifact, bytes);
}

/** A context for a gate, a preview or facts: whatever it changes is dropped. */
export function readOnlyContext(
  { services, journal, run }: StepContext,
  call: Call,
  scopes: Scopes,
  signal: AbortSignal,
): CallContext {
  const session = journal.state;
  const actions: Actions = {};
  return {
    state: new StateDraft(scopes),
    actions,
    workspace: new WorkspaceDraft(services.blobs, session),
    async loadArtifact(name, version): Promise<Artifact | undefined> {
      const saved = session.artifacts.find(name, version);
      await services.journals.store.flushed?.();
      return saved && artifactOf(saved, await services.blobs.get(saved.blob));
    },
    saveArtifact: () =>
      Promise.reject(new InvalidInputError('A gate, a preview or facts cannot save; do that in execute')),
    async listArtifacts(): Promise<string[]> {
      const names = session.artifacts.latest().map((saved) => saved.name);
      await services.journals.store.flushed?.();
      return names;
    },
    // The nonce keeps keys apart when a store is wiped and its ids come round again.
    idempotencyKey: sha256(`${run.id} ${run.turn?.nonce} ${call.id}`).slice(0, 32),
    signal,
    sessionId: run.sessionId,
    runId: run.id,
    userId: run.requester.id,
    customerId: run.requester.customer?.id,
    agentName: run.agent,
    toolName: call.name,
    approval: undefined,
  };
}

export function executingContext(
  step: StepContext,
  call: Call,
  scopes: Scopes,
  signal: AbortSignal,
  clearance: Clearance | undefined,
): CallContext {
  const acting: Pick<CallContext, 'saveArtifact' | 'approval'> = {
    async saveArtifact(name, content, mimeType, options): Promise<number> {
      const type = mimeType ?? (typeof content === 'string' ? 'text/plain' : 'application/octet-stream');
      const version = await saveForCall(
        step,
        call,
        name,
        type,
        artifactBytesOf(content),
        options?.shareWithCustomer === true || undefined,
      );
      // The tool may go on to tell someone of it.
      await step.services.journals.store.flushed?.();
      return version;
    },
    approval: clearance && { decidedBy: clearance.by === 'policy' ? ['policy'] : [...clearance.decided_by] },
  };
  return Object.assign(readOnlyContext(step, call, scopes, signal), acting);
}
