import { awaitsConfirmation } from '../../../core/approval/call-wording.js';
import { messageOf } from '../../../core/base/errors.js';
import { type JsonObject, sameJson } from '../../../core/base/json.js';
import { checkLimit, LIMITS } from '../../../core/base/limits.js';
import type { CallView, RequestView } from '../../../core/wire/types.js';
import { decisionsOf } from '../../page/ballot.js';
import { type FormState, reasonFor, reopened } from '../../page/forms.js';
import { get, post, send } from './api.js';
import type { Desk } from './desk.js';

export async function ask(desk: Desk, prompt: string): Promise<void> {
  await post(desk.user, '/agent/run', { prompt, session_id: desk.sessionId });
  desk.keep();
}

export async function upload(desk: Desk, file: File): Promise<void> {
  checkLimit(file.name, file.size, LIMITS.artifactBytes, 'bytes', 'split or compress the file');
  const path = `${desk.path}/artifacts?${new URLSearchParams({ name: file.name })}`;
  await send(desk.user, path, { method: 'PUT', body: file });
  desk.keep();
}

export function cancel(desk: Desk): Promise<void> {
  return post(desk.user, `/agent/runs/${desk.runId}/cancel`);
}

function callOf(desk: Desk, requestId: string, id: string): CallView {
  const call = [...desk.requests.values(), ...desk.inbox.values()]
    .filter((request) => request.request_id === requestId)
    .flatMap((request) => request.tools)
    .find((each) => each.id === id);
  if (call) return call;
  throw new Error('Someone else has edited the call; read it again');
}

function startOfEdit(call: CallView): JsonObject {
  return call.input ?? call.args;
}

/** Acts on a card's form, and gives what the card shows next. */
async function submit(desk: Desk, requestId: string, form: URLSearchParams): Promise<FormState> {
  if (form.get('decision') === 'revise') return reopened(form);
  const decisions = decisionsOf(form, [], (id) => startOfEdit(callOf(desk, requestId, id)));
  const edit = decisions.find(({ args }) => args);
  if (edit?.args && form.get('decision') === 'edit') {
    const call = callOf(desk, requestId, edit.id);
    if (sameJson(edit.args, startOfEdit(call)))
      throw new Error('Nothing is changed; change a value, or discard the edit');
    return { review: { call: { ...call, args: edit.args }, typed: form } };
  }
  await post(desk.user, `/agent/approve/${requestId}`, decisions);
  if (!edit) return {};
  const { tools } = await get<RequestView>(desk.user, `/agent/approvals/${requestId}`);
  const stored = tools.find((call) => awaitsConfirmation(call, desk.user) && sameJson(startOfEdit(call), edit.args));
  return stored ? reasonFor(stored, form) : {};
}

/** A refusal is shown by the card, whose fields stay as typed. */
export async function decide(desk: Desk, requestId: string, form: URLSearchParams): Promise<void> {
  try {
    desk.forms.set(requestId, await submit(desk, requestId, form));
  } catch (error) {
    desk.forms.set(requestId, { ...reopened(form), problem: messageOf(error) });
  }
}
