import * as z from 'zod/mini';
import { DefinitionError, describe } from '../base/errors.js';
import { isObject } from '../base/json.js';
import { LIMITS } from '../base/limits.js';
import { checkOptions, expected, FLAG, positiveNumber, type ShapeOf, wholeNumberFrom } from '../base/options.js';
import type { ToolContext } from './context.js';

export interface GateOptions {
  /** A group's name, or `'owner'`. By default the group `default` if there is one, else the run's owner. */
  readonly approvers?: string;
  /** How many different people must approve. Default 1. */
  readonly quorum?: number;
  readonly excludeRequester?: boolean;
  readonly allowEdit?: boolean;
  readonly allowRemember?: boolean;
  /** A mailed link alone cannot decide: the approver signs in to the inbox, or uses Slack or the API. */
  readonly requireSignIn?: boolean;
  /** Approvers see the conversation's last turns, and can open the session's uploads. */
  readonly showConversation?: boolean;
  readonly timeoutSeconds?: number;
  /** Shown to the approver. */
  readonly hint?: string;
  readonly remindAfterSeconds?: number;
  /** After this long, the group `to` may decide too. */
  readonly escalate?: { readonly afterSeconds: number; readonly to: string };
}

export type GateAnswer = boolean | GateOptions | { readonly deny: string } | { readonly approve: string };

// biome-ignore lint/suspicious/noExplicitAny: an `interruptOn` gate is keyed by name, so its arguments have no type.
export type AnyArgs = any;

export type Gate<Args = AnyArgs> = GateAnswer | ((args: Args, ctx: ToolContext) => GateAnswer | Promise<GateAnswer>);

export type GateResult =
  | { readonly kind: 'free' }
  | { readonly kind: 'deny'; readonly reason: string }
  | { readonly kind: 'approve'; readonly reason: string }
  | { readonly kind: 'ask'; readonly options: GateOptions };

const GROUP_ERROR = expected("a group's name");
const GROUP = z.string(GROUP_ERROR).check(z.minLength(1, GROUP_ERROR));
const DELAY = positiveNumber(
  LIMITS.approvalTimeoutSeconds,
  expected(`seconds above 0 and at most ${LIMITS.approvalTimeoutSeconds} (30 days)`),
);
const HINT_ERROR = expected(`text of at most ${LIMITS.hintChars} characters`);

const GATE_OPTIONS = z.strictObject({
  // `approvers: undefined` is refused. A group that was looked up and not found must not fall to the default group,
  // which may be the requester.
  approvers: z.exactOptional(GROUP),
  quorum: z.optional(wholeNumberFrom(1)),
  excludeRequester: z.optional(FLAG),
  allowEdit: z.optional(FLAG),
  allowRemember: z.optional(FLAG),
  requireSignIn: z.optional(FLAG),
  showConversation: z.optional(FLAG),
  timeoutSeconds: z.optional(DELAY),
  hint: z.optional(z.string(HINT_ERROR).check(z.refine((hint) => hint.length <= LIMITS.hintChars, HINT_ERROR))),
  remindAfterSeconds: z.optional(DELAY),
  escalate: z.optional(z.object({ afterSeconds: DELAY, to: GROUP }, expected('{ afterSeconds, to }'))),
} satisfies ShapeOf<GateOptions>);

/** Checks a gate that is a fixed answer. A function's answer is checked at each call. */
export function checkGate(gate: Gate, where: string): void {
  if (typeof gate !== 'function') readGateAnswer(gate, where);
}

/** Reads what a gate said. Anything unclear throws, since guessing could let a call through. */
export function readGateAnswer(answer: unknown, where: string): GateResult {
  if (answer === false) return { kind: 'free' };
  if (answer === true) return { kind: 'ask', options: {} };
  if (!isObject(answer)) {
    throw new DefinitionError(
      `${where} is ${describe(answer)}; expected true, false, options, { deny } or { approve }; return one of these`,
    );
  }
  for (const kind of ['deny', 'approve'] as const) {
    if (!(kind in answer)) continue;
    const reason = answer[kind];
    if (typeof reason === 'string' && Object.keys(answer).length === 1) return { kind, reason };
    throw new DefinitionError(`${where} is ${describe(answer)}; expected { ${kind}: 'a reason' } and nothing else`);
  }
  const options: GateOptions = answer;
  checkOptions(where, GATE_OPTIONS, { ...options });
  return { kind: 'ask', options };
}
