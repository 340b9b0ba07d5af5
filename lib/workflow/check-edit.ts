import { parseArgs } from '../core/args.js';
import { messageOf } from '../core/errors.js';
import type { AskedCall, StoredArgs } from '../core/events.js';
import { sameJson } from '../core/json.js';
import { LIMITS } from '../core/limits.js';
import type { ApprovalRequest, Ticket } from '../core/request.js';
import { callById, openRequestOf } from '../core/run.js';
import { openRunOf } from '../core/session.js';
import { termsOf } from '../core/terms.js';
import { previewOf, rule } from './calls/gating.js';
import { candidateFor, isUncertain, lookUp, REPEAT_WARNING } from './calls/plan.js';
import type { Scene } from './calls/scene.js';
import { within } from './calls/timeout.js';
import { positionOf } from './route.js';
import type { EditAnswer, EditQuery, ToolServices } from './services.js';

const CLOSED: EditAnswer = { kind: 'invalid', reason: 'The call is no longer open; read the request again' };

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
  let parsed: StoredArgs;
  try {
    parsed = await within(services.clock, LIMITS.hookSeconds, () => parseArgs(found.tool, input));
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
  const { preview, preview_format } = await previewOf(scene, candidate, previewChars);
  const edited: AskedCall = {
    ...old,
    ...terms,
    ...candidate.args,
    input: sameJson(input, parsed.args) ? undefined : input,
    preview,
    preview_format,
    warning: isUncertain(scene, call.name, input, parsed.args) ? REPEAT_WARNING : undefined,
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
