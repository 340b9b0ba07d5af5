import type { RunStarted } from '../../core/events.js';
import { callIdOf } from '../../core/ids.js';
import { decidersOf, refusalOf } from '../../core/request.js';
import { endRun } from '../../core/results.js';
import { obstacleFor, termsOf } from '../../core/terms.js';
import { DEFAULT_APPROVAL_TIMEOUT_SECONDS } from '../../core/tree.js';
import type { GateOutput } from '../../core/wire.js';
import { openRequest } from '../calls/ask.js';
import type { Scene } from '../calls/scene.js';
import { ownRun } from './open-session.js';

async function finish({ cursor, run }: Scene, output: GateOutput): Promise<void> {
  await cursor.commit(() => ownRun(cursor, run) && endRun(run, { status: 'complete', output }));
}

/** A run with no model: opens its one request, and once that is settled ends with the decision as its output. */
export async function advanceGate(
  scene: Scene,
  { name, args, options }: NonNullable<RunStarted['gate']>,
): Promise<void> {
  const { services, cursor, run } = scene;
  const ticket = run.requests[0]?.tickets[0];
  if (ticket) {
    const approved = ticket.status === 'approved';
    const reason = approved ? ticket.votes.findLast((vote) => vote.reason)?.reason : refusalOf(ticket);
    return finish(scene, { approved, args: ticket.asked.args, reason, decided_by: decidersOf(ticket) });
  }
  const obstacle = obstacleFor(services.directory, options, run.requester);
  if (obstacle) return finish(scene, { approved: false, args, reason: `The gate ${obstacle}`, decided_by: [] });
  const now = services.clock.now();
  const deadline = now + (options.timeoutSeconds ?? DEFAULT_APPROVAL_TIMEOUT_SECONDS) * 1000;
  const call = {
    id: callIdOf(run.seq, 0),
    name,
    args,
    ...termsOf(services.directory, options, run.requester, now, deadline),
  };
  return openRequest(scene, [call], () => ownRun(cursor, run) !== undefined && run.requests.length === 0);
}
