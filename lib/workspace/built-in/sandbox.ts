import type { Workspace } from '../../core/agent/context.js';
import { CountersignError, messageOf } from '../../core/base/errors.js';
import { sha256 } from '../../core/base/hash.js';
import { JobQueue } from '../../core/base/job-queue.js';
import { LIMITS } from '../../core/base/limits.js';
import { withTimeLimit } from '../../core/base/time-limit.js';
import { MOST_SECONDS } from '../execute-tool.js';
import { cutMiddle, OUTPUT_CHARS } from '../output.js';
import { foldersOf, SPECIAL_PATH } from '../paths.js';
import type { CommandRequest, CommandResult, Sandbox } from '../sandbox.js';
import { NODE_PRELUDE } from './node-prelude.js';
import { runInProcess } from './process.js';
import { DAMAGE_PATH, type Survivor } from './protocol.js';
import { PYTHON_LAUNCHER } from './python-launcher.js';

const MEMORY_MIB = 512;
/** How much of a command's output fits in the message of a failure. */
const STOPPED_OUTPUT_CHARS = 3_000;
const COMMANDS_AT_ONCE = 4;
/** How long a command with the longest timeout may wait for its turn. It is within the margin of `execute`. */
const LEAST_WAIT_SECONDS = 15;

/** Shared by all agents of this process, since they share its machine's memory. */
const commandQueue = new JobQueue(COMMANDS_AT_ONCE);

/** just-bash, in a process of its own for each command. */
export function builtInSandbox(): Sandbox {
  return {
    description:
      'The sandbox has no network and no other files. It runs bash with the usual tools (grep, sed, awk, find, jq, ' +
      'tar, sqlite3), Python 3.13 with its standard library (python3 x.py; no subprocess, threads or asyncio) and JavaScript ' +
      '(node x.js; QuickJS with fs, path, assert and util; await or catch every promise, or its error is lost). ' +
      'There is no pip, npm or git. Files last from one command to the next; variables and cd do not. A command ' +
      `that passes its timeout or ${MEMORY_MIB} MiB of memory is stopped and changes no file. Long output is cut.`,
    run: queueAndRun,
  };
}

async function queueAndRun(request: CommandRequest): Promise<CommandResult> {
  // The wait and the command must end within the tool's own timeout, past which the outcome would be unknown.
  const seconds = Math.floor(MOST_SECONDS - request.timeoutSeconds) + LEAST_WAIT_SECONDS;
  const why = `The command did not start: ${COMMANDS_AT_ONCE} others kept the sandbox busy for ${seconds} seconds`;
  const wait = { ms: seconds * 1000, reason: stoppedError(why, ''), stops: [request.signal] };
  return withTimeLimit(wait, (overdue) => commandQueue.run(overdue, () => run(request)));
}

async function run(request: CommandRequest): Promise<CommandResult> {
  const { command, timeoutSeconds, workspace } = request;
  const ending = await runInProcess(request, {
    command,
    entries: workspace.list(),
    timeoutMs: Math.ceil(timeoutSeconds * 1000),
    orphanMs: 30_000,
    memoryBytes: MEMORY_MIB * 2 ** 20,
    // Room for scratch files that are gone again when the command ends.
    diskBytes: 2 * LIMITS.workspaceBytes,
    outputChars: OUTPUT_CHARS,
    specialPath: SPECIAL_PATH,
    damagePath: DAMAGE_PATH,
    pythonLauncher: PYTHON_LAUNCHER,
    nodePrelude: NODE_PRELUDE,
  });
  if (ending.type === 'stopped') {
    const why = {
      time: `The command timed out after ${timeoutSeconds} seconds`,
      memory: `The command passed the memory limit of ${MEMORY_MIB} MiB`,
      limit: "The command passed one of the shell's limits",
      damage: 'The command met something that the sandbox cannot do',
      crash: 'The command could not be finished',
    }[ending.by];
    throw stoppedError(why, ending.output);
  }
  try {
    storeChanges(workspace, ending.survivors);
  } catch (error) {
    throw stoppedError(
      `The command's files cannot be kept: ${messageOf(error)}`,
      ending.result.stdout + ending.result.stderr,
    );
  }
  return ending.result;
}

function stoppedError(why: string, output: string): CountersignError {
  const shown = output && ` Output:\n${cutMiddle(output, STOPPED_OUTPUT_CHARS)}`;
  return new CountersignError('command_stopped', `${why}. No file was changed.${shown}`);
}

function storeChanges(workspace: Workspace, survivors: readonly Survivor[]): void {
  const filled = new Set(survivors.flatMap(({ path }) => foldersOf(path)));
  const kept = survivors.filter(({ path }) => !filled.has(path));
  const changed = kept.filter(({ path, kind, mode, content }) => {
    const old = workspace.stat(path);
    return content && !(old?.kind === kind && old.mode === mode && old.sha256 === sha256(content));
  });
  // Removals go first, so that only the final state is held to the workspace's limits.
  const stays = new Set(kept.map(({ path }) => path));
  for (const { path } of changed) stays.delete(path);
  for (const { path } of workspace.list()) if (!stays.has(path)) workspace.remove(path);
  for (const { path, kind, mode, content } of changed) if (content) workspace.write(path, content, { kind, mode });
}
