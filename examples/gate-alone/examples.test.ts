// Runs each example as a program, against local mode and a scripted provider on loopback.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { after, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { startLocal } from 'countersign-cdk/local';
import { testClock } from 'countersign-cdk/testing';
import { startModelServer } from '../../test/support/model-server.js';
import { startReceiver } from '../../test/support/webhook-receiver.js';

const root = join(import.meta.dirname, '../..');
const bin = mkdtempSync(join(tmpdir(), 'countersign-bin-'));
writeFileSync(join(bin, 'countersign'), '#!/bin/sh\nexec node --import tsx bin/cli.ts "$@"\n', { mode: 0o755 });
after(() => rmSync(bin, { recursive: true }));

const refundOf = (order, dollars) => ({ name: 'refund', args: { order, dollars } });

async function launch(t, command, calls = []) {
  const clock = testClock();
  const approvers = { finance: ['cfo@example.com'], release: ['cfo@example.com'] };
  const local = await startLocal({ port: 0, approvers, clock });
  const model = await startModelServer(({ results }) => (results.length ? { text: results.join(' ') } : { calls }));
  t.after(() => Promise.all([local.close(), model.close()]));
  const env = {
    ...model.env,
    PATH: `${bin}${delimiter}${process.env.PATH}`,
    COUNTERSIGN_URL: local.url,
    LANGSMITH_TRACING: 'false',
    OPENAI_AGENTS_DISABLE_TRACING: '1',
  };
  let exit: { code: unknown; stdout: string; stderr: string } | undefined;
  function start() {
    exit = undefined;
    const running = promisify(execFile)(command[0], command.slice(1), { cwd: root, env, signal: t.signal });
    const ended = running
      .catch((error) => error)
      .then(({ code = 0, stdout, stderr }) => {
        exit = { code, stdout, stderr };
        return exit;
      });
    return { ended, kill: () => running.child.kill('SIGKILL') };
  }
  const first = start();
  const cfo = local.clientFor('cfo@example.com');

  /** Waits until the approver is shown exactly this call, and returns the way to answer it. */
  async function asked({ name, args }) {
    for (; ; await sleep(50)) {
      assert.equal(exit, undefined, `The example ended without asking: ${exit?.stdout}${exit?.stderr}`);
      const request = (await cfo.approvals()).find(({ tools }) => tools[0].args.order === args.order);
      if (!request) continue;
      assert.deepEqual({ name: request.tools[0].name, args: request.tools[0].args }, { name, args });
      return (decision) => cfo.decide(request, [decision]);
    }
  }
  return { ...first, start, asked, clock, local };
}

const example = (file, ...args) => [process.execPath, '--import', 'tsx', join(import.meta.dirname, file), ...args];
const payments = ({ stdout }) => stdout.match(/^Paid .*/gm) ?? [];
const patient = { timeout: 120_000 };

for (const file of ['langgraph.ts', 'agents-sdk.ts', 'ai-sdk.ts']) {
  test(`${file} pays what was approved or edited once, and the model hears of a denial`, patient, async (t) => {
    const calls = [refundOf('A17', 40), refundOf('B42', 620), refundOf('C3', 75), refundOf('D9', 5)];
    const decisions = [
      { approved: true },
      { approved: true, args: { order: 'B42', dollars: 15 } },
      { approved: false, reason: 'The kettle was fine' },
      { approved: true, args: { order: 'D9', dollars: -5 } },
    ];
    const { asked, ended } = await launch(t, example(file), calls);
    for (const [index, call] of calls.entries()) await (await asked(call))(decisions[index]);

    const exit = await ended;
    assert.equal(exit.code, 0, exit.stderr);
    assert.deepEqual(payments(exit).sort(), ['Paid $15 for order B42.', 'Paid $40 for order A17.']);
    assert.match(exit.stdout, /Refunded \$40.*Refunded \$15.*"denied".*The kettle was fine.*"error"/);
  });

  test(
    `${file} asks and pays once, though it is killed while it waits and its call is replayed`,
    patient,
    async (t) => {
      const call = { ...refundOf('A17', 40), id: 'call_1' };
      const { asked, ended, kill, start, local } = await launch(t, example('test/replay.ts', file), [call]);
      const decide = await asked(call);
      kill();
      assert.deepEqual(payments(await ended), []);
      await decide({ approved: true });

      const exit = await start().ended;
      assert.equal(exit.code, 0, exit.stderr);
      assert.deepEqual(payments(exit), ['Paid $40 for order A17.']);
      assert.deepEqual(
        exit.stdout.match(/^Answer.*/gm),
        Array(2).fill('Answer: {"status":"ok","value":"Refunded $40."}'),
      );
      assert.equal((await local.outbox()).length, 1);
    },
  );
}

test('lambda.ts returns while people decide, and pays once however often it is invoked', patient, async (t) => {
  const messages: string[] = [];
  const topic = await startReceiver(({ json }) => {
    messages.push(JSON.stringify(json));
    return 204;
  });
  const local = await startLocal({ port: 0, approvers: { finance: ['cfo@example.com'] }, webhooks: [topic.url] });
  t.after(() => Promise.all([local.close(), topic.close()]));
  process.env.COUNTERSIGN_URL = local.url;
  const { handler } = await import('./lambda.js');
  const printed = t.mock.method(console, 'log', () => {});

  const refund = { order: 'A17', dollars: 40 };
  const pending = await handler(refund);
  assert.equal(pending.status, 'pending');
  const other = await local.client.openClaimableGate({ name: 'wire', args: refund, approvers: 'finance' });
  const cfo = local.clientFor('cfo@example.com');
  for (const request of await cfo.approvals()) await cfo.decide(request, [{ approved: true }]);
  while (messages.filter((text) => text.includes('"approval.decided"')).length < 2) await sleep(50);

  await Promise.all([...messages, ...messages].map((Message) => handler({ Records: [{ Sns: { Message } }] })));
  const paid = () => printed.mock.calls.map((call) => call.arguments[0]).filter((line) => /^Paid/.test(line));
  assert.deepEqual(paid(), ['Paid $40 for order A17.']);
  assert.deepEqual(await handler(refund), { status: 'ok', value: 'Refunded $40.' });
  assert.equal(paid().length, 1);
  assert.equal((await local.client.getRun(other)).claim, undefined);
});

const deploy = [join(import.meta.dirname, 'deploy.sh'), '1.4.2'];
const release = { name: 'deploy', args: { version: '1.4.2' } };

test('deploy.sh deploys once it is approved', patient, async (t) => {
  const { asked, ended } = await launch(t, deploy);
  await (await asked(release))({ approved: true });

  const { code, stdout } = await ended;
  assert.equal(code, 0);
  assert.match(stdout, /Approved by cfo@example.com.\nDeployed 1.4.2.\n$/);
});

test('deploy.sh stops at a denial', patient, async (t) => {
  const { asked, ended } = await launch(t, deploy);
  await (await asked(release))({ approved: false, reason: 'Not on a Friday' });

  const { code, stdout } = await ended;
  assert.equal(code, 3);
  assert.match(stdout, /Not on a Friday/);
  assert.doesNotMatch(stdout, /Deployed/);
});

test('deploy.sh stops after an hour of silence', patient, async (t) => {
  const { asked, ended, clock } = await launch(t, deploy);
  await asked(release);
  clock.advance(3_601);

  const { code, stdout } = await ended;
  assert.equal(code, 3);
  assert.match(stdout, /^Denied/m);
  assert.doesNotMatch(stdout, /Deployed/);
});
