import { type ChildProcess, spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import Module from 'node:module';
import { dirname, join, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { CommandRequest } from '../sandbox.js';
import { programText } from './program.js';
import type { Ending, FromChild, Job, ToChild } from './protocol.js';

/** How long after its timeout a command may take to stop by itself, which saves its output. */
const GRACE_MS = 2_000;
const DIAGNOSTIC_CHARS = 8_000;

/** Runs one job in a new process, serves it the workspace's files, and leaves no process behind. */
export async function runInProcess({ workspace, signal }: CommandRequest, job: Job): Promise<Ending> {
  signal.throwIfAborted();
  const child = start(job, signal);
  const closed = new Promise((resolve) => child.once('close', resolve));
  // A message to a process that has died is lost, and its 'close' event says why.
  const send = (message: ToChild): void => void child.send(message, () => {});
  let timer: NodeJS.Timeout | undefined;
  let diagnostics = '';
  child.stderr?.setEncoding('utf8').on('data', (text) => {
    diagnostics = (diagnostics + text).slice(0, DIAGNOSTIC_CHARS);
  });
  try {
    return await new Promise<Ending>((resolve, reject) => {
      child.on('error', reject);
      child.on('close', (code, killedBy) => {
        if (diagnostics.includes('out of memory')) resolve({ type: 'stopped', by: 'memory', output: '' });
        const output = `The sandbox ended with ${killedBy ?? `code ${code}`}. ${/^\w*Error\b.*/m.exec(diagnostics) ?? ''}`;
        resolve({ type: 'stopped', by: 'crash', output });
      });
      child.on('message', (message: FromChild) => {
        if (message.type === 'started') {
          timer = setTimeout(resolve, job.timeoutMs + GRACE_MS, { type: 'stopped', by: 'time', output: '' });
        } else if (message.type === 'read') {
          const { id, path } = message;
          workspace.read(path).then((content = new Uint8Array()) => send({ type: 'file', id, content }), reject);
        } else resolve(message);
      });
      send({ type: 'job', job });
    });
  } finally {
    clearTimeout(timer);
    child.kill('SIGKILL');
    await closed;
  }
}

/**
 * A folder within just-bash, and the folder that holds all that just-bash loads. The built package carries a copy that
 * needs no other package. In a checkout and on Lambda, just-bash lies in node_modules.
 */
function findJustBash(): { folder: string; readable: string; entry?: string } {
  const here = dirname(fileURLToPath(import.meta.url));
  const vendored = join(here, '../../../vendor/just-bash');
  const isInBuiltPackage = here.endsWith(join('dist', 'lib', 'workspace', 'built-in'));
  if (isInBuiltPackage && existsSync(vendored))
    return { folder: vendored, readable: vendored + sep, entry: './dist/bundle/index.js' };
  const entry = Module.createRequire(import.meta.url).resolve('just-bash');
  const packages = `${sep}node_modules${sep}`;
  return { folder: dirname(entry), readable: entry.slice(0, entry.indexOf(packages) + packages.length) };
}

function start(job: Job, signal: AbortSignal): ChildProcess {
  const { folder, readable, entry } = findJustBash();
  const flags = [`--max-old-space-size=${job.memoryBytes / 2 ** 20}`, '--no-warnings', ...confinement(readable)];
  return spawn(process.execPath, [...flags, '-e', programText(entry)], {
    // From here the copy's entry resolves, and so does the name of an installed package.
    cwd: folder,
    // On Lambda, Node's own libraries lie outside the system's paths.
    env: { LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH },
    stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
    serialization: 'advanced',
    signal,
    killSignal: 'SIGKILL',
    windowsHide: true,
  });
}

/** A second fence, should just-bash have a hole: Node lets the process read one folder, and write nothing. */
function confinement(readable: string): string[] {
  const flag = process.allowedNodeEnvironmentFlags.has('--permission') ? '--permission' : '--experimental-permission';
  return [flag, '--allow-worker', `--allow-fs-read=${readable}*`];
}
