import { jsonLine } from '../core/base/json-line.js';
import { visible, visibleLine } from '../core/base/visible.js';

/* Everything that the commands print passes through here, where escape sequences and hidden characters are defused. */

export type Print = (text: string) => void;

export const print: Print = (text) => void process.stdout.write(`${visible(text)}\n`);

export const printAside: Print = (text) => void process.stderr.write(`${visible(text)}\n`);

/** Where talk for people goes: with `--json`, standard output is for the JSON alone. */
export function talkFor(flags: { readonly json?: boolean }): Print {
  return flags.json ? printAside : print;
}

export function printProblem(kind: 'error' | 'warning', message: string): void {
  printAside(`${kind}: ${visibleLine(message.replaceAll('\n', ' '))}`);
}

export function printJson(value: unknown): void {
  print(jsonLine(value));
}
