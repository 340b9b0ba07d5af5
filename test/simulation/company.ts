import type { GateAnswer } from '../../lib/core/gate.js';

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
export const REPEATABLE = ['sync', 'peek', 'lookup'];

/** `undefined` where the gate throws. */
export function ruleFor(amount: number): GateAnswer | undefined {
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

export function membersOf(group: string): string[] {
  return GROUPS[group] ?? [REQUESTER];
}
