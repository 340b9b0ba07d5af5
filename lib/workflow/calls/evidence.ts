import { checkFacts, type Facts } from '../../core/agent/facts.js';
import { clip, LIMITS } from '../../core/base/limits.js';
import { reviveArgs } from '../../core/journal/args.js';
import type { AskedCall } from '../../core/journal/events.js';
import type { Scopes } from '../../core/journal/state.js';
import { type CallContext, readOnlyContext } from './context.js';
import type { ParsedCall } from './gating.js';
import type { StepContext } from './scene.js';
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
  step: StepContext,
  { call }: ParsedCall,
  scopes: Scopes,
  signal: AbortSignal,
  before?: Rehearsal,
): CallContext {
  const ctx = readOnlyContext(step, call, scopes, signal);
  for (const [key, value] of before?.state.changes() ?? []) ctx.state.set(key, value);
  return before ? { ...ctx, workspace: before.workspace.copy() } : ctx;
}

/** The call's facts, or `undefined` if its tool could not read them. */
export async function readFacts(
  step: StepContext,
  parsedCall: ParsedCall,
  before?: Rehearsal,
): Promise<FactsRead | undefined> {
  const { tool, args } = parsedCall;
  if (!tool.facts) return { rehearsal: before };
  const scopes = await parsedCall.scopes();
  try {
    return await runUserCode(step.services, LIMITS.hookSeconds, async (signal) => {
      const ctx = contextFor(step, parsedCall, scopes, signal, before);
      return { facts: checkFacts(await tool.facts?.(reviveArgs(args), ctx)), rehearsal: ctx };
    });
  } catch (error) {
    reportFailure(step, parsedCall, 'facts', error);
    return undefined;
  }
}

export function unreadableFacts({ tool }: ParsedCall): string {
  return `The facts of ${tool.name} could not be read; the operator's log says why`;
}

/** The tool's preview, in at most `chars`. A preview that fails says so, and the approver still has the arguments. */
export async function previewOf(
  step: StepContext,
  parsedCall: ParsedCall,
  chars: number,
  before?: Rehearsal,
): Promise<Pick<AskedCall, 'preview' | 'preview_format'>> {
  const { tool, args } = parsedCall;
  if (!tool.preview) return {};
  const scopes = await parsedCall.scopes();
  const bounded = (text: string): string =>
    text.length > chars ? `${clip(text, chars)}\n[The preview is cut: ${text.length - chars} more characters.]` : text;
  try {
    const preview = await runUserCode(step.services, LIMITS.hookSeconds, async (signal) =>
      tool.preview?.(reviveArgs(args), contextFor(step, parsedCall, scopes, signal, before)),
    );
    if (preview === undefined || typeof preview === 'string') return { preview: preview && bounded(preview) };
    if (typeof preview?.diff === 'string') return { preview: bounded(preview.diff), preview_format: 'diff' };
    throw new Error('it returned neither text nor { diff }');
  } catch (error) {
    reportFailure(step, parsedCall, 'preview', error);
    return { preview: "The preview failed; the operator's log says why." };
  }
}
