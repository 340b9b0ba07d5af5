import type { BudgetEntry } from '../../../lib/core/journal/budget-total.js';
import type { CallResult, ModelReplied, Reservation, RunStarted, Stored } from '../../../lib/core/journal/events.js';
import type { Task } from '../kernel.js';
import type { ToolName } from './company.js';
import type { Args, BudgetWorld, Effect } from './world.js';

/* Sorts what happened by call. It takes only types from the product. Every `time` is the true time. */

export interface Call {
  readonly ref: string;
  readonly sessionId: string;
  readonly runId: string;
  readonly id: string;
  readonly tool: ToolName;
  /** As the model wrote them, or as they were last edited. */
  args: Args;
  readonly proposedAt: string;
  readonly proposedTime: number;
  readonly effects: Effect[];
  /** `time` is when the process decided to claim, which its write can follow by any stall. */
  readonly claims: { task: Task; time: number; reservations: readonly Reservation[] }[];
  /** Each reservation that the call meant to make, with the entries that its budget's journal has about it. */
  readonly reservations: (Reservation & { writes: { entry: BudgetEntry; time: number }[] })[];
  result?: CallResult & { time: number };
  /** When the journal learned that the tool had succeeded after the call was closed. */
  lateSuccessTime?: number;
  /** That someone found it to have had no effect. */
  dismissal?: { by: string; time: number; inLog?: boolean };
}

function proposedIn(event: Stored<ModelReplied | RunStarted>): { id: string; name: string; args: Args }[] {
  if (event.type === 'model_replied') return event.calls.map((call) => ({ ...call, args: JSON.parse(call.arguments) }));
  const own = event.call ?? event.gate;
  return own ? [{ id: `call_${event.seq}_0`, name: own.name, args: own.args as Args }] : [];
}

export function callsIn({ store, effects, logWrites }: BudgetWorld): Call[] {
  const calls: Call[] = [];
  for (const { sessionId, event, time, task } of store.written) {
    const find = (id: string) => calls.find((call) => call.sessionId === sessionId && call.id === id)!;
    const runId = `run_${'run' in event ? event.run : event.seq}_${sessionId}`;
    if (event.type === 'model_replied' || event.type === 'run_started') {
      for (const { id, name, args } of proposedIn(event)) {
        const { ref } = args;
        const own = effects.filter((effect) => effect.runId === runId && effect.args.ref === ref);
        const proposal = { tool: name as ToolName, args, proposedAt: event.at, proposedTime: time };
        calls.push({ ref, sessionId, runId, id, ...proposal, effects: own, claims: [], reservations: [] });
      }
    } else if (event.type === 'approval_decided') {
      for (const { edit } of event.votes) {
        if (edit) calls.find((call) => call.runId === runId && call.ref === edit.args.ref)!.args = edit.args as Args;
      }
    } else if (event.type === 'call_reserving') {
      for (const reservation of event.reservations) {
        const writes = store.budgetWrites.filter(({ entry }) => entry.reservation === reservation.id);
        find(event.call).reservations.push({ ...reservation, writes });
      }
    } else if (event.type === 'call_started') {
      const decidedAt = Date.parse(event.at) - task.process.skew;
      find(event.call).claims.push({ task, time: decidedAt, reservations: event.reservations ?? [] });
    } else if (event.type === 'call_finished') {
      find(event.call).result = { ...event, time };
    } else if (event.type === 'run_finished') {
      for (const closed of event.closed ?? []) find(closed.call).result = { ...closed, time };
    } else if (event.type === 'late_result' && event.status === 'ok') {
      find(event.call).lateSuccessTime ??= time;
    } else if (event.type === 'outcome_resolved' && !event.took_effect) {
      find(event.call).dismissal ??= { by: event.by, time };
    }
  }
  for (const { entry, time } of logWrites) {
    const { resolution, args } = entry.row;
    if (resolution?.took_effect !== false) continue;
    calls.find(({ ref }) => ref === args.ref)!.dismissal ??= { by: resolution.by, time, inLog: true };
  }
  return calls;
}
