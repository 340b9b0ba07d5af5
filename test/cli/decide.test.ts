import { startLocal } from 'countersign-cdk/local';
import { testClock } from 'countersign-cdk/testing';
import { describe, expect, onTestFinished, test } from 'vitest';
import * as z from 'zod';
import { EDITABLE, paused } from '../page/support.js';
import { project } from './harness.js';

const CFO = ['--user', 'cfo@example.com'];

async function openOffice() {
  const clock = testClock();
  const local = await startLocal({
    port: 0,
    clock,
    approvers: { finance: ['cfo@example.com', 'controller@example.com'] },
  });
  onTestFinished(() => local.close());
  const folder = project();
  const env = { COUNTERSIGN_URL: local.url };
  return {
    local,
    clock,
    ask: (more = {}): Promise<any> =>
      local.client.openGate({ name: 'pay', args: { dollars: 40 }, approvers: 'finance', ...more }),
    cli: (...args) => folder.run(args, { env }),
    async gate(...args) {
      const gate = folder.start(['gate', 'deploy', '--approvers', 'finance', ...args], { env });
      return { ...gate, request: (await gate.prints(/Request (\S+) waits/))[1] };
    },
  };
}

test('an approver lists what waits and approves it with the command shown', async () => {
  const { local, ask, cli } = await openOffice();
  const run = await ask({ hint: 'Dented kettle' });

  const { stdout } = await cli('pending', ...CFO);
  expect(stdout).toMatch(/asked by local.*Hint: Dented kettle.*dollars: 40/s);
  const approved = await cli(.../countersign (approve .*)/.exec(stdout)![1].split(' '));

  expect(approved).toMatchObject({ code: 0, stdout: expect.stringMatching(/dollars: 40.*Approved\./s) });
  expect(await local.client.waitForGate(run)).toMatchObject({ approved: true, decided_by: ['cfo@example.com'] });
  expect(JSON.parse((await cli('pending', '--json', ...CFO)).stdout)).toEqual({ approvals: [] });
});

test('a denial carries its reason, may be repeated, and cannot be turned round', async () => {
  const { local, ask, cli } = await openOffice();
  const run = await ask();

  expect((await cli('deny', run.request_id, '--reason', 'No receipt', ...CFO)).code).toBe(0);
  expect((await cli('deny', run.request_id, '--reason', 'No receipt', ...CFO)).code).toBe(0);
  const late = await cli('approve', run.request_id, '--json', ...CFO);

  expect([late.code, JSON.parse(late.stdout).error.message]).toEqual([1, expect.stringContaining('denied')]);
  expect(await local.client.waitForGate(run)).toMatchObject({ approved: false, reason: 'No receipt' });
});

test("another person's edit is not approved unseen", async () => {
  const { local, ask, cli } = await openOffice();
  const run = await ask({ quorum: 2, allowEdit: true });
  await cli('approve', run.request_id, '--args', '{"dollars":4000}', '--user', 'controller@example.com');

  const stale = await cli('approve', run.request_id, '--call', run.tools[0].id, ...CFO);
  const blind = await cli('approve', run.request_id, ...CFO);
  expect([stale.code, blind.code, (await local.client.getRun(run)).status]).toEqual([1, 1, 'pending_approval']);
  expect(blind.stdout).toContain('dollars: 4000');

  await cli('approve', run.request_id, '--call', /--call (\S+)/.exec(blind.stderr)![1], ...CFO);
  expect(await local.client.waitForGate(run)).toMatchObject({ approved: true, args: { dollars: 4000 } });
});

test('the requester cannot approve for the group, but can cancel', async () => {
  const { ask, cli } = await openOffice();
  const run = await ask();
  expect((await cli('approve', run.request_id)).code).toBe(1);
  expect(await cli('cancel', run.run_id)).toMatchObject({ code: 0, stdout: `Run ${run.run_id} is cancelled.\n` });
});

