import { describe, InvalidInputError } from '../../core/base/errors.js';
import { checkNumbers, isObject, type JsonObject } from '../../core/base/json.js';

/* The JSON that a host writes to a hook's standard input. */

export interface ToolCall {
  readonly name: string;
  readonly args: JsonObject;
  readonly cwd: string;
  /** The host's session, and its id for this call. Gemini CLI gives a call no id. */
  readonly sessionId: string;
  readonly id: string;
  /** The call's paths are on another machine. */
  readonly isRemote: boolean;
}

/** Far above the limit on arguments, because the event after a call holds its whole output too. */
const EVENT_BYTES = 64 * 1024 * 1024;

export function textOf(value: unknown): string {
  return typeof value === 'string' ? value : '';
}

export function readInput(): Promise<string> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    process.stdin.on('error', reject).on('end', () => resolve(Buffer.concat(chunks).toString()));
    process.stdin.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (size <= EVENT_BYTES) return void chunks.push(chunk);
      process.stdin.destroy();
      reject(new InvalidInputError(`Standard input is over ${EVENT_BYTES} bytes; expected one event; send less`));
    });
  });
}

export function parseObject(what: string, text: string): JsonObject {
  try {
    // Trimming also removes the byte order mark that Cursor writes on Windows.
    const value: unknown = JSON.parse(text.trim());
    if (isObject(value)) return value as JsonObject;
  } catch {
    // The message below covers this too.
  }
  throw new InvalidInputError(`${what} is ${describe(text)}; expected a JSON object; check the host's settings`);
}

function argumentsOf({ tool_input }: JsonObject): JsonObject {
  if (isObject(tool_input)) return tool_input as JsonObject;
  if (typeof tool_input !== 'string')
    throw new InvalidInputError(`tool_input is ${describe(tool_input)}; expected an object; check the host's settings`);
  // Cursor sends an MCP call's arguments as JSON text.
  checkNumbers(tool_input, 'tool_input');
  return parseObject('tool_input', tool_input);
}

export function callOf(event: JsonObject): ToolCall {
  // Cursor's events for the shell alone name no tool. They get the name and arguments that its other events give.
  const isShellEvent = textOf(event.hook_event_name).endsWith('ShellExecution');
  const name = isShellEvent && typeof event.command === 'string' ? 'Shell' : textOf(event.tool_name);
  if (!name)
    throw new InvalidInputError(
      `tool_name is ${describe(event.tool_name)}; expected a name; check the host's settings`,
    );
  const [root] = Array.isArray(event.workspace_roots) ? event.workspace_roots : [];
  return {
    name,
    args: isShellEvent ? { command: textOf(event.command) } : argumentsOf(event),
    cwd: textOf(event.cwd) || textOf(root) || process.cwd(),
    sessionId: textOf(event.session_id ?? event.conversation_id),
    id: textOf(event.tool_use_id),
    isRemote: event.tool_target_is_remote === true,
  };
}
