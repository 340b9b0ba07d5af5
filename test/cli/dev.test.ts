import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { createClient } from 'countersign-cdk';
import { describe, expect, test } from 'vitest';
import { standIn } from '../client/stand-in.js';
import { startModelServer } from '../support/model-server.js';
import { commandIn, eventually, project, refundAgent } from './harness.js';

const FINANCE = ['--approver', 'finance=cfo@example.com'];

const answering = (text) => `export default ${JSON.stringify(text)};`;
const RELOADABLE = `
import text from './parts/text.js';
export default { name: 'echo', model: { id: 'echo', generate: async () => ({ text, calls: [] }) } };`;

test('an approver follows the link that dev prints, and the decision is logged', async () => {
  const folder = project({ 'agent.ts': refundAgent({ gate: "{ approvers: 'finance' }" }) });
  const dev = await folder.dev(['agent.ts', ...FINANCE]);
  const client = createClient({ url: dev.url });

  const paused = await client.run('Refund my kettle');
  const [, link] = await dev.prints(/Mail to cfo@example\.com: .*\n {2}(http\S+)\n/);
  await fetch(link, { method: 'POST', body: new URLSearchParams({ decision: 'approve' }) });

  expect(await client.wait(paused)).toMatchObject({ output: 'Told: Paid 40' });
  const [line] = await dev.prints(/^\{.*"approval_decided".*\}$/m);
  expect(JSON.parse(line)).toMatchObject({ by: 'cfo@example.com', channel: 'link', run_id: paused.run_id });
  const [mail] = readdirSync(join(folder.root, '.countersign/outbox'));
  expect(folder.read(`.countersign/outbox/${mail}`)).toMatch(/^To: cfo@example\.com\n/);
  expect(dev.seen.stdout).toContain(`Open ${dev.url}/ to chat`);
  expect((await dev.stop('SIGINT')).code).toBe(0);
});

test('npm start serves the example with no key', async () => {
  const checkout = fileURLToPath(new URL('../..', import.meta.url));
  const words = JSON.parse(readFileSync(join(checkout, 'package.json'), 'utf8')).scripts.start.split(' ');
  // From another folder, so that a developer's own .env does not bring in the real model.
  const located = words.map((word) => (word.endsWith('.ts') ? join(checkout, word) : word));
  const { root } = project();
  symlinkSync(join(checkout, 'node_modules'), join(root, 'node_modules'), 'junction');
  const env = { TSX_TSCONFIG_PATH: join(checkout, 'tsconfig.json') };
  const at = words.indexOf('dev');

  const dev = await commandIn(root, located.slice(1, at)).dev(located.slice(at + 1), { env });

  await dev.prints(/^Model: scripted/m);
  const client = createClient({ url: dev.url, user: 'cfo@example.com' });
  expect(await client.runToEnd('Refund order A17', () => true)).toMatchObject({
    output: expect.stringContaining('$40'),
  });
});

describe('kill -9', () => {
  test('during a pause loses nothing', async () => {
    const folder = project({ 'agent.ts': refundAgent() });
    const before = await folder.dev(['agent.ts']);
    const paused = await createClient({ url: before.url }).run('Refund my kettle');
    await before.stop('SIGKILL');

    const client = createClient({ url: (await folder.dev(['agent.ts'])).url });

    expect(await client.getRun(paused)).toEqual(paused);
    expect(await client.decide(paused, [{ approved: true }])).toMatchObject({ output: 'Told: Paid 40' });
    expect(folder.read('paid.txt')).toBe('40;');
  });

  test('before a deadline that passes while it is down ends in a denial at start', async () => {
    const folder = project({ 'agent.ts': refundAgent({ gate: '{ timeoutSeconds: 3600 }' }) });
    const before = await folder.dev(['agent.ts']);
    const paused = await createClient({ url: before.url }).run('Refund my kettle');
    await before.stop('SIGKILL');

    folder.write({ 'later.cjs': 'const { now } = Date; Date.now = () => now() + 3601_000;' });
    const after = await folder.dev(['agent.ts'], { env: { NODE_OPTIONS: '--require ./later.cjs' } });

    await after.prints(/"approval_expired"/);
    expect(await createClient({ url: after.url }).wait(paused)).toMatchObject({
      output: expect.stringContaining('Approval timed out'),
    });
    expect(folder.read('paid.txt')).toBe('');
  });

  test('in the middle of a tool leaves its outcome unknown, and it is not run again', async () => {
    const folder = project({ 'agent.ts': refundAgent({ after: "process.kill(process.pid, 'SIGKILL');" }) });
    const before = await folder.dev(['agent.ts']);
    const paused: any = await createClient({ url: before.url }).run('Refund my kettle');
    const approval = { method: 'POST', headers: { 'content-type': 'application/json' }, body: '[{"approved":true}]' };
    await expect(fetch(`${before.url}/agent/approve/${paused.request_id}`, approval)).rejects.toThrow();
    await before.ended;

    const client = createClient({ url: (await folder.dev(['agent.ts'])).url });

    expect(await client.wait(paused)).toMatchObject({ output: expect.stringMatching(/outcome unknown/i) });
    expect((await client.getRequest(paused)).tools).toMatchObject([{ result: 'unknown' }]);
    expect(folder.read('paid.txt')).toBe('40;');
  });
});

