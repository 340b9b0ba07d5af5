import type { CallFinished, JournalEvent } from '../../core/journal/events.js';

/** What came of a tool's wish to hand over. It waits for the other calls of its turn, and the last call's wish wins. */
export type TransferOutcome = 'waiting' | 'done' | 'overridden' | 'dropped';

/** The outcome of each transfer that was asked for, by the `seq` of the result that asked. */
export function transferOutcomes(events: readonly JournalEvent[]): Map<number, TransferOutcome> {
  const outcomes = new Map<number, TransferOutcome>();
  let turn: readonly string[] = [];
  const results = new Map<string, CallFinished & { readonly seq: number }>();
  for (const event of events) {
    if (event.type === 'run_started' || event.type === 'model_replied') {
      turn = event.type === 'model_replied' ? event.calls.map(({ id }) => id) : [];
      results.clear();
    } else if (event.type === 'call_finished') {
      results.set(event.call, event);
      if (event.transfer_to) outcomes.set(event.seq, 'waiting');
      if (!turn.every((id) => results.has(id))) continue;
      const asked = turn.flatMap((id) => results.get(id) ?? []).filter((result) => result.transfer_to);
      for (const result of asked) outcomes.set(result.seq, result === asked.at(-1) ? 'done' : 'overridden');
    } else if (event.type === 'run_finished') {
      for (const { seq } of results.values()) if (outcomes.get(seq) === 'waiting') outcomes.set(seq, 'dropped');
    }
  }
  return outcomes;
}
