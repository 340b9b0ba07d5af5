import { specOf } from '../../core/agent/tool-spec.js';
import { type AgentNode, gateOf } from '../../core/agent/tree.js';
import { messageOf } from '../../core/base/errors.js';
import { sameJson } from '../../core/base/json.js';
import { clip, LIMITS } from '../../core/base/limits.js';
import type { Draft } from '../../core/journal/events.js';
import { endRun } from '../../core/journal/results.js';
import { type Call, openCalls, openRequestOf } from '../../core/journal/run.js';
import { askAgain, askPeople } from '../calls/ask.js';
import { watchCall } from '../calls/claim.js';
import { type Claimable, executeCalls, finishCall, timeoutOf } from '../calls/execute.js';
import { advanceGate } from '../calls/gate-run.js';
import { findCallTool, planCall } from '../calls/plan.js';
import type { StepContext } from '../calls/scene.js';
import { agentInCharge, loadToolsets, needsListing } from '../calls/toolsets.js';
import { runUserCode } from '../calls/user-code.js';
import type { NextStep } from '../ports.js';
import type { Invocation, ToolServices } from '../services.js';
import { failIfEndless } from './fail.js';
import { leaseEnd, nextStepOf, sleepUntil } from './next-step.js';
import { ifStillOpen, openSession } from './open-session.js';

/** Kept back from a tool, so that its result can still be written. */
const WRITE_MARGIN_MS = 5_000;
const MOST_CONCURRENT_CALLS = 16;

async function listToolsets({ services, journal, run }: StepContext, node: AgentNode): Promise<void> {
  let event: Draft;
  try {
    const tools = (await runUserCode(services, 3 * LIMITS.hookSeconds, () => loadToolsets(node))).map(specOf);
    const unchanged = sameJson(tools, journal.state.toolsets.get(node.name));
    event = { type: 'tools_listed', run: run.seq, agent: node.name, tools: unchanged ? undefined : tools };
  } catch (error) {
    const message = clip(`Loading the tools of agent "${node.name}" failed: ${messageOf(error)}`, LIMITS.reasonChars);
    event = endRun(run, { status: 'failed', error: { code: 'tools_unavailable', message } });
  }
  await journal.commit((session) => (ifStillOpen(journal, run) && needsListing(session, node) ? event : undefined));
}

/** Whether a call may start beside the read-only ones before it, without seeing what they do or return. */
async function canJoin(step: StepContext, call: Call, group: readonly Claimable[]): Promise<boolean> {
  const found = await findCallTool(step, call);
  if (typeof found === 'string' || !found.tool.readOnly || call.started) return false;
  // A gate function and facts are asked again before the call, and must then see what the calls before it did.
  if (call.approval) return !call.approval.asked.facts && typeof gateOf(found.node, found.tool) !== 'function';
  return gateOf(found.node, found.tool) === false && group.every(({ plan }) => !plan.clearance);
}

async function withNeighbours(
  step: StepContext,
  first: Claimable,
  fits: (claimable: Claimable) => boolean,
): Promise<Claimable[]> {
  const group = [first];
  if (!first.plan.parsedCall.tool.readOnly) return group;
  const open = openCalls(step.run);
  for (const call of open.slice(open.indexOf(first.plan.parsedCall.call) + 1, MOST_CONCURRENT_CALLS)) {
    const isUnchanged = watchCall(step, call);
    const plan = (await canJoin(step, call, group)) ? await planCall(step, call) : undefined;
    if (plan?.kind !== 'run' || !fits({ plan, isUnchanged })) break;
    group.push({ plan, isUnchanged });
  }
  return group;
}

/** Takes the first open call one step on. False if it needs more time than this invocation has left. */
async function advanceCall(step: StepContext, call: Call, deadline: number, isFresh: boolean): Promise<boolean> {
  const { clock } = step.services;
  const isUnchanged = watchCall(step, call);
  const plan = await planCall(step, call);
  const fits = ({ plan: { parsedCall } }: Claimable): boolean =>
    clock.now() + timeoutOf(parsedCall.tool) * 1000 + WRITE_MARGIN_MS <= deadline;
  if (plan.kind === 'settle') {
    await finishCall(step, call, plan.result, isUnchanged);
  } else if (plan.kind === 'ask') {
    await askPeople(step, plan, isUnchanged);
  } else if (plan.kind === 'ask-again') {
    await askAgain(step, plan, isUnchanged);
  } else if (fits({ plan, isUnchanged })) {
    await executeCalls(step, await withNeighbours(step, { plan, isUnchanged }, fits), deadline);
  } else if (isFresh && !call.started) {
    const reason =
      `${call.name} did not run: its timeout of ${timeoutOf(plan.parsedCall.tool)} s does not fit the time that ` +
      "the tools' function has; raise the function's timeout or lower timeoutSeconds";
    await finishCall(step, call, { status: 'error', reason }, isUnchanged);
  } else {
    return false;
  }
  return true;
}

/** Works through the reply's calls until the model, a person or a fresh invocation is needed. */
export async function toolsStep(
  services: ToolServices,
  current: NextStep,
  { deadline }: Invocation,
): Promise<NextStep> {
  const failed = await failIfEndless(services, current);
  if (failed) return failed;
  const { clock } = services;
  const { journal, run } = await openSession(services, current);
  if (!run) return nextStepOf(current, run, clock.now());
  const step = { services, journal, run };
  // Loading a tool, its schema, its gate and its preview may each take their time.
  const hasTime = (): boolean => clock.now() + 4 * LIMITS.hookSeconds * 1000 < deadline;
  for (
    let isFresh = true;
    ifStillOpen(journal, run) && !openRequestOf(run) && (isFresh || hasTime());
    isFresh = false
  ) {
    const leased = leaseEnd(services, run);
    if (leased) return sleepUntil(current, 'sleep', leased, clock.now());
    const [call] = openCalls(run);
    const { gate, final } = run;
    if (call) {
      if (!(await advanceCall(step, call, deadline, isFresh))) break;
    } else if (gate) {
      await advanceGate(step, gate);
    } else if (final) {
      await journal.commit(() => ifStillOpen(journal, run) && endRun(run, { status: 'complete', ...final }));
    } else {
      const node = agentInCharge(services.tree, run);
      if (!node || !needsListing(journal.state, node)) break;
      await listToolsets(step, node);
    }
  }
  return nextStepOf(current, ifStillOpen(journal, run), clock.now());
}