test.each([
  ['a stream with no error listener', "(await import('node:fs')).createReadStream('stray');"],
  ['a timer that throws', "setTimeout(() => { throw new Error('stray'); });"],
  ['a promise that nothing awaits', "Promise.reject(new Error('stray'));"],
])('%s in a tool is a warning, and the payment under way ends well', async (_, stray) => {
  const after = `const seen = new Promise((resolve) => process.once('uncaughtExceptionMonitor', resolve));
    ${stray} await ${stray.startsWith('Promise') ? 'new Promise(setImmediate)' : 'seen'};`;
  const dev = await project({ 'agent.ts': refundAgent({ gate: 'false', after }) }).dev(['agent.ts']);
  expect(await createClient({ url: dev.url }).run('Refund my kettle')).toMatchObject({ output: 'Told: Paid 40' });
  await dev.prints(/^warning: .*stray/m);
  expect((await dev.stop('SIGINT')).code).toBe(0);
});

// A limit on the size of files stands in for the disk, and only Linux can change that of a running process.
test.runIf(process.platform === 'linux')('a full disk is logged, leaves no drafts, and is recovered from', async () => {
  const folder = project({
    'agent.ts': refundAgent({ gate: "{ approvers: 'finance', timeoutSeconds: 3600, remindAfterSeconds: 3 }" }),
  });
  const dev = await folder.dev(['agent.ts', ...FINANCE]);
  const limitFiles = (bytes) => execFileSync('prlimit', [`--pid=${dev.child.pid}`, `--fsize=${bytes}:`]);
  const client = createClient({ url: dev.url });
  const paused = await client.run('Refund my kettle');

  limitFiles(100);
  const upload = await fetch(`${dev.url}/agent/sessions/s/artifacts/a`, { method: 'PUT', body: 'x'.repeat(300_000) });
  expect(upload.status).toBe(500);
  await dev.prints(/will be tried again|"approval_reminded"/);
  expect(await client.getRun(paused)).toMatchObject({ status: 'pending_approval' });
  const files = readdirSync(join(folder.root, '.countersign'), { recursive: true });
  expect(files.filter((name) => String(name).endsWith('.tmp'))).toEqual([]);

  limitFiles('unlimited');
  const cfo = createClient({ url: dev.url, user: 'cfo@example.com' });
  await cfo.decide(paused, [{ approved: true }]);
  expect(await client.wait(paused)).toMatchObject({ output: 'Told: Paid 40' });
  expect((await dev.stop('SIGINT')).code).toBe(0);
});

test('a change is picked up, and a broken one leaves the last good agent serving', async () => {
  const folder = project({ 'agent.ts': RELOADABLE, 'parts/text.ts': answering('one') });
  const dev = await folder.dev(['agent.ts']);
  const answer = async () => ((await createClient({ url: dev.url }).run('Hi')) as any).output;

  folder.write({ 'parts/text.tmp': answering('two') });
  renameSync(join(folder.root, 'parts/text.tmp'), join(folder.root, 'parts/text.ts'));
  await dev.prints(/Reloaded agent\.ts/);
  expect(await answer()).toBe('two');

  folder.write({ 'parts/text.ts': "export { default } from './more.js';" });
  await dev.prints(/error: parts.text\.ts:1:\d+: Could not resolve .*still serving/);
  expect(await answer()).toBe('two');

  folder.write({ 'parts/more.ts': answering('three') });
  await eventually(async () => (await answer()) === 'three');
});

describe('the key', () => {
  const files = {
    'agent.ts': "export default { name: 'support', model: 'openai:gpt-6.1-terra' };",
    'scripted.ts':
      "import { says, scriptedModel } from 'countersign-cdk/testing'; export default scriptedModel([says('Scripted.')]);",
  };

  test('when missing is named in one line', async () => {
    const { code, stderr } = await project(files).run(['dev', 'agent.ts', '--port', '0']);
    expect(stderr).toMatch(/^error: OPENAI_API_KEY is not set.*\.env.*\n$/);
    expect(code).toBe(1);
  });

  test('when missing lets a scripted model stand in, labelled as such', async () => {
    const dev = await project(files).dev(['agent.ts', '--scripted', 'scripted.ts']);
    await dev.prints(/Model: scripted.*OPENAI_API_KEY/);
    expect(await createClient({ url: dev.url }).run('Hi')).toMatchObject({ output: 'Scripted.' });
  });

  test('when in .env brings the real model back', async ({ onTestFinished }) => {
    const provider = await startModelServer(() => ({ text: 'Real.' }));
    onTestFinished(() => provider.close());
    const dotenv = Object.entries(provider.env).map(([name, value]) => `${name}=${value}\n`);
    const dev = await project({ ...files, '.env': dotenv.join('') }).dev(['agent.ts', '--scripted', 'scripted.ts']);
    expect(await createClient({ url: dev.url }).run('Hi')).toMatchObject({ output: 'Real.' });
    expect(dev.seen.stdout).not.toMatch(/scripted/i);
  });
});

test('a busy port and a locked data folder are one line each', async () => {
  const folder = project();
  const { port } = await standIn(() => ({}));
  expect(await folder.run(['dev', '--port', String(port)])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(new RegExp(`^error: Port ${port} is in use.*\n$`)),
  });

  await folder.dev([]);
  expect(await folder.run(['dev', '--port', '0'])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^error: .*\.countersign.*\n$/),
  });
});
