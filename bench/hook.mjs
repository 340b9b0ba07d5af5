// node bench/hook.mjs [SAMPLES], after npm run build: the time of a hook that the stack's rule lets through, against
// local mode, beside that of a Node that does nothing. The contestants take turns, so that a busy machine slows all.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { availableParallelism, loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

const COMMAND = join(import.meta.dirname, '../dist/bin/cli.js');
const SAMPLES = Number(process.argv[2] ?? 200);
const WARM_UP = 10;

const folder = mkdtempSync(join(tmpdir(), 'countersign-hook-'));
const path = (name) => join(folder, name);
// NODE_OPTIONS or NODE_EXTRA_CA_CERTS would slow every start alike, and so flatter the ratio.
const env = { PATH: process.env.PATH, HOME: folder };
writeFileSync(path('empty.js'), '');
writeFileSync(path('notes.txt'), Array.from({ length: 300 }, (_, line) => `Line ${line}.\n`).join(''));
writeFileSync(
  path('agent.mjs'),
  "import { defineAgent } from 'countersign-cdk';\nexport default defineAgent({ name: 'rules', gates: { '*': () => false } });",
);

async function urlOf(server) {
  for await (const line of createInterface(server.stdout)) {
    const url = /serving .* (http:\S+)/.exec(line)?.[1];
    if (url) return url;
  }
  throw new Error('countersign dev did not start; run npm run build first');
}

function time(args, event) {
  const began = performance.now();
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { input: JSON.stringify(event ?? {}), env });
  if (status !== 0 || `${stdout}${stderr}`.trim()) throw new Error(`It was not let through: ${stdout}${stderr}`);
  return performance.now() - began;
}

const server = spawn(process.execPath, [COMMAND, 'dev', path('agent.mjs'), '--port', '0'], { cwd: folder, env });
try {
  const hook = [COMMAND, 'hook', 'claude', '--url', await urlOf(server)];
  server.stdout.resume();
  const event = (hook_event_name, tool_name, tool_input) => ({ hook_event_name, tool_name, tool_input, cwd: folder });
  const edit = { file_path: path('notes.txt'), old_string: 'Line 150.', new_string: 'The middle.' };
  const contestants = {
    'bare node': () => time([path('empty.js')]),
    'before a command': () => time(hook, event('PreToolUse', 'Bash', { command: 'ls' })),
    'after it': () => time(hook, event('PostToolUse', 'Bash', { command: 'ls' })),
    'before an edit': () => time(hook, event('PreToolUse', 'Edit', edit)),
  };
  const times = Object.fromEntries(Object.keys(contestants).map((name) => [name, []]));
  for (let round = -WARM_UP; round < SAMPLES; round++) {
    for (const [name, run] of Object.entries(contestants)) {
      const ms = run();
      if (round >= 0) times[name].push(ms);
      // The server finishes a run after it has answered, and that must not count against the next contestant.
      await new Promise((resolve) => setTimeout(resolve, 20));
    }
  }
  const at = (list, share) => list.toSorted((a, b) => a - b)[Math.floor(list.length * share)];
  const row = (list) => ({
    'median ms': Number(at(list, 0.5).toFixed(1)),
    'median ratio': Number((at(list, 0.5) / at(times['bare node'], 0.5)).toFixed(2)),
    '10th percentile ms': Number(at(list, 0.1).toFixed(1)),
    '10th percentile ratio': Number((at(list, 0.1) / at(times['bare node'], 0.1)).toFixed(2)),
  });
  console.table(Object.fromEntries(Object.entries(times).map(([name, list]) => [name, row(list)])));
  console.log(`Node ${process.version}, ${SAMPLES} samples, ${availableParallelism()} cores, load ${loadavg()[0]}`);
} finally {
  if (server.kill()) await once(server, 'exit');
  rmSync(folder, { recursive: true, force: true });
}
