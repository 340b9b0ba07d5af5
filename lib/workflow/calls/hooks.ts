import type { Budget } from '../../core/agent/budget.js';
import { checkFacts, type Facts } from '../../core/agent/facts.js';
import { type GateOptions, type GateResult, readGateAnswer } from '../../core/agent/gate.js';
import { ownerWarning } from '../../core/agent/inspect.js';
import { memberOf } from '../../core/agent/json-schema.js';
import { MASK, maskArgs } from '../../core/agent/sensitive.js';
import type { Tool } from '../../core/agent/tool.js';
import { gateOf } from '../../core/agent/tree.js';
import { whyUnapprovableFor } from '../../core/approval/terms.js';
import { codeOf, DefinitionError, describe, InvalidInputError } from '../../core/base/errors.js';
import type { Json, JsonObject } from '../../core/base/json.js';
import { clip, LIMITS } from '../../core/base/limits.js';
import { parseArgs, reviveArgs } from '../../core/journal/args.js';
import type { AskedCall, StoredArgs } from '../../core/journal/events.js';
import type { Call } from '../../core/journal/run.js';
import type { Scopes } from '../../core/journal/state.js';
import { type CallContext, readOnlyContext } from './context.js';
import { isCustomersRepeat } from './earlier-calls.js';
import { type ParsedCall, parsedCallOf, type StepContext } from './step-context.js';
import { runUserCode } from './user-code.js';

/* Runs the user's code that comes before `execute`: a tool's schema, gate, budgets, facts, title and preview. */

/** Gives operators the detail of a failure. It can hold secrets or the names of groups, so nobody else gets it. */
function reportFailure(
  { services, run }: StepContext,
  { call, tool }: Pick<ParsedCall, 'call' | 'tool'>,
  part: 'schema' | 'gate' | 'budget' | 'preview' | 'facts' | 'title',
  error: unknown,
): void {
  const fields = { session_id: run.sessionId, run_id: run.id, call: call.id, tool: call.name };
  // An error's text can quote an argument.
  const detail = tool.sensitive?.length ? `Not shown, because ${tool.name} has sensitive arguments` : error;
  services.telemetry.problem(`The ${part} of a tool failed`, detail, { ...fields, metric: 'HooksFailed' });
}

/** Applies the tool's schema to `input`. Throws what the model or an editor should read. */
export async function parseInput(
  step: StepContext,
  call: Call,
  found: Pick<ParsedCall, 'node' | 'tool'>,
  input: JsonObject,
): Promise<ParsedCall> {
  try {
    return parsedCallOf(
      step,
      call,
      found,
      await runUserCode(step.services, LIMITS.hookSeconds, () => parseArgs(found.tool, input)),
    );
  } catch (error) {
    // Our own errors say what is wrong with the arguments. Any other came from a transform or a refinement.
    if (codeOf(error) !== undefined) throw error;
    reportFailure(step, { call, ...found }, 'schema', error);
    throw new InvalidInputError(`The schema of ${call.name} failed on these arguments; the operator's log says why`);
  }
}

export function gateFailure({ tool }: ParsedCall): string {
  return `The gate of ${tool.name} failed; the operator's log says why`;
}

function gateFailed(parsedCall: ParsedCall): GateResult {
  return { kind: 'deny', reason: gateFailure(parsedCall) };
}

/** Denies when nobody could approve on these options. */
export function askOrDeny(
  step: StepContext,
  parsedCall: ParsedCall,
  options: GateOptions,
  isExcess = false,
): GateResult {
  const { directory } = step.services;
  const problem = whyUnapprovableFor(directory, options, step.run, isExcess || isCustomersRepeat(step, parsedCall));
  if (!problem) return { kind: 'ask', options };
  const reason = `The gate of ${parsedCall.tool.name} ${problem}`;
  reportFailure(step, parsedCall, 'gate', reason);
  // A mistake in the gate is for operators. One that lies in who started the run is for that caller to mend.
  return directory.whyUnapprovable(options) ? gateFailed(parsedCall) : { kind: 'deny', reason };
}

const warned = new WeakSet<Tool>();

/** Start-up warns of a fixed gate that leaves the decision to the owner. A function's answer is only known now. */
function warnOnce({ services }: StepContext, tool: Tool, options: GateOptions): void {
  const [warning] = ownerWarning(`The gate of "${tool.name}"`, options, services.directory);
  if (!warning || warned.has(tool)) return;
  warned.add(tool);
  services.telemetry.problem('A gate function left a decision to the requester', warning);
}

/** What a call's gate answers, or `undefined` if it throws, hangs or answers nonsense. */
export async function askGate(step: StepContext, parsedCall: ParsedCall): Promise<GateResult | undefined> {
  const { call, node, tool, args } = parsedCall;
  const gate = gateOf(node, tool);
  // Outside the try: a store that fails is a reason to retry the step, and none to deny the call.
  const scopes = typeof gate === 'function' ? await parsedCall.scopes() : undefined;
  try {
    const answer =
      typeof gate === 'function' && scopes
        ? await runUserCode(step.services, LIMITS.hookSeconds, async ({ signal }) =>
            gate(reviveArgs(args), readOnlyContext(step, call, scopes, signal)),
          )
        : gate;
    const gateResult = readGateAnswer(answer, 'its answer');
    if (gateResult.kind === 'ask' && typeof gate === 'function' && step.run.kind === 'agent')
      warnOnce(step, tool, gateResult.options);
    return 'reason' in gateResult ? { ...gateResult, reason: clip(gateResult.reason, LIMITS.reasonChars) } : gateResult;
  } catch (error) {
    reportFailure(step, parsedCall, 'gate', error);
    return undefined;
  }
}

