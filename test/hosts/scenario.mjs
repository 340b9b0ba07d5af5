// node scenario.mjs HOST DIST HOME, in a network namespace of its own. Runs a real coding agent with the printed
// settings, a stub model, local mode and an approver, and writes what happened to HOME/result.json.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { AGENTS } from './agents.mjs';
import { startModel } from './model.mjs';

const interfaces = Object.keys(networkInterfaces()).join();
if (interfaces !== 'lo') throw new Error(`The interfaces are "${interfaces}"; expected loopback alone; use unshare`);

const [host, dist, home] = process.argv.slice(2);
const { defineAgent } = await import(join(dist, 'lib/index.js'));
const { startLocal } = await import(join(dist, 'lib/local/index.js'));
const LEAD = 'lead@example.com';
const work = join(home, 'work');
mkdirSync(work);

const shell = (command) =>
  ({
    claude: { name: 'Bash', args: { command } },
    codex: { name: 'exec_command', args: { cmd: command } },
    gemini: { name: 'run_shell_command', args: { command } },
  })[host];
const file_path = join(work, 'notes');
const [write, edit] = {
  claude: [
    { name: 'Write', args: { file_path, content: 'one\n' } },
    { name: 'Edit', args: { file_path, old_string: 'one', new_string: 'proposed' } },
  ],
  codex: [
    { name: 'apply_patch', text: '*** Begin Patch\n*** Add File: notes\n+one\n*** End Patch\n' },
    { name: 'apply_patch', text: '*** Begin Patch\n*** Update File: notes\n@@\n-one\n+proposed\n*** End Patch\n' },
  ],
  gemini: [
    { name: 'write_file', args: { file_path, content: 'one\n' } },
    { name: 'replace', args: { file_path, instruction: 'Change it.', old_string: 'one', new_string: 'proposed' } },
  ],
}[host];
const commands = (...list) => list.map((name) => shell(`echo ran >> ${name}`));
const model = await startModel(host, [
  ...commands('slow', 'denied', 'proposed', 'free'),
  write,
  edit,
  ...commands('malformed', 'ignored', 'broken'),
]);

const local = await startLocal({
  agent: defineAgent({
    name: 'rules',
    gates: { '*': ({ command }) => command !== 'echo ran >> free' && { approvers: 'leads', allowEdit: true } },
  }),
  approvers: { leads: [LEAD] },
  auditors: [LEAD],
  port: 0,
});
const lead = local.clientFor(LEAD);

// A copy of the command, which is removed before the last call.
const bin = join(dist, `bin-${host}`);
cpSync(join(dist, 'bin'), bin, { recursive: true });
const print = [join(bin, 'cli.js'), 'hook', host, '--url', local.url, '--timeout', '10', '--print-settings'];
const { files, args, env } = AGENTS[host](
  model.url,
  JSON.parse(execFileSync(process.execPath, print, { stdio: 'pipe' })),
);
for (const [name, content] of Object.entries(files)) {
  mkdirSync(dirname(join(home, name)), { recursive: true });
  writeFileSync(join(home, name), content);
}

async function decisionFor({ args }) {
  const json = JSON.stringify(args);
  if (json.includes('>> ignored')) return rmSync(bin, { recursive: true });
  if (json.includes('>> denied')) return { approved: false, reason: 'Not on a Friday' };
  if (json.includes('>> malformed')) return { approved: true, args: { command: 7 } };
  if (json.includes('>> slow')) await sleep(1_500);
  const edited = json.replaceAll('proposed', 'edited');
  return { approved: true, ...(edited !== json && { args: JSON.parse(edited) }) };
}

const agent = spawn(process.execPath, args, {
  cwd: work,
  env: { PATH: process.env.PATH, HOME: home, ...env },
  stdio: ['ignore', 'ignore', 'pipe'],
  timeout: 100_000,
});
const ended = Promise.all([text(agent.stderr), once(agent, 'exit')]);
const previews = new Map();
while (agent.exitCode === null && agent.signalCode === null) {
  for (const request of await lead.approvals()) {
    if (previews.has(request.request_id)) continue;
    const [call] = request.tools;
    previews.set(request.request_id, call.preview);
    const decision = await decisionFor(call);
    if (decision) await lead.decide(request, [decision]);
  }
  await sleep(50);
}
const [stderr, [code]] = await ended;
const result = {
  code,
  stderr,
  told: model.told,
  previews: [...previews.values()],
  files: Object.fromEntries(readdirSync(work).map((name) => [name, readFileSync(join(work, name), 'utf8')])),
  rows: (await lead.logPage()).calls,
  open: await lead.approvals(),
};
writeFileSync(join(home, 'result.json'), JSON.stringify(result));
await local.close();
process.exit();
