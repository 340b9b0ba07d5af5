import { CountersignError, describe } from '../../core/base/errors.js';
import { type Position, parseId } from '../../core/base/ids.js';
import { dueAt, type RequestState } from '../../core/journal/request.js';
import { openCalls, openRequestOf, type RunState } from '../../core/journal/run.js';
import type { NextStep } from '../ports.js';
import type { BaseServices } from '../services.js';

/** The position that a payload's id names. */
export function positionOf(kind: 'run' | 'req', id: string): Position {
  const position = parseId(kind, id);
  if (position) return position;
  throw new CountersignError('invalid_payload', `The payload names ${describe(id)}, which is no ${kind} id`);
}

export function goTo({ runId, hops }: NextStep, next: 'model' | 'tools' | 'done'): NextStep {
  return { runId, hops: hops + 1, next };
}

function secondsUntil(time: number, now: number): number {
  return Math.max(1, Math.ceil((time - now) / 1000));
}

export function sleepUntil(
  { runId, hops }: NextStep,
  next: 'sleep' | 'sleep-then-fail',
  time: number,
  now: number,
): NextStep {
  return { runId, hops: hops + 2, next, seconds: secondsUntil(time, now) };
}

/** The wait step passes its payload on unchanged, so its hop is counted here. */
export function waitFor({ runId, hops }: NextStep, request: RequestState, now: number): NextStep {
  const due = dueAt(request);
  if (now >= due) return { runId, hops: hops + 1, next: 'expire', requestId: request.id };
  return { runId, hops: hops + 2, next: 'wait', requestId: request.id, seconds: secondsUntil(due, now), dueAt: due };
}

/** What a run needs next. It must be folded from its start; a run that is gone needs nothing. */
export function nextStepOf(current: NextStep, run: RunState | undefined, now: number): NextStep {
  if (!run || run.end) return goTo(current, 'done');
  const request = openRequestOf(run);
  if (request) return waitFor(current, request, now);
  return goTo(current, needsModel(run) ? 'model' : 'tools');
}

export function needsModel(run: RunState): boolean {
  return !run.end && !run.gate && !run.final && openCalls(run).length === 0;
}

/** When the last lease on an open call ends, if any process may still be running one. */
export function leaseEnd({ clock, exclusive }: BaseServices, run: RunState): number | undefined {
  const ends = openCalls(run).flatMap(({ started }) => (started ? [Date.parse(started.lease_until)] : []));
  const last = Math.max(...ends);
  return !exclusive && last > clock.now() ? last : undefined;
}
