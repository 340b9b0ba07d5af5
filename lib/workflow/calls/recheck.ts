import type { AskedAgain, AskedCall } from '../../core/events.js';
import type { Facts } from '../../core/facts.js';
import type { GateOptions } from '../../core/gate.js';
import { sameJson } from '../../core/json.js';
import { LIMITS } from '../../core/limits.js';
import { decidersOf, type Ticket } from '../../core/request.js';
import type { Call } from '../../core/run.js';
import { gateOf } from '../../core/tree.js';
import { readFacts, unreadableFacts } from './evidence.js';
import { askGate, askOrDeny, type Candidate } from './gating.js';
import type { Plan } from './plan.js';
import type { Scene } from './scene.js';

export interface AskAgainPlan {
  readonly kind: 'ask-again';
  readonly candidate: Candidate;
  readonly ticket: Ticket;
  readonly cause: AskedAgain['cause'];
  readonly facts?: Facts;
  /** The gate's new options, where they are stricter. Otherwise the call keeps its terms. */
  readonly options?: GateOptions;
}

function denied(reason: string): Plan {
  return { kind: 'settle', result: { status: 'denied', reason, denied_by: 'policy' } };
}

function isStricter({ services }: Scene, options: GateOptions, asked: AskedCall): boolean {
  return services.directory.deciders(options) !== asked.approvers || (options.quorum ?? 1) > asked.quorum;
}

function mayAskAgain(call: Call): boolean {
  return call.earlierTickets.length + 1 < LIMITS.askingsPerCall;
}

/**
 * Checks an approved call just before it starts, since the world may have moved during the pause. A gate function can
 * now only deny it or name stricter terms, and facts that differ from those shown send it back to people.
 */
export async function recheck(scene: Scene, candidate: Candidate, ticket: Ticket): Promise<Plan> {
  const { call, node, tool } = candidate;
  const { asked } = ticket;
  const answer = typeof gateOf(node, tool) === 'function' ? await askGate(scene, candidate) : undefined;
  if (answer?.kind === 'deny') return denied(answer.reason);
  const options = answer?.kind === 'ask' && isStricter(scene, answer.options, asked) ? answer.options : undefined;
  const stricter = options && askOrDeny(scene, candidate, options);
  if (stricter?.kind === 'deny') return denied(stricter.reason);

  // A request that was stored without facts showed none, so there is nothing to compare.
  const read = asked.facts || options ? await readFacts(scene, candidate) : {};
  if (!read) return { kind: 'settle', result: { status: 'error', reason: unreadableFacts(candidate) } };
  const moved = asked.facts !== undefined && !sameJson(asked.facts, read.facts);
  if (!moved && !options) {
    const clearance = { by: 'people', decided_by: decidersOf(ticket), request: ticket.request } as const;
    return { kind: 'run', candidate, clearance };
  }
  if (!mayAskAgain(call)) {
    return denied(
      `${tool.name} was approved ${LIMITS.askingsPerCall} times, and each time its facts or its gate changed before it could run`,
    );
  }
  return { kind: 'ask-again', candidate, ticket, cause: options ? 'gate' : 'facts', facts: read.facts, options };
}