describe('an approval that does not let its call run', () => {
  const cents = { parameters: z.object({ amount: z.number().transform((dollars) => dollars * 100) }) };

  async function waiting(pay: object) {
    const opened = await paused([{ amount: 90 }], { requireConfirmation: EDITABLE, ...pay }, { port: 0 });
    const approve = ['approve', opened.run.request_id, '--url', opened.shop.local.url, ...CFO];
    return { ...opened, approve, folder: project() };
  }
  const commandIn = (text) => /exactly this: countersign (approve .*)/.exec(text)![1]!.split(' ');

  test('an edit with no vote exits with 4, also when repeated, and names the command that confirms it', async () => {
    const { shop, run, ran, ids, approve, folder } = await waiting(cents);
    const edit = [...approve, '--call', ids[0], '--args', '{"amount":4000}'];
    const first = await folder.run(edit, { input: 'y\n' });
    const repeat = await folder.run([...edit, '--json']);
    expect(first.stdout).toMatch(/amount: 400000.*not approved yet/s);
    expect(first.stdout).not.toContain('Approved');
    expect([first.code, repeat.code, JSON.parse(repeat.stdout).status, ran]).toEqual([4, 4, 'pending_approval', []]);

    expect((await folder.run(commandIn(first.stdout))).code).toBe(0);
    await shop.end(run);
    expect(ran).toEqual([['pay', { amount: 400_000 }]]);
  });

  test.each([
    ['y', 0, 1],
    ['', 4, 0],
  ])('at a terminal it asks, and %j exits with %i', async (answer, code, runs) => {
    const { ran, approve, folder } = await waiting(cents);
    const env = { NODE_OPTIONS: '--import=data:text/javascript,process.stdin.isTTY=process.stdout.isTTY=true' };
    const asking = folder.start([...approve, '--args', '{"amount":4000}'], { env });
    await asking.prints(/amount: 400000.*Approve it as shown/s);
    asking.child.stdin.end(`${answer}\n`);
    expect([(await asking.ended).code, ran.length]).toEqual([code, runs]);
  });

  test('an edit that hands the call to another group is not called an approval', async () => {
    const { approve, folder } = await waiting({
      requireConfirmation: ({ amount }) => (amount > 100 ? { approvers: 'legal' } : EDITABLE),
    });
    const { code, stdout } = await folder.run([...approve, '--args', '{"amount":4000}']);
    expect([code, stdout]).toEqual([0, expect.stringContaining('It is not a vote: legal must now decide')]);
  });

  test('a call that is asked again is shown with its changed facts, and one that is then denied as not run', async () => {
    let total = 240;
    const { approve, folder } = await waiting({
      requireConfirmation: () => (total > 50_000 ? { deny: 'Too much' } : EDITABLE),
      facts: () => ({ Total: total }),
    });
    total = 24_000;
    const { stdout } = await folder.run(approve);
    expect(stdout).toMatch(/Total: 240\n.*then asked again.*facts changed.*\(was\): 240\n +Total \(now\): 24000/s);
    total = 99_000;
    expect((await folder.run(commandIn(stdout))).stdout).toContain('was approved, but not run');
  });
});

describe('gate', () => {
  test('exits with 0 once it is approved', async () => {
    const { local, gate } = await openOffice();
    const held = await gate('--arg', 'version=1.2=rc', '--args', '{"replicas":3}', '--json');
    await local.clientFor('cfo@example.com').decide(held.request, [{ approved: true }]);

    const { code, stdout } = await held.ended;
    expect(JSON.parse(stdout)).toMatchObject({ approved: true, args: { version: '1.2=rc', replicas: 3 } });
    expect(code).toBe(0);
  });

  test.each([
    [
      'denied',
      ({ local }, id) => local.clientFor('cfo@example.com').decide(id, [{ approved: false, reason: 'Friday' }]),
      /cfo@example\.com: Friday/,
    ],
    ['not answered', ({ clock }) => clock.advance(61), /timed out/],
    ['cancelled', async ({ local }, id) => local.client.cancel(await local.client.getRequest(id)), /cancelled/],
  ])('exits with 3 when it is %s', async (_, act, message) => {
    const office = await openOffice();
    const held = await office.gate('--timeout', '60');
    await act(office, held.request);
    expect(await held.ended).toMatchObject({ code: 3, stdout: expect.stringMatching(message) });
  });

  test('withdraws its request when the pipeline is stopped', async () => {
    const { local, gate } = await openOffice();
    expect((await (await gate()).stop('SIGTERM')).code).toBe(130);
    expect(await local.clientFor('cfo@example.com').approvals()).toEqual([]);
  });

  test.each(['--version', '-h'])('does not pass because of a stray %s', async (flag) => {
    expect((await project().run(['gate', 'deploy', flag, '1.2'])).code).toBe(2);
  });

  test('exits with 1 for a group that does not exist', async () => {
    const { cli } = await openOffice();
    expect(await cli('gate', 'deploy', '--approvers', 'ops')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('"ops"'),
    });
  });
});
