import type { JsonObject } from '../../core/base/json.js';
import { UsageError } from '../exit.js';
import { connect } from './connection.js';
import type { HookFlags } from './flags.js';
import type { Host } from './hosts.js';

const DEFAULT_SECONDS = 540;

/** How much longer the host waits than the hook does. It covers a slow start, and withdrawing the request. */
const MARGIN_SECONDS = 30;

/** If Node is gone or killed, the shell denies. Codex and Gemini CLI ignore exit code 2 when it has no reason. */
const OR_DENY = `|| sh -c 'echo "The Countersign hook failed, so the call was not run." >&2; exit 2'`;

/** The hook denies input that it cannot read, and after a call that would hide the call's output from the model. */
const NEVER_BLOCK = '>/dev/null || true';

/** Gemini CLI replaces `$NAME` in its settings even inside quotes, so the quotes are closed after each dollar sign. */
function quote(word: string): string {
  return /^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replace(/['$]/g, (sign) => (sign === '$' ? "$''" : "'\\''"))}'`;
}

/** The settings that run this very installation, by its full path: `npx` is slow, and a host's PATH may differ. */
export function settingsFor(name: string, host: Host, flags: HookFlags): JsonObject {
  if (process.platform === 'win32')
    throw new UsageError('This is Windows; the printed settings need a POSIX shell; use WSL, or write them by hand');
  // Refuses a URL that is none.
  connect(flags);
  const { url, user, region, approvers, timeout = DEFAULT_SECONDS } = flags;
  const given = Object.entries({ url, user, region, approvers, timeout: String(timeout) }).flatMap(([flag, value]) => {
    if (value === undefined) return [];
    return value.startsWith('-') ? [`--${flag}=${value}`] : [`--${flag}`, value];
  });
  const script = process.getBuiltinModule('node:fs').realpathSync(process.argv[1] ?? '');
  const command = [process.execPath, script, 'hook', name, ...given].map(quote).join(' ');
  const hooks: JsonObject = { [host.before]: [host.entry(`${command} ${OR_DENY}`, timeout + MARGIN_SECONDS, true)] };
  for (const event of host.after) hooks[event] = [host.entry(`${command} ${NEVER_BLOCK}`, MARGIN_SECONDS, false)];
  return name === 'cursor' ? { version: 1, hooks } : { hooks };
}
