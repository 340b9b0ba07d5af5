import { messageOf } from '../../core/errors.js';
import type { Draft } from '../../core/events.js';
import { sameJson } from '../../core/json.js';
import { clip, LIMITS } from '../../core/limits.js';
import { endRun } from '../../core/results.js';
import { type Call, openCalls, openRequestOf } from '../../core/run.js';
import { specOf } from '../../core/tool-spec.js';
import { type AgentNode, gateOf } from '../../core/tree.js';
import { askAgain, askPeople } from '../calls/ask.js';
import { watchCall } from '../calls/claim.js';
import { type Claimable, executeCalls, finishCall, timeoutOf } from '../calls/execute.js';
import { lookUp, planCall } from '../calls/plan.js';
import type { Scene } from '../calls/scene.js';
import { agentInCharge, loadToolsets, needsListing } from '../calls/toolbox.js';
import { runUserCode } from '../calls/user-code.js';
import type { Payload } from '../ports.js';
import { leaseEnd, route, sleepUntil } from '../route.js';
import type { Invocation, ToolServices } from '../services.js';
import { failIfEndless } from './fail.js';
import { advanceGate } from './gate.js';
import { openSession, ownRun } from './open-session.js';

/** Kept back from a tool, so that its result can still be written. */
const WRITE_MARGIN_MS = 5_000;
const MOST_CONCURRENT_CALLS = 16;

async function listToolsets({ services, cursor, run }: Scene, node: AgentNode): Promise<void> {
  let event: Draft;
  try {
    const tools = (await runUserCode(services, 3 * LIMITS.hookSeconds, () => loadToolsets(node))).map(specOf);
    const unchanged = sameJson(tools, cursor.state.toolsets.get(node.name));
    event = { type: 'tools_listed', run: run.seq, agent: node.name, tools: unchanged ? undefined : tools };
  } catch (error) {
    const message = clip(`Loading the tools of agent "${node.name}" failed: ${messageOf(error)}`, LIMITS.reasonChars);
    event = endRun(run, { status: 'failed', error: { code: 'tools_unavailable', message } });
  }
  await cursor.commit((session) => (ownRun(cursor, run) && needsListing(session, node) ? event : undefined));
}

/** Whether a call may start beside the read-only ones before it, without seeing what they do or return. */
async function canJoin(scene: Scene, call: Call, group: readonly Claimable[]): Promise<boolean> {
  const found = await lookUp(scene, call);
  if (typeof found === 'string' || !found.tool.readOnly || call.started) return false;
  // A gate function and facts are asked again before the call, and must then see what the calls before it did.
  if (call.ticket) return !call.ticket.asked.facts && typeof gateOf(found.node, found.tool) !== 'function';
  return gateOf(found.node, found.tool) === false && group.every(({ plan }) => !plan.clearance);
}

async function withNeighbours(
  scene: Scene,
  first: Claimable,
  fits: (claimable: Claimable) => boolean,
): Promise<Claimable[]> {
  const group = [first];
  if (!first.plan.candidate.tool.readOnly) return group;
  const open = openCalls(scene.run);
  for (const call of open.slice(open.indexOf(first.plan.candidate.call) + 1, MOST_CONCURRENT_CALLS)) {
    const stands = watchCall(scene, call);
    const plan = (await canJoin(scene, call, group)) ? await planCall(scene, call) : undefined;
    if (plan?.kind !== 'run' || !fits({ plan, stands })) break;
    group.push({ plan, stands });
  }
  return group;
}

/** Takes the first open call one step on. False if it needs more time than this invocation has left. */
async function advanceCall(scene: Scene, call: Call, deadline: number, isFresh: boolean): Promise<boolean> {
  const { clock } = scene.services;
  const stands = watchCall(scene, call);
  const plan = await planCall(scene, call);
  const fits = ({ plan: { candidate } }: Claimable): boolean =>
    clock.now() + timeoutOf(candidate.tool) * 1000 + WRITE_MARGIN_MS <= deadline;
  if (plan.kind === 'settle') {
    await finishCall(scene, call, plan.result, stands);
  } else if (plan.kind === 'ask') {
    await askPeople(scene, plan, stands);
  } else if (plan.kind === 'ask-again') {
    await askAgain(scene, plan, stands);
  } else if (fits({ plan, stands })) {
    await executeCalls(scene, await withNeighbours(scene, { plan, stands }, fits), deadline);
  } else if (isFresh && !call.started) {
    const reason =
      `${call.name} did not run: its timeout of ${timeoutOf(plan.candidate.tool)} s does not fit the time that ` +
      "the tools' function has; raise the function's timeout or lower timeoutSeconds";
    await finishCall(scene, call, { status: 'error', reason }, stands);
  } else {
    return false;
  }
  return true;
}

/** Works through the reply's calls until the model, a person or a fresh invocation is needed. */
export async function toolsStep(services: ToolServices, payload: Payload, { deadline }: Invocation): Promise<Payload> {
  const failed = await failIfEndless(services, payload);
  if (failed) return failed;
  const { clock } = services;
  const { cursor, run } = await openSession(services, payload);
  if (!run) return route(payload, run, clock.now());
  const scene = { services, cursor, run };
  // Loading a tool, its schema, its gate and its preview may each take their time.
  const hasTime = (): boolean => clock.now() + 4 * LIMITS.hookSeconds * 1000 < deadline;
  for (let isFresh = true; ownRun(cursor, run) && !openRequestOf(run) && (isFresh || hasTime()); isFresh = false) {
    const leased = leaseEnd(services, run);
    if (leased) return sleepUntil(payload, 'sleep', leased, clock.now());
    const [call] = openCalls(run);
    const { gate, final } = run;
    if (call) {
      if (!(await advanceCall(scene, call, deadline, isFresh))) break;
    } else if (gate) {
      await advanceGate(scene, gate);
    } else if (final) {
      await cursor.commit(() => ownRun(cursor, run) && endRun(run, { status: 'complete', ...final }));
    } else {
      const node = agentInCharge(services.tree, run);
      if (!node || !needsListing(cursor.state, node)) break;
      await listToolsets(scene, node);
    }
  }
  return route(payload, ownRun(cursor, run), clock.now());
}
