import { DEFAULT_APPROVAL_TIMEOUT_SECONDS } from '../../core/agent/tree.js';
import { termsOf, whyUnapprovableFor } from '../../core/approval/terms.js';
import { callIdOf } from '../../core/base/ids.js';
import type { GateRequest } from '../../core/journal/events.js';
import { decidersOf, denialReason } from '../../core/journal/request.js';
import { endRun } from '../../core/journal/results.js';
import type { GateOutput } from '../../core/wire/types.js';
import { openRequest } from './ask.js';
import { isRunOpen, type StepContext } from './step-context.js';

async function finishGateRun(step: StepContext, output: GateOutput): Promise<void> {
  await step.journal.commit(() => (isRunOpen(step) ? endRun(step.run, { status: 'complete', output }) : undefined));
}

/** Moves a gate run on: opens its one request, and once that is settled ends with the decision as its output. */
export async function advanceGate(step: StepContext, { name, args, options }: GateRequest): Promise<void> {
  const { services, run } = step;
  const approval = run.requests[0]?.approvals[0];
  if (approval) {
    const approved = approval.status === 'approved';
    const reason = approved ? approval.votes.findLast((vote) => vote.reason)?.reason : denialReason(approval);
    return finishGateRun(step, { approved, args: approval.asked.args, reason, decided_by: decidersOf(approval) });
  }
  const problem = whyUnapprovableFor(services.directory, options, run.requester);
  if (problem) return finishGateRun(step, { approved: false, args, reason: `The gate ${problem}`, decided_by: [] });
  const now = services.clock.now();
  const deadline = now + (options.timeoutSeconds ?? DEFAULT_APPROVAL_TIMEOUT_SECONDS) * 1000;
  const call = {
    id: callIdOf(run.seq, 0),
    name,
    args,
    ...termsOf(services.directory, options, run.requester, now, deadline),
  };
  return openRequest(step, [call], () => isRunOpen(step) && run.requests.length === 0);
}
