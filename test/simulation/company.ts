import type { Facts } from '../../lib/core/agent/facts.js';
import type { GateAnswer, GateOptions } from '../../lib/core/agent/gate.js';

/* The people and the rules of the simulated deployment. The agent is built from these, and judged by them. */

export const REQUESTER = 'clerk@example.com';
export const OUTSIDER = 'visitor@example.com';

/** The requester is in finance, so that excluding them matters. */
export const GROUPS: Record<string, string[]> = {
  finance: ['cfo@example.com', 'controller@example.com', REQUESTER],
  security: ['ciso@example.com'],
};

export const TIMEOUT_SECONDS = 7_200;
export const UNGATED = ['note', 'lookup', 'transfer_to_agent'];
export const READ_ONLY = ['peek', 'lookup'];
export const REPEATABLE = ['sync', ...READ_ONLY];
export const PRICES = [2, 3, 5, 7, 11];

/** The gate of `draw` denies a call that would take the session's total past this. */
const MOST_DRAWN = 120;

/** What can change while a call waits for people. */
export interface Market {
  readonly price: number;
  /** A restless feed moves the price each time that facts read it, and facts throw while the feed is down. */
  readonly feed: 'steady' | 'restless' | 'down';
  readonly policy: 'usual' | 'deny all' | 'ask security' | 'ask two' | 'ask nobody' | 'throw';
}

/** All that a gate or facts can depend on. `drawn` is the total of `draw`, which is kept in the session's state. */
export interface Conditions extends Market {
  readonly drawn: number;
}

/** `undefined` where the gate throws. */
export function usualRule(amount: number): GateAnswer | undefined {
  if (amount < 10) return false;
  if (amount < 30) return { approve: 'Small change' };
  if (amount < 60) return { approvers: 'finance', allowEdit: true, allowRemember: true };
  if (amount < 80) {
    return { approvers: 'finance', quorum: 2, excludeRequester: true, allowEdit: true, remindAfterSeconds: 3_000 };
  }
  if (amount < 85) {
    const escalate = { afterSeconds: 1_500, to: 'finance' };
    return { approvers: 'security', allowEdit: true, allowRemember: true, timeoutSeconds: 3_600, escalate };
  }
  if (amount < 90) return { approvers: 'owner' };
  return amount < 99 ? { deny: 'Over the limit' } : undefined;
}

/** What the gate of a tool answers, or `undefined` where it throws. */
export function ruleFor(tool: string, amount: number, { policy, drawn }: Conditions): GateAnswer | undefined {
  if (policy === 'throw') return undefined;
  if (policy === 'deny all' || (tool === 'draw' && drawn + amount > MOST_DRAWN)) return { deny: 'Not now' };
  if (policy === 'ask security') return { approvers: 'security', allowEdit: true } satisfies GateOptions;
  if (policy === 'ask two') return { approvers: 'finance', quorum: 2, allowEdit: true };
  return policy === 'ask nobody' ? false : usualRule(amount);
}

/** The facts of `buy` rest on the market and on the amount. Those of `draw` rest on the calls before it. */
export function factsFor(tool: string, amount: number, { price, drawn }: Conditions): Facts | undefined {
  if (tool === 'buy') return { Price: price, 'Bulk order': amount > 30 };
  return tool === 'draw' ? { 'Drawn so far': drawn } : undefined;
}

/** Where a deployment has a default group, that is finance. */
export function membersOf(group: string): string[] {
  return GROUPS[group === 'default' ? 'finance' : group] ?? [REQUESTER];
}
