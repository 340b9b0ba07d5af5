import type { Verdict } from '../client/index.js';
import { messageOf } from '../core/base/errors.js';
import type { CallView } from '../core/wire/types.js';
import { formatCall } from './format.js';
import type { Keyboard } from './keyboard.js';
import type { Print } from './output.js';
import { jsonObject } from './parse.js';

const NO_ANSWER = { approved: false, reason: 'Denied by user: input ended before an answer' };

async function askEdit(call: CallView, keyboard: Keyboard, talk: Print): Promise<Verdict | undefined> {
  talk(`Now: ${JSON.stringify(call.input ?? call.args)}`);
  const line = await keyboard.ask('New arguments as JSON (empty to go back): ');
  if (!line) return undefined;
  try {
    return { approved: true, args: jsonObject('The edit', line) };
  } catch (error) {
    talk(messageOf(error));
    return undefined;
  }
}

/** Shows a call and asks until the answer is clear. The end of input is a denial. */
export async function askVerdict(call: CallView, keyboard: Keyboard, talk: Print, voter?: string): Promise<Verdict> {
  const extras = [
    ...(call.can_edit ? ['e to edit the arguments'] : []),
    ...(call.can_remember ? ['a to allow this tool for the whole session'] : []),
  ];
  talk(`\n${formatCall(call)}`);
  if (voter) talk(`This is a local run, so you answer as ${voter}.`);
  if (extras.length > 0) talk(`You may also answer ${extras.join(', or ')}.`);
  keyboard.discardTypeAhead();
  for (;;) {
    const answer = (await keyboard.ask('Approve? [y/n] '))?.toLowerCase();
    if (answer === undefined) {
      talk('No more input, so it is denied.');
      return NO_ANSWER;
    }
    if (answer === 'y' || answer === 'yes') return true;
    if (answer === 'n' || answer === 'no') {
      return { approved: false, reason: (await keyboard.ask('Reason (optional): ')) || undefined };
    }
    if (answer === 'a' && call.can_remember) return { approved: true, remember: true };
    if (answer === 'e' && call.can_edit) {
      const edit = await askEdit(call, keyboard, talk);
      if (edit) return edit;
    } else talk('Answer y or n.');
  }
}
