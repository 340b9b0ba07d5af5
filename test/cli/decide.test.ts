import { startLocal } from 'countersign-cdk/local';
import { testClock } from 'countersign-cdk/testing';
import { describe, expect, onTestFinished, test } from 'vitest';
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
