import type { JournalEvent } from '../../../lib/core/journal/events.js';
import { type Call, callsIn } from '../budgets/history.js';
import type { Approval, Entry } from '../budgets/world.js';
import type { Task } from '../kernel.js';
import type { Proposal } from './scenario.js';
import type { OutsideWorld } from './world.js';

/* Sorts what happened by run. It takes only types from the product. Every `time` is the true time. */

type Type = JournalEvent['type'];

export interface Written<T extends Type = Type> {
  readonly event: Extract<JournalEvent, { type: T }>;
  readonly time: number;
  readonly task: Task;
}

/** A run, with its one call. */
export interface Run extends Call, Pick<Proposal, 'way'> {
  readonly proposal: Proposal;
  readonly kind: 'call' | 'claimable' | 'unclaimable';
  readonly isOutside: boolean;
  readonly entries: Entry[];
  readonly approvals: Approval[];
  /** The earlier runs of the same proposal, oldest first, leaving out those whose session has been deleted since. */
  readonly earlier: Run[];
  /** When its session was deleted. */
  readonly deletedTime: number;
  events<T extends Type>(...types: T[]): Written<T>[];
  /** When a caller first sent this about it. */
  sentTime(what: string): number;
}

export const NEVER = Number.POSITIVE_INFINITY;

export function runsIn(world: OutsideWorld): Run[] {
  const runs: Run[] = [];
  for (const call of callsIn(world)) {
    const proposal = world.scenario.proposals[Number(call.ref)]!;
    const { way, outsideAgent } = proposal;
    const kind = way.endsWith('call') ? 'call' : way === 'requestApproval' ? 'unclaimable' : 'claimable';
    const seq = Number(call.runId.split('_')[1]);
    const later = world.store.written.filter(({ sessionId, event }) => sessionId === call.sessionId && event.seq > seq);
    const own = later.filter(({ event }) => 'run' in event && event.run === seq);
    const isOwn = ({ runId }: { runId: string }) => runId === call.runId;
    runs.push({
      ...call,
      proposal,
      way,
      kind,
      isOutside: kind === 'call' || (kind === 'claimable' && outsideAgent),
      entries: world.entries.filter(isOwn),
      approvals: world.approvals.filter(isOwn),
      earlier: runs.filter(
        ({ ref, deletedTime }) => way !== 'early claim' && ref === call.ref && deletedTime > call.proposedTime,
      ),
      deletedTime: later.find(({ event }) => event.type === 'session_deleted')?.time ?? NEVER,
      events: (...types) => own.filter(({ event }) => (types as Type[]).includes(event.type)) as never,
      sentTime: (what) => world.sent.find((sent) => isOwn(sent) && sent.what === what)?.time ?? NEVER,
    });
  }
  return runs;
}
