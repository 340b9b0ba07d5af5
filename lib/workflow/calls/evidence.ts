import { reviveArgs } from '../../core/args.js';
import type { AskedCall } from '../../core/events.js';
import { checkFacts, type Facts } from '../../core/facts.js';
import { clip, LIMITS } from '../../core/limits.js';
import type { Scopes } from '../../core/state.js';
import { type CallContext, lookingContext } from './context.js';
import type { Candidate } from './gating.js';
import type { Scene } from './scene.js';
import { reportFailure, runUserCode } from './user-code.js';

/* What a tool's own code shows the approver beside the arguments: its preview and its facts. */

/**
 * The state and files as the `facts` of a request's earlier calls left them. That is how a tool shows each call as if
 * the calls before it had run. Nothing in it is ever stored.
 */
export type Rehearsal = Pick<CallContext, 'state' | 'workspace'>;

export interface FactsRead {
  /** `undefined` for a tool that has none. */
  readonly facts?: Facts;
  readonly rehearsal?: Rehearsal;
}

function contextFor(
  scene: Scene,
  { call }: Candidate,
  scopes: Scopes,
  signal: AbortSignal,
  before?: Rehearsal,
): CallContext {
  const ctx = lookingContext(scene, call, scopes, signal);
  for (const [key, value] of before?.state.changes() ?? []) ctx.state.set(key, value);
  return before ? { ...ctx, workspace: before.workspace.copy() } : ctx;
}

/** The call's facts, or `undefined` if its tool could not read them. */
export async function readFacts(
  scene: Scene,
  candidate: Candidate,
  before?: Rehearsal,
): Promise<FactsRead | undefined> {
  const { tool, args } = candidate;
  if (!tool.facts) return { rehearsal: before };
  const scopes = await candidate.scopes();
  try {
    return await runUserCode(scene.services, LIMITS.hookSeconds, async (signal) => {
      const ctx = contextFor(scene, candidate, scopes, signal, before);
      return { facts: checkFacts(await tool.facts?.(reviveArgs(args), ctx)), rehearsal: ctx };
    });
  } catch (error) {
    reportFailure(scene, candidate, 'facts', error);
    return undefined;
  }
}

export function unreadableFacts({ tool }: Candidate): string {
  return `The facts of ${tool.name} could not be read; the operator's log says why`;
}

/** The tool's preview, in at most `chars`. A preview that fails says so, and the approver still has the arguments. */
export async function previewOf(
  scene: Scene,
  candidate: Candidate,
  chars: number,
  before?: Rehearsal,
): Promise<Pick<AskedCall, 'preview' | 'preview_format'>> {
  const { tool, args } = candidate;
  if (!tool.preview) return {};
  const scopes = await candidate.scopes();
  const bounded = (text: string): string =>
    text.length > chars ? `${clip(text, chars)}\n[The preview is cut: ${text.length - chars} more characters.]` : text;
  try {
    const preview = await runUserCode(scene.services, LIMITS.hookSeconds, async (signal) =>
      tool.preview?.(reviveArgs(args), contextFor(scene, candidate, scopes, signal, before)),
    );
    if (preview === undefined || typeof preview === 'string') return { preview: preview && bounded(preview) };
    if (typeof preview?.diff === 'string') return { preview: bounded(preview.diff), preview_format: 'diff' };
    throw new Error('it returned neither text nor { diff }');
  } catch (error) {
    reportFailure(scene, candidate, 'preview', error);
    return { preview: "The preview failed; the operator's log says why." };
  }
}
