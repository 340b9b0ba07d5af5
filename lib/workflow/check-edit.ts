import { parseArgs } from '../core/args.js';
import { findUnknownKey } from '../core/edits.js';
import { describe, messageOf } from '../core/errors.js';
import type { AskedCall, StoredArgs } from '../core/events.js';
import { sameJson } from '../core/json.js';
import { LIMITS } from '../core/limits.js';
import type { ApprovalRequest, Ticket } from '../core/request.js';
import { callById, openRequestOf } from '../core/run.js';
import { openRunOf } from '../core/session.js';
import { termsOf } from '../core/terms.js';
import { specOf } from '../core/tool-spec.js';
import { previewOf, type Rehearsal, readFacts, unreadableFacts } from './calls/evidence.js';
import { rule } from './calls/gating.js';
import { candidateFor, lookUp, repeatWarning } from './calls/plan.js';
import type { Scene } from './calls/scene.js';
import { runUserCode } from './calls/user-code.js';
import { positionOf } from './route.js';
import type { EditAnswer, EditQuery, ToolServices } from './services.js';

const CLOSED: EditAnswer = { kind: 'invalid', reason: 'The call is no longer open; read the request again' };

/** The state and files as if the calls before `ticket` had run, leaving out those that will not. */
async function rehearseUpTo(scene: Scene, request: ApprovalRequest, ticket: Ticket): Promise<Rehearsal | undefined> {
  let rehearsal: Rehearsal | undefined;
  for (const { original, asked, status } of request.tickets.slice(0, request.tickets.indexOf(ticket))) {
    const call = callById(scene.run, original.id);
    if (!call || !asked.facts || (status !== 'pending' && status !== 'approved')) continue;
    const found = await lookUp(scene, call);
    if (typeof found === 'string') continue;
    rehearsal = (await readFacts(scene, candidateFor(scene, call, found, asked), rehearsal))?.rehearsal ?? rehearsal;
  }
  return rehearsal;
}

async function checkToolEdit(
  scene: Scene,
  request: ApprovalRequest,
  ticket: Ticket,
  input: EditQuery['input'],
): Promise<EditAnswer> {
  const { services, run } = scene;
  const call = callById(run, ticket.original.id);
  if (!call) return CLOSED;
  const found = await lookUp(scene, call);
  if (typeof found === 'string') return { kind: 'invalid', reason: found };
  const unknown = findUnknownKey(input, specOf(found.tool).parameters, ticket.asked);
  if (unknown) {
    const expected = unknown.expected.length > 0 ? `one of ${unknown.expected.join(', ')}` : 'none there';
    return {
      kind: 'invalid',
      reason: `The edit has the key ${describe(unknown.path)}; expected ${expected}; correct or remove it`,
    };
  }
  let parsed: StoredArgs;
  try {
    parsed = await runUserCode(services, LIMITS.hookSeconds, () => parseArgs(found.tool, input));
  } catch (error) {
    return { kind: 'invalid', reason: messageOf(error) };
  }
  const candidate = candidateFor(scene, call, found, parsed);
  const ruling = await rule(scene, candidate);
  if (ruling.kind === 'deny') return { kind: 'denied', reason: ruling.reason };
  const old = ticket.asked;
  // Where the gate asks nobody about the new arguments, the editor's own vote settles the call.
  let terms: Partial<AskedCall> = { quorum: 1 };
  if (ruling.kind === 'ask') {
    // An edit never buys more time, and reminders and escalation still count from the request.
    const timeout = ruling.options.timeoutSeconds ?? found.node.approvalTimeoutSeconds;
    const deadline = Math.min(Date.parse(old.expires_at), services.clock.now() + timeout * 1000);
    terms = termsOf(services.directory, ruling.options, run.requester, Date.parse(request.event.at), deadline);
  }
  const previewChars = Math.floor(LIMITS.requestPreviewChars / request.tickets.length);
  const before = await rehearseUpTo(scene, request, ticket);
  const [read, { preview, preview_format }] = await Promise.all([
    readFacts(scene, candidate, before),
    previewOf(scene, candidate, previewChars, before),
  ]);
  if (!read) return { kind: 'invalid', reason: unreadableFacts(candidate) };
  const edited: AskedCall = {
    ...old,
    ...terms,
    ...candidate.args,
    input: sameJson(input, parsed.args) ? undefined : input,
    preview,
    preview_format,
    facts: read.facts,
    warning: repeatWarning(scene, candidate, input),
  };
  return { kind: 'accepted', call: edited };
}

/** Parses and gates edited arguments, and stores nothing. It runs user code, so the API asks the tools' function. */
export async function checkEdit(services: ToolServices, { requestId, callId, input }: EditQuery): Promise<EditAnswer> {
  const cursor = await services.ledger.session(positionOf('req', requestId).sessionId);
  const run = openRunOf(cursor.state);
  const request = run && openRequestOf(run);
  const ticket = request?.id === requestId && request.tickets.find(({ asked }) => asked.id === callId);
  if (!run || !request || !ticket) return CLOSED;
  if (run.gate) return { kind: 'accepted', call: { ...ticket.asked, args: input } };
  return checkToolEdit({ services, cursor, run }, request, ticket, input);
}
