import { describe, InvalidInputError, messageOf } from '../../core/base/errors.js';
import { checkNumbers, type JsonObject } from '../../core/base/json.js';
import { EXIT } from '../exit.js';
import { Refusal } from './approval.js';
import { decide } from './decide.js';
import { callOf, parseObject, readInput, textOf } from './event.js';
import { type HookFlags, readFlags } from './flags.js';
import { eventsOf, HOSTS, type Host } from './hosts.js';
import { reportResult } from './report.js';
import { settingsFor } from './settings.js';
import { Watchdog } from './watchdog.js';

/*
 * `countersign hook`. The build makes one file of this module and what it imports (scripts/hook.mjs). Files in
 * this folder take Node's modules from `getBuiltinModule`, because an `import` of one also loads its lazy parts.
 */

interface Answer {
  readonly stdout?: string;
  readonly stderr?: string;
  readonly code?: number;
}

/** Every host takes this exit code, with a reason on standard error, for a denial. */
const DENIED = EXIT.usage;

const INPUT_SECONDS = 10;
const REPORT_SECONDS = 5;

function printed(json: JsonObject | undefined): Answer {
  return { stdout: json && JSON.stringify(json) };
}

function flagsOrError(args: string[]): HookFlags | Error {
  try {
    return readFlags(args);
  } catch (error) {
    return error as Error;
  }
}

/** The call has run, so nothing that goes wrong here may disturb the host. */
async function afterCall(event: JsonObject, flags: HookFlags | Error, watchdog: Watchdog): Promise<Answer> {
  try {
    if (flags instanceof Error) throw flags;
    await watchdog.within(REPORT_SECONDS, 'The stack did not answer in time', reportResult(event, flags));
    return {};
  } catch (error) {
    return { stderr: `Countersign could not report the call's result: ${JSON.stringify(messageOf(error))}` };
  }
}

async function answerEvent(host: Host, args: string[]): Promise<Answer> {
  const watchdog = new Watchdog();
  // What wrong flags lead to depends on the event.
  const flags = flagsOrError(args);
  try {
    const seconds = Math.min(INPUT_SECONDS, (!(flags instanceof Error) && flags.timeout) || INPUT_SECONDS);
    const input = await watchdog.within(seconds, `Standard input did not end within ${seconds} seconds`, readInput());
    const event = parseObject('Standard input', input);
    const name = textOf(event.hook_event_name);
    const { before, after } = eventsOf(host);
    if (after.includes(name)) return await afterCall(event, flags, watchdog);
    if (flags instanceof Error) throw flags;
    if (!before.includes(name)) {
      throw new InvalidInputError(
        `hook_event_name is ${describe(event.hook_event_name)}; expected one of ${[...before, ...after].join(', ')}; ` +
          `check that the host is ${host.title}`,
      );
    }
    // The approver would see such a number rounded, and the host would use it whole.
    checkNumbers(input, 'The call');
    return printed(host.allow(await decide(host, callOf(event), flags, watchdog)));
  } catch (error) {
    const lead = error instanceof Refusal ? 'Countersign denied this call' : 'Countersign did not let this call run';
    // Loaded here because reading its pattern takes a tenth of the time that a hook has.
    const { visible } = await import('../../core/base/visible.js');
    return printed(host.deny(visible(`${lead}: ${messageOf(error)}`)));
  }
}

function printSettings(name: string, host: Host, flags: HookFlags | Error): Answer {
  try {
    if (flags instanceof Error) throw flags;
    const notes = [
      `Merge this into ${host.settingsFile}.`,
      name === 'codex' && 'Then trust it with /hooks: until you do, Codex skips the hook and calls run unasked.',
      flags.token && `The token is left out. Set COUNTERSIGN_TOKEN where ${host.title} starts.`,
    ];
    return {
      stdout: JSON.stringify(settingsFor(name, host, flags), null, 2),
      stderr: notes.filter(Boolean).join('\n'),
    };
  } catch (error) {
    return { stderr: `error: ${messageOf(error)}`, code: EXIT.usage };
  }
}

function answer([name = '', ...args]: readonly string[]): Answer | Promise<Answer> {
  const host = HOSTS.get(name);
  if (!host) {
    const expected = `expected one of ${[...HOSTS.keys()].join(', ')}; put it right after "countersign hook"`;
    return { stderr: `error: The host is ${describe(name)}; ${expected}`, code: DENIED };
  }
  return args.includes('--print-settings') ? printSettings(name, host, flagsOrError(args)) : answerEvent(host, args);
}

/** Resolves to whether the line was written. */
function writeLine(stream: NodeJS.WriteStream, text: string): Promise<boolean> {
  return new Promise((resolve) => stream.on('error', () => undefined).write(`${text}\n`, (error) => resolve(!error)));
}

/** Answers one event, and ends the process. `args` are the words after `countersign hook`. */
export async function hook(args: readonly string[]): Promise<never> {
  const { stdout, stderr, code = EXIT.ok } = await answer(args);
  if (stderr) await writeLine(process.stderr, stderr);
  if (!stdout || (await writeLine(process.stdout, stdout))) process.exit(code);
  // Silence would pass for consent to the call as it was proposed.
  await writeLine(process.stderr, 'Countersign could not write its answer.');
  process.exit(DENIED);
}
