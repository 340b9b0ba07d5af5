import { type JsonObject, sameJson } from '../../core/base/json.js';
import type { ToolCall } from './event.js';

/* What each coding agent expects of a hook. */

/** A call that may run. */
export interface Consent {
  /** False where the stack's rule let the call through. */
  readonly byPeople: boolean;
  /** The arguments, if an approver changed them. */
  readonly edited?: JsonObject;
}

export interface Host {
  readonly title: string;
  readonly settingsFile: string;
  /** The events around a tool call. The printed settings use these. */
  readonly before: string;
  readonly after: readonly string[];
  /** The wait without `--timeout`. It is shorter than the host's own default timeout. */
  readonly defaultSeconds: number;
  /** One event's entry in the settings. With `failClosed` the host is to deny when the command fails, if it can. */
  entry(command: string, seconds: number, failClosed: boolean): JsonObject;
  /** Whether the host would run exactly `edited`, with nothing kept of the call's own arguments. */
  canReplace(call: ToolCall, edited: JsonObject): boolean;
  /** What to print. `undefined` prints nothing, which leaves the call to the host's own prompt. */
  allow(consent: Consent): JsonObject | undefined;
  deny(reason: string): JsonObject;
}

function preToolUse(permissionDecision: 'allow' | 'deny', more: JsonObject): JsonObject {
  return { hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision, ...more } };
}

const claude: Host = {
  title: 'Claude Code',
  settingsFile: '~/.claude/settings.json',
  before: 'PreToolUse',
  after: ['PostToolUse', 'PostToolUseFailure'],
  defaultSeconds: 540,
  entry: (command, timeout, failClosed) => ({
    matcher: '*',
    hooks: [{ type: 'command', command, timeout, ...(failClosed && { onFailure: 'block' }) }],
  }),
  canReplace: () => true,
  // `allow` skips Claude Code's own prompt, which only a person's approval may do.
  allow: ({ byPeople, edited }) => (byPeople ? preToolUse('allow', edited ? { updatedInput: edited } : {}) : undefined),
  deny: (reason) => preToolUse('deny', { permissionDecisionReason: reason }),
};

const codex: Host = {
  title: 'Codex',
  settingsFile: '~/.codex/hooks.json',
  before: 'PreToolUse',
  after: ['PostToolUse'],
  defaultSeconds: 540,
  entry: (command, timeout) => ({ matcher: '*', hooks: [{ type: 'command', command, timeout }] }),
  // For its shell and its patches, Codex takes `command` from the new arguments and nothing else.
  canReplace: ({ name, args }, edited) =>
    !['Bash', 'apply_patch'].includes(name) ||
    (typeof edited.command === 'string' && sameJson({ ...args, command: edited.command }, edited)),
  // Codex refuses an `allow` that has no new arguments.
  allow: ({ edited }) => edited && preToolUse('allow', { updatedInput: edited }),
  deny: claude.deny,
};

const gemini: Host = {
  title: 'Gemini CLI',
  settingsFile: '~/.gemini/settings.json',
  before: 'BeforeTool',
  after: ['AfterTool'],
  defaultSeconds: 50,
  entry: (command, seconds) => ({
    matcher: '*',
    hooks: [{ name: 'countersign', type: 'command', command, timeout: seconds * 1000 }],
  }),
  // Its manual says that it merges the new arguments into the old, so one that the approver removed might stay.
  canReplace: ({ args }, edited) => Object.keys(args).every((key) => Object.hasOwn(edited, key)),
  allow: ({ edited }) =>
    edited && { decision: 'allow', hookSpecificOutput: { hookEventName: 'BeforeTool', tool_input: edited } },
  deny: (reason) => ({ decision: 'deny', reason }),
};

const cursor: Host = {
  title: 'Cursor',
  settingsFile: '~/.cursor/hooks.json',
  before: 'preToolUse',
  after: ['postToolUse', 'postToolUseFailure'],
  defaultSeconds: 50,
  entry: (command, timeout, failClosed) => ({ command, timeout, ...(failClosed && { failClosed }) }),
  // Cursor has `updated_input`, but we have not seen it work. If it were ignored, the unedited call would run.
  canReplace: () => false,
  // Under `failClosed`, printing nothing is a failure.
  allow: () => ({ permission: 'allow' }),
  deny: (reason) => ({ permission: 'deny', user_message: reason, agent_message: reason }),
};

export const HOSTS: ReadonlyMap<string, Host> = new Map(Object.entries({ claude, codex, gemini, cursor }));

/** Cursor also has events for its shell and for MCP alone, which settings written by hand may use. */
export function eventsOf(host: Host): { before: readonly string[]; after: readonly string[] } {
  const isCursor = host === cursor;
  return {
    before: [host.before, ...(isCursor ? ['beforeShellExecution', 'beforeMCPExecution'] : [])],
    after: [...host.after, ...(isCursor ? ['afterShellExecution', 'afterMCPExecution'] : [])],
  };
}
