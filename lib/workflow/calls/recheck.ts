import type { Facts } from '../../core/agent/facts.js';
import type { GateOptions } from '../../core/agent/gate.js';
import { gateOf } from '../../core/agent/tree.js';
import { sameJson } from '../../core/base/json.js';
import { LIMITS } from '../../core/base/limits.js';
import type { AskedAgain, AskedCall } from '../../core/journal/events.js';
import { type CallApproval, decidersOf } from '../../core/journal/request.js';
import type { Call } from '../../core/journal/run.js';
import { readFacts, unreadableFacts } from './evidence.js';
import { askGate, askOrDeny, type ParsedCall } from './gating.js';
import type { Plan } from './plan.js';
import type { StepContext } from './scene.js';

export interface AskAgainPlan {
  readonly kind: 'ask-again';
  readonly parsedCall: ParsedCall;
  readonly approval: CallApproval;
  readonly cause: AskedAgain['cause'];
  readonly facts?: Facts;
  /** The gate's new options, where they are stricter. Otherwise the call keeps its terms. */
  readonly options?: GateOptions;
}

function denied(reason: string): Plan {
  return { kind: 'settle', result: { status: 'denied', reason, denied_by: 'policy' } };
}

function isStricter({ services }: StepContext, options: GateOptions, asked: AskedCall): boolean {
  return services.directory.deciders(options) !== asked.approvers || (options.quorum ?? 1) > asked.quorum;
}

function mayAskAgain(call: Call): boolean {
  return call.earlierApprovals.length + 1 < LIMITS.askingsPerCall;
}

/**
 * Checks an approved call just before it starts, since the world may have moved during the pause. A gate function can
 * now only deny it or name stricter terms, and facts that differ from those shown send it back to people.
 */
export async function recheck(step: StepContext, parsedCall: ParsedCall, approval: CallApproval): Promise<Plan> {
  const { call, node, tool } = parsedCall;
  const { asked } = approval;
  const answer = typeof gateOf(node, tool) === 'function' ? await askGate(step, parsedCall) : undefined;
  if (answer?.kind === 'deny') return denied(answer.reason);
  const options = answer?.kind === 'ask' && isStricter(step, answer.options, asked) ? answer.options : undefined;
  const stricter = options && askOrDeny(step, parsedCall, options);
  if (stricter?.kind === 'deny') return denied(stricter.reason);

  // A request that was stored without facts showed none, so there is nothing to compare.
  const read = asked.facts || options ? await readFacts(step, parsedCall) : {};
  if (!read) return { kind: 'settle', result: { status: 'error', reason: unreadableFacts(parsedCall) } };
  const moved = asked.facts !== undefined && !sameJson(asked.facts, read.facts);
  if (!moved && !options) {
    const clearance = { by: 'people', decided_by: decidersOf(approval), request: approval.request } as const;
    return { kind: 'run', parsedCall, clearance };
  }
  if (!mayAskAgain(call)) {
    return denied(
      `${tool.name} was approved ${LIMITS.askingsPerCall} times, and each time its facts or its gate changed before it could run`,
    );
  }
  return { kind: 'ask-again', parsedCall, approval, cause: options ? 'gate' : 'facts', facts: read.facts, options };
}
