import { messageOf } from '../../../core/errors.js';
import type { JsonObject } from '../../../core/json.js';
import { checkLimit, LIMITS } from '../../../core/limits.js';
import { decisionsOf } from '../../page/ballot.js';
import { post, send } from './api.js';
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

/** Sends a card's form. A refusal is shown by the card, whose fields stay as typed. */
export async function decide(desk: Desk, requestId: string, form: URLSearchParams): Promise<void> {
  const calls = [...desk.requests.values(), ...desk.inbox.values()]
    .filter((request) => request.request_id === requestId)
    .flatMap((request) => request.tools);
  function startOf(id: string): JsonObject {
    const call = calls.find((each) => each.id === id);
    if (call) return call.input ?? call.args;
    throw new Error('Someone else has edited the call; read it again');
  }
  try {
    await post(desk.user, `/agent/approve/${requestId}`, decisionsOf(form, [], startOf));
    desk.forms.delete(requestId);
  } catch (error) {
    desk.forms.set(requestId, { ...desk.forms.get(requestId), problem: messageOf(error) });
  }
}