/** Gates a call that nobody has approved. A gate that fails denies. */
export async function gateCall(step: StepContext, parsedCall: ParsedCall): Promise<GateResult> {
  const gateResult = (await askGate(step, parsedCall)) ?? gateFailed(parsedCall);
  return gateResult.kind === 'ask' ? askOrDeny(step, parsedCall, gateResult.options) : gateResult;
}

/** What a call would add to a budget, and under which key. `undefined` if the budget's functions fail. */
export async function measure(
  step: StepContext,
  parsedCall: ParsedCall,
  budget: Budget,
): Promise<{ amount: number; key: string | null } | undefined> {
  const { call, args } = parsedCall;
  if (!budget.amount && !budget.per) return { amount: 1, key: null };
  const scopes = await parsedCall.scopes();
  try {
    return await runUserCode(step.services, LIMITS.hookSeconds, async ({ signal }) => {
      const ctx = readOnlyContext(step, call, scopes, signal);
      const amount = budget.amount ? await budget.amount(reviveArgs(args), ctx) : 1;
      if (!Number.isFinite(amount) || amount < 0) {
        throw new DefinitionError(`amount returned ${describe(amount)}; expected a finite number from 0`);
      }
      if (!budget.per) return { amount, key: null };
      const key = await budget.per(reviveArgs(args), ctx);
      if (typeof key === 'string' || Number.isFinite(key)) return { amount, key: String(key) };
      throw new DefinitionError(`per returned ${describe(key)}; expected text or a number`);
    });
  } catch (error) {
    reportFailure(step, parsedCall, 'budget', error);
    return undefined;
  }
}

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
    return await runUserCode(step.services, LIMITS.hookSeconds, async ({ signal }) => {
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

/** A title that fails is left out, and the call then goes by its tool's name. */
function titleFrom(step: StepContext, parsedCall: ParsedCall, args: StoredArgs, isMasked = false): string | undefined {
  try {
    const title: unknown = parsedCall.tool.title?.(reviveArgs(args)) ?? '';
    if (typeof title === 'string') return clip(title.trim(), LIMITS.titleChars) || undefined;
    // An async function's failure must not end the process.
    if (title instanceof Promise) title.catch(() => undefined);
    throw new DefinitionError(`it returned ${describe(title)}; expected text, and no promise`);
  } catch (error) {
    // A mask is text, whatever it stands for, so a sound title may well fail on it.
    if (!isMasked) reportFailure(step, parsedCall, 'title', error);
    return undefined;
  }
}

/** The call's title, and for a tool with sensitive arguments the title that mail and the shared channels get. */
export function titlesOf(
  step: StepContext,
  parsedCall: ParsedCall,
  { sensitive, input }: Pick<AskedCall, 'sensitive' | 'input'>,
): Pick<AskedCall, 'title' | 'masked_title'> {
  const { tool, args } = parsedCall;
  if (!tool.title) return { title: undefined, masked_title: undefined };
  const title = titleFrom(step, parsedCall, args);
  if (!sensitive) return { title, masked_title: undefined };
  const masked = maskArgs(args.args, sensitive, input);
  // A date or a BigInt that is masked can no longer be revived.
  const isKept = ([, ...path]: readonly string[]): boolean =>
    (path.reduce<Json | undefined>(memberOf, masked) ?? MASK) !== MASK;
  return {
    title,
    masked_title: titleFrom(step, parsedCall, { args: masked, types: args.types?.filter(isKept) }, true),
  };
}

export type StoredPreview = Pick<AskedCall, 'preview' | 'preview_format'>;

/** The tool's preview, in at most `chars`. A preview that fails says so, and the approver still has the arguments. */
export async function previewOf(
  step: StepContext,
  parsedCall: ParsedCall,
  chars: number,
  before?: Rehearsal,
): Promise<StoredPreview> {
  const { tool, args } = parsedCall;
  if (!tool.preview) return {};
  const scopes = await parsedCall.scopes();
  const bounded = (text: string): string =>
    text.length > chars ? `${clip(text, chars)}\n[The preview is cut: ${text.length - chars} more characters.]` : text;
  try {
    const preview = await runUserCode(step.services, LIMITS.hookSeconds, async ({ signal }) =>
      tool.preview?.(reviveArgs(args), contextFor(step, parsedCall, scopes, signal, before)),
    );
    if (preview === undefined || typeof preview === 'string')
      return { preview: preview ? bounded(preview) : undefined };
    if (typeof preview?.diff === 'string') return { preview: bounded(preview.diff), preview_format: 'diff' };
    throw new Error('it returned neither text nor { diff }');
  } catch (error) {
    reportFailure(step, parsedCall, 'preview', error);
    return { preview: "The preview failed; the operator's log says why." };
  }
}
