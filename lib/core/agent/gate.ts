import { DefinitionError, describe } from '../base/errors.js';
import { isObject } from '../base/json.js';
import { LIMITS } from '../base/limits.js';
import type { ToolContext } from './context.js';

export interface GateOptions {
  /** A group's name, or `'owner'`. By default the group `default` if there is one, else the run's owner. */
  readonly approvers?: string;
  /** How many different people must approve. Default 1. */
  readonly quorum?: number;
  readonly excludeRequester?: boolean;
  readonly allowEdit?: boolean;
  readonly allowRemember?: boolean;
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

type Rule = readonly [accepts: (value: unknown) => boolean, expected: string];

const isName = (value: unknown): boolean => typeof value === 'string' && value !== '';
const isDelay = (value: unknown): boolean =>
  typeof value === 'number' && value > 0 && value <= LIMITS.approvalTimeoutSeconds;
const FLAG: Rule = [(value) => typeof value === 'boolean', 'true or false'];
const DELAY: Rule = [isDelay, `seconds above 0 and at most ${LIMITS.approvalTimeoutSeconds} (30 days)`];

const OPTION_RULES: ReadonlyMap<string, Rule> = new Map(
  Object.entries({
    approvers: [isName, "a group's name"],
    quorum: [(value) => Number.isInteger(value) && Number(value) >= 1, 'a whole number from 1'],
    excludeRequester: FLAG,
    allowEdit: FLAG,
    allowRemember: FLAG,
    timeoutSeconds: DELAY,
    hint: [
      (value) => typeof value === 'string' && value.length <= LIMITS.hintChars,
      `text of at most ${LIMITS.hintChars} characters`,
    ],
    remindAfterSeconds: DELAY,
    escalate: [(value) => isObject(value) && isDelay(value.afterSeconds) && isName(value.to), '{ afterSeconds, to }'],
  } satisfies Record<keyof GateOptions, Rule>),
);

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
  for (const [key, value] of Object.entries(answer)) {
    const rule = OPTION_RULES.get(key);
    if (!rule) {
      const known = [...OPTION_RULES.keys()].join(', ');
      throw new DefinitionError(`${where} has the option "${key}"; expected one of ${known}; correct the name`);
    }
    // A group that was looked up and not found must not fall to the default, which may be the requester.
    if ((value !== undefined || key === 'approvers') && !rule[0](value)) {
      throw new DefinitionError(`${where} sets ${key} to ${describe(value)}; expected ${rule[1]}; correct the value`);
    }
  }
  return { kind: 'ask', options: answer };
}
