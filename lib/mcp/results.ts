import type { Json, JsonObject } from '../core/base/json.js';
import type { CallOutput, Run } from '../core/wire/types.js';

/* What a model reads about its call, from /agent/mcp, the bridge and the proxy alike. No text here holds a link. */

export type ToolResult = { content: { type: 'text'; text: string }[]; isError?: boolean };

/** Who makes an approved call: the stack does at once, and the proxy only while a caller waits. */
export type Actor = 'stack' | 'proxy';

const JOINS = 'That joins this call: nobody is asked again, and it does not run twice.';

/** Also for a call that is merely waiting, since clients check every other result against the tool's output schema. */
export function failure(text: string): ToolResult {
  return { content: [{ type: 'text', text }], isError: true };
}

/** One line on a call that has no result, for progress and for tasks. */
export function statusLine(name: string, run: Run): string {
  return run.status === 'pending_approval' ? `${name} is waiting for approval` : `${name} is in progress`;
}

/** The answer to a call whose hold is over before it has a result. `paceMs` is given where people are not waited for. */
export function notFinished(name: string, run: Run, actor: Actor, paceMs = 0): ToolResult {
  const again = `call ${name} again with exactly the same arguments`;
  if (run.status === 'pending_approval') {
    const next =
      actor === 'stack'
        ? `It will run as soon as it is approved, even if you do nothing more. To get its result, ${again}.`
        : `It runs only while you wait for it, so ${again}, now or once it has been approved.`;
    const pace =
      paceMs > 0 ? ` Leave at least ${Math.ceil(paceMs / 1000)} seconds before that; people often take minutes.` : '';
    return failure(
      `${name} has not run yet: it is waiting for a person's approval, until ${run.expires_at}. ${next} ${JOINS}${pace} ` +
        'Tell the user that it is waiting, and do not try to do the same in another way.',
    );
  }
  const hasStarted = actor === 'stack' || (run.status === 'complete' && run.claim);
  return failure(
    `${name} ${hasStarted ? 'is still in progress' : 'has not run yet'}. To get its result, ${again}. ${JOINS}`,
  );
}

export function didNotRun(name: string, reason: string): ToolResult {
  return failure(`${name} did not run: ${reason}`);
}

/** For a call that the stack may have accepted before contact with it was lost. */
export function lostContact(name: string, reason: string): ToolResult {
  return failure(
    `The state of ${name} could not be read, so it may be waiting or may have run: ${reason}\n` +
      `To find out, call ${name} again with exactly the same arguments. ${JOINS}`,
  );
}

export function editNote(args: JsonObject): string {
  return `A person edited the arguments. These replaced yours: ${JSON.stringify(args)}`;
}

function textOf(value: Json = null): string {
  return typeof value === 'string' ? value : JSON.stringify(value);
}

function outcomeText(name: string, { status, value, reason = 'No reason was given' }: CallOutput): string {
  switch (status) {
    case 'ok':
      return textOf(value);
    case 'error':
      return `${name} failed: ${reason}`;
    case 'denied':
      return `${name} was denied and did not run: ${reason}\nDo not repeat it or work around it. Tell the user.`;
    case 'expired':
      return `${name} did not run: ${reason}\nThe same call again would ask for a new approval.`;
    case 'skipped':
      return `${name} did not run: ${reason}`;
    case 'unknown':
    case 'unreported':
      return `The outcome of ${name} is unknown: ${reason}\nDo not assume that it failed. A repeat needs a person's approval.`;
  }
}

export function finished(name: string, output: CallOutput): ToolResult {
  const { status, edited_args, notes = [] } = output;
  const texts = [...(edited_args ? [editNote(edited_args)] : []), outcomeText(name, output), ...notes];
  return { content: texts.map((text) => ({ type: 'text', text })), ...(status !== 'ok' && { isError: true }) };
}
