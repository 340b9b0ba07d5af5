import { unknownAgent } from '../../core/agent/builtin-tools.js';
import { describe, messageOf } from '../../core/base/errors.js';
import { type Json, toJson } from '../../core/base/json.js';
import { checkLimit, clip, LIMITS } from '../../core/base/limits.js';
import { isImage } from '../../core/base/media-types.js';
import type { CallResult, Effects } from '../../core/journal/events.js';
import { finishedEvent } from '../../core/journal/results.js';
import type { Call, RunState } from '../../core/journal/run.js';
import { roomAfter, type Scope, type StateWrite, scopeOf } from '../../core/journal/state.js';
import type { BaseServices } from '../services.js';
import { keep } from '../store/budget-journal.js';
import { ownScopes, storeSharedState } from '../store/shared-state.js';
import { type CallContext, saveForCall } from './context.js';
import type { StepContext } from './step-context.js';

/** What came of running a tool: what it returned, with the changes in its context, or a result that is not `ok`. */
export type Attempt = { readonly ctx: CallContext; readonly returned: unknown } | { readonly result: CallResult };

const PREVIEW_CHARS = 4_000;

/** A tool's return value as JSON. The tool has run, so a value that cannot be kept is a note and not an error. */
function readReturn(returned: unknown): { value: Json; text: string; notes: string[] } {
  try {
    const value = toJson(returned, 'it', (unfit) => `[${unfit}, not kept]`);
    const text = typeof value === 'string' ? value : JSON.stringify(value);
    checkLimit('it', Buffer.byteLength(text), LIMITS.resultBytes, 'bytes', 'return less, or save an artifact');
    return { value, text, notes: [] };
  } catch (error) {
    return { value: null, text: '', notes: [`The tool ran, but its result was not kept: ${messageOf(error)}`] };
  }
}

/** Moves a result that is too large for the prompt into an artifact. */
async function spill(step: StepContext, call: Call, value: Json, text: string): Promise<Json> {
  const [extension, type] = typeof value === 'string' ? ['txt', 'text/plain'] : ['json', 'application/json'];
  const artifact = `results/${call.name}-${call.id}.${extension}`;
  const summary = { preview: clip(text, PREVIEW_CHARS), characters: text.length };
  try {
    await saveForCall(step, call, artifact, type, Buffer.from(text));
    return { ...summary, artifact, note: 'The result is too large to show. The artifact holds all of it.' };
  } catch (error) {
    return { ...summary, note: `The result is too large to show, and was not kept: ${messageOf(error)}` };
  }
}

function readActions({ services, journal, run }: StepContext, { actions }: CallContext, notes: string[]): Effects {
  const { transferToAgent: target, showImage } = actions;
  const known = target !== undefined && services.tree.agents.has(target);
  if (target !== undefined && !known) {
    notes.push(`Error: ${unknownAgent(target, [...services.tree.agents.keys()])}. ${run.agent} stays in charge.`);
  }
  const saved = typeof showImage?.name === 'string' && journal.state.artifacts.find(showImage.name, showImage.version);
  const show = saved && isImage(saved.mime_type) ? { name: saved.name, version: saved.version } : undefined;
  if (showImage && !show) notes.push(`Error: ${describe(showImage)} is no PNG, JPEG, GIF or WebP artifact to show.`);
  return { transfer_to: known ? target : undefined, show };
}

/**
 * Stores shared state, and returns the writes that count. `set` checked them against the state that the call began
 * with, but other sessions and the read-only calls beside this one may have used the room since.
 */
async function storeState(
  { services, journal, run }: StepContext,
  writes: readonly StateWrite[],
  notes: string[],
): Promise<Effects['state']> {
  const refused = new Set<Scope>();
  for (const scope of new Set(writes.map(([key]) => scopeOf(key)))) {
    const inScope = writes.filter(([key]) => scopeOf(key) === scope);
    const fits =
      scope === 'user' || scope === 'app'
        ? await storeSharedState(services, scope, run.requester.id, inScope)
        : roomAfter(ownScopes(journal.state)[scope], inScope) >= 0;
    if (fits) continue;
    refused.add(scope);
    notes.push(
      `The tool ran, but its changes to ${scope} state, ${describe(inScope.map(([key]) => key))}, were not kept: ` +
        `with what other calls wrote meanwhile, they would pass the limit of ${LIMITS.stateBytes} bytes; ` +
        'keep large data in an artifact',
    );
  }
  const kept = writes.filter(([key]) => !refused.has(scopeOf(key)));
  return kept.length > 0 ? kept : undefined;
}

/** Stores what a tool that returned has changed, and makes the result that refers to it. */
export async function storeReturn(
  step: StepContext,
  call: Call,
  ctx: CallContext,
  returned: unknown,
): Promise<CallResult & Effects> {
  const { value, text, notes } = readReturn(returned);
  const actions = readActions(step, ctx, notes);
  const isLarge = text.length > LIMITS.inlineResultChars;
  const output = isLarge && Buffer.byteLength(text) <= LIMITS.outputBytes ? value : undefined;
  const [files, state] = await Promise.all([ctx.workspace.store(), storeState(step, ctx.state.changes() ?? [], notes)]);
  return {
    status: 'ok',
    value: isLarge ? await spill(step, call, value, text) : value,
    notes: notes.length > 0 ? notes : undefined,
    state,
    files,
    ...actions,
    // With a note, the model has something to read, and the run must not end unread.
    final: step.run.kind === 'call' || (ctx.actions.skipSummarization && notes.length === 0) ? { output } : undefined,
  };
}

/** Gives an open call its result, unless `isUnchanged` says that another attempt has moved it on. */
export async function finishCall(
  step: StepContext,
  call: Call,
  result: CallResult & Effects,
  isUnchanged: () => boolean,
): Promise<boolean> {
  return (
    (await step.journal.commit(() => (isUnchanged() ? finishedEvent(step.run, call, result) : undefined))) !== undefined
  );
}

/** For the audit trail alone: the model already has another result for this call. */
export async function noteLateResult(
  { services, run }: { readonly services: BaseServices; readonly run: RunState },
  call: Call,
  attempt: Attempt,
): Promise<void> {
  const result: CallResult =
    'result' in attempt
      ? attempt.result
      : { status: 'ok', value: clip(readReturn(attempt.returned).text, LIMITS.inlineResultChars) };
  const position = { sessionId: run.sessionId, seq: run.turn?.seq ?? run.seq };
  if (result.status === 'ok') await keep(services, call.started?.reservations);
  await services.journals.note(position, {
    type: 'late_result',
    run: run.seq,
    call: call.id,
    name: call.name,
    ...result,
  });
}
