// Runs each example as a program, against local mode and a scripted provider on loopback.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { after, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { startLocal } from 'countersign-cdk/local';
import { testClock } from 'countersign-cdk/testing';
import { startModelServer } from '../../test/support/model-server.js';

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
  const ended = new Promise((resolve) => {
    execFile(command[0], command.slice(1), { cwd: root, env, signal: t.signal }, (error, stdout, stderr) => {
      exit = { code: error ? error.code : 0, stdout, stderr };
      resolve(exit);
    });
  });
  const cfo = local.clientFor('cfo@example.com');

  /** Waits until the approver is shown exactly this call, and returns the way to answer it. */
  async function asked({ name, args }) {
    for (; ; await sleep(50)) {
      assert.equal(exit, undefined, `The example ended without asking: ${exit?.stderr}`);
      const request = (await cfo.approvals()).find(({ tools }) => tools[0].args.order === args.order);
      if (!request) continue;
      assert.deepEqual({ name: request.tools[0].name, args: request.tools[0].args }, { name, args });
      return (decision) => cfo.decide(request, [decision]);
    }
  }
  return { asked, ended, clock };
}

const example = (file) => [process.execPath, '--import', 'tsx', join(import.meta.dirname, file)];
const payments = ({ stdout }) => stdout.match(/^Paid .*/gm) ?? [];
const patient = { timeout: 120_000 };

for (const file of ['langgraph.ts', 'agents-sdk.ts']) {
  test(`${file} pays each approved refund once`, patient, async (t) => {
    const calls = [refundOf('A17', 40), refundOf('B42', 620)];
    const { asked, ended } = await launch(t, example(file), calls);
    for (const call of calls) await (await asked(call))({ approved: true });

    const exit = await ended;
    assert.equal(exit.code, 0, exit.stderr);
    assert.deepEqual(payments(exit).sort(), ['Paid $40 for order A17.', 'Paid $620 for order B42.']);
  });

  test(`${file} pays nothing after a denial, and the model hears why`, patient, async (t) => {
    const { asked, ended } = await launch(t, example(file), [refundOf('A17', 40)]);
    await (await asked(refundOf('A17', 40)))({ approved: false, reason: 'The kettle was fine' });

    const exit = await ended;
    assert.deepEqual(payments(exit), []);
    assert.match(exit.stdout, /The kettle was fine/);
  });
}

test('langgraph.ts pays the amount that the approver lowered it to', patient, async (t) => {
  const { asked, ended } = await launch(t, example('langgraph.ts'), [refundOf('A17', 40)]);
  await (await asked(refundOf('A17', 40)))({ approved: true, args: { order: 'A17', dollars: 15 } });

  assert.deepEqual(payments(await ended), ['Paid $15 for order A17.']);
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
