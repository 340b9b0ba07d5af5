import type { Worker } from 'node:worker_threads';
import type { Parts } from './parts.js';
import type { Ending, FromChild, Job, JustBash, ToChild } from './protocol.js';

/** The main function of the sandbox's process. It must stand alone: see program.ts. */
export async function runJob(job: Job, justBash: JustBash, Thread: typeof Worker, parts: Parts): Promise<void> {
  // just-bash hides these from code that runs under a command.
  const send = process.send?.bind(process) as (message: FromChild) => void;
  process.once('disconnect', process.kill.bind(process, process.pid, 'SIGKILL'));

  // On a thread of its own, since a busy loop would starve a timer, and no V8 flag caps WebAssembly's memory.
  const watchdog = new Thread(
    `const deadline = Date.now() + ${job.timeoutMs + job.orphanMs};
    setInterval(() => {
      const full = process.memoryUsage.rss() > ${job.memoryBytes};
      if (!full && Date.now() < deadline) return;
      try {
        if (full) require('node:fs').writeSync(2, 'out of memory');
      } finally {
        process.kill(process.pid, 'SIGKILL');
      }
    }, 10);`,
    { eval: true },
  );
  await new Promise((resolve) => watchdog.once('online', resolve));

  const readers: ((content: Uint8Array) => void)[] = [];
  process.on('message', (message: ToChild) => message.type === 'file' && readers[message.id]?.(message.content));
  const fs = parts.createFileSystem(
    justBash,
    job,
    (path) => new Promise((resolve) => send({ type: 'read', id: readers.push(resolve) - 1, path })),
  );
  const bash = new justBash.Bash({
    fs,
    cwd: '/',
    python: true,
    javascript: true,
    coverage: parts.decodeReadVariables(justBash),
    executionLimits: {
      maxAwkIterations: 10_000_000,
      // These keep what a script has printed. Aborting the whole command would lose it.
      maxPythonTimeoutMs: job.timeoutMs,
      maxJsTimeoutMs: job.timeoutMs,
      maxSqliteTimeoutMs: job.timeoutMs,
    },
  });
  parts.hideCoverageFromCommands(bash);
  parts.addInterpreters(bash, justBash, job);
  parts.decodeByteEscapes(bash, justBash);
  parts.splitXargsOptions(bash);
  await fs.mountWorkspace();

  send({ type: 'started' });
  const deadline = Date.now() + job.timeoutMs;
  let ending: Ending;
  try {
    const { stdout, stderr, exitCode } = await bash.exec(job.command, { rawScript: true });
    const late = Date.now() >= deadline;
    const damage = await fs.damage();
    if (damage && !late) {
      ending = { type: 'stopped', by: 'damage', output: damage };
    } else if (late || (exitCode === 126 && /executionLimits|limit exceeded/.test(stderr))) {
      const output = parts.cutMiddle(stdout + stderr, job.outputChars);
      ending = { type: 'stopped', by: late ? 'time' : 'limit', output };
    } else {
      const [out = '', err = ''] = [stdout, stderr].map((text) => parts.cutMiddle(text, job.outputChars));
      ending = { type: 'finished', result: { stdout: out, stderr: err, exitCode }, survivors: await fs.survivors() };
    }
  } catch (error) {
    ending = { type: 'stopped', by: 'crash', output: String(error) };
  }
  send(ending);
}
