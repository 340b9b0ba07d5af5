import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { BUILT, ENVIRONMENT, newFolder, PEERS } from './workspace.mjs';

const LONGEST_LIFE_MS = 15 * 60_000;
const OURS = join(BUILT, 'bench/ours/countersign.mjs');

export const CONTESTANTS = {
  normal: { label: 'Countersign, normal', module: OURS, durability: 'normal' },
  full: { label: 'Countersign, full (default)', module: OURS, durability: 'full' },
  agents: { label: 'OpenAI Agents SDK', module: join(PEERS, 'agents-sdk.mjs') },
  langgraph: { label: 'LangGraph', module: join(PEERS, 'langgraph.mjs') },
};

const children = new Set();
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));
process.on('exit', () => {
  for (const child of children) child.kill('SIGKILL');
});

/** Starts a Node process that outlives neither this one nor a quarter of an hour. */
export function launch(file, args, options) {
  const child = fork(file, args, { env: ENVIRONMENT, timeout: LONGEST_LIFE_MS, killSignal: 'SIGKILL', ...options });
  children.add(child);
  const exited = once(child, 'exit').finally(() => children.delete(child));
  return { child, exited };
}

/** A module in a process of its own. A call fails if that process ends first. */
export function startWorker(module) {
  const { child, exited } = launch(join(import.meta.dirname, 'worker.mjs'), [module]);
  const waiting = new Map();
  child.on('message', ({ id, value }) => waiting.get(id)(value));
  return {
    call: (name, ...args) =>
      new Promise((resolve, reject) => {
        const id = waiting.size;
        waiting.set(id, resolve);
        child.send({ id, name, args });
        exited.then(([code, signal]) => reject(new Error(`${name} ended its process with ${signal ?? code}`)));
      }),
    async stop() {
      child.disconnect();
      await exited;
    },
  };
}

export async function startContestant(name, options) {
  const worker = startWorker(join(import.meta.dirname, 'contestant.mjs'));
  await worker.call('open', { ...CONTESTANTS[name], folder: options?.folder ?? newFolder(), ...options });
  return worker;
}
