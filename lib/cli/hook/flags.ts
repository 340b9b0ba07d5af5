import { describe, messageOf } from '../../core/base/errors.js';
import { UsageError } from '../exit.js';
import { wholeNumber } from '../parse.js';

const { parseArgs } = process.getBuiltinModule('node:util');

export interface HookFlags {
  readonly url: string;
  readonly token?: string;
  readonly user?: string;
  readonly region?: string;
  readonly approvers?: string;
  readonly timeout?: number;
  readonly printSettings: boolean;
}

const TEXT = { type: 'string' } as const;
const SWITCH = { type: 'boolean' } as const;

/** `command.ts` describes these for the help. `--json` changes nothing, since a hook prints only JSON. */
export const OPTIONS = {
  url: TEXT,
  token: TEXT,
  user: TEXT,
  region: TEXT,
  approvers: TEXT,
  timeout: TEXT,
  json: SWITCH,
  'print-settings': SWITCH,
};

const LONGEST_WAIT_SECONDS = 86_400;

function parse(args: string[]): ReturnType<typeof parseArgs<{ options: typeof OPTIONS }>>['values'] {
  try {
    return parseArgs({ args, options: OPTIONS }).values;
  } catch (error) {
    throw new UsageError(`${messageOf(error)}; see countersign hook --help`);
  }
}

/** Commander reads the flags of the other commands, but loading it would take much of a hook's time. */
export function readFlags(args: string[]): HookFlags {
  const { COUNTERSIGN_URL, COUNTERSIGN_TOKEN, COUNTERSIGN_USER } = process.env;
  const values = parse(args);
  const { url = COUNTERSIGN_URL, token = COUNTERSIGN_TOKEN, user = COUNTERSIGN_USER, approvers, timeout } = values;
  if (!url) {
    throw new UsageError(
      '--url is missing; expected the URL that the stack outputs or countersign dev prints; pass it or set COUNTERSIGN_URL',
    );
  }
  if (approvers === '') throw new UsageError(`--approvers is ${describe(approvers)}; expected a group's name`);
  return {
    url,
    token: token || undefined,
    user: user || undefined,
    region: values.region,
    approvers,
    timeout: timeout === undefined ? undefined : wholeNumber('--timeout', 1, LONGEST_WAIT_SECONDS)(timeout),
    printSettings: values['print-settings'] ?? false,
  };
}
