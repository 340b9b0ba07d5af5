import { expect, onTestFinished, test } from 'vitest';
import { requestIdOf } from '../../lib/core/base/ids.js';
import { CFO, type Conversation, call, converse, eventually } from '../scenarios/stage.js';
import type { Call } from './harness/calls.js';
import type { Interceptor } from './harness/recorder.js';
import type { AwsStage } from './stage.js';

const REFUSED = { status: 400, body: JSON.stringify({ __type: 'AccessDeniedException', message: 'Injected' }) };

export function faultScenarios(stage: AwsStage) {
  const refund = call('refund', { dollars: 40 });

  function intercept(interceptor: Interceptor) {
    stage.cloud.interceptors.add(interceptor);
    const stop = () => void stage.cloud.interceptors.delete(interceptor);
    onTestFinished(stop);
    return stop;
  }

  /** The function dies as it makes this call, which never reaches the service. */
  function dieAt(isFatal: (call: Call) => boolean, times = 1) {
    let deaths = 0;
    intercept((call) => {
      if (deaths === times || !isFatal(call)) return undefined;
      deaths += 1;
      call.invocation!.kill();
      return REFUSED;
    });
    return () => deaths;
  }

  /** Keeps the stream from the relay until the returned function is called. */
  async function holdStream() {
    await stage.cloud.settle();
    stage.cloud.triggers.state.isHeld = true;
    const release = () => {
      stage.cloud.triggers.state.isHeld = false;
    };
    onTestFinished(release);
    return release;
  }

  async function paused(chat: Conversation) {
    const run = await chat.ask();
    await chat.linkOf(CFO);
    await stage.cloud.settle();
    return run;
  }

  const writes = (type: string) => (call: Call) => call.input.Item?.type?.S === type;
  const isWakeUp = ({ operation }: Call) => operation === 'states:SendTaskSuccess';

  test.each([
    ['charge', 'is not run again, and its outcome is unknown', 1, 'unknown'],
    ['reserve', 'runs again under the same key, being idempotent', 2, 'ok'],
  ])('%s, whose function dies in the middle of it, %s', async (name, _, attempts, status) => {
    const { lambdas } = stage.cloud;
    const chat = converse(stage, [call(name)]);
    const run = await paused(chat);
    // A claim is held for as long as its function could live, which by the template is minutes.
    lambdas.nextTimeout.Tools = 25;
    chat.part.onEffect = () => {
      chat.part.onEffect = undefined;
      lambdas.invocations.findLast(({ fn }) => fn.id === 'Tools')!.kill();
    };
    await chat.decide(CFO, run, true);

    expect(await chat.events('call_finished')).toMatchObject([{ status }]);
    expect(chat.effects()).toHaveLength(attempts);
    expect(new Set(chat.effects().map(({ key }) => key)).size).toBe(1);
    const [claim] = await chat.events('call_started');
    expect((await chat.events('call_finished'))[0].at >= claim.lease_until).toBe(true);
  });

  test('a function that dies before each step is stored is retried, and the tool runs once', async () => {
    const types = ['model_replied', 'approval_requested', 'approval_notified', 'call_started', 'run_finished'];
    const deaths = types.map((type) => dieAt(writes(type)));
    const chat = converse(stage, [refund]);
    const run = await chat.ask();
    await eventually(async () => expect(await chat.events('approval_notified')).toHaveLength(1));
    expect(await chat.decide(CFO, run, true)).toMatchObject({ status: 'complete' });
    expect([deaths.map((count) => count()), chat.ran()]).toEqual([[1, 1, 1, 1, 1], ['refund']]);
  });

  test('a step that dies every time fails the run, and the session goes on', async () => {
    dieAt(writes('model_replied'), 3);
    const chat = converse(stage, [call('look_up')]);
    expect(await chat.ask()).toMatchObject({ status: 'failed', error: { code: 'step_failed' } });
    expect(await chat.ask('Again')).toMatchObject({ status: 'complete' });
  });

  test('the relay starts a run whose API died before it could', async () => {
    const release = await holdStream();
    dieAt(({ operation }) => operation === 'states:StartExecution');
    const chat = converse(stage);
    const body = { prompt: `[${chat.id}]`, session_id: chat.id };
    expect(await chat.http(chat.user, 'POST', '/agent/run', body)).toMatchObject({ code: 500 });
    const { run_id } = await chat.client.getSession(chat.id);
    await expect(stage.cloud.execution(run_id!)).rejects.toMatchObject({ name: 'ExecutionDoesNotExist' });
    release();
    expect(await chat.end(run_id)).toMatchObject({ status: 'complete' });
  });

  test.each([
    ['at once', () => () => true],
    [
      'from the retry queue, when its own wake-up is refused',
      () => {
        let refused = false;
        intercept((call) => {
          if (refused || call.by !== 'Relay' || !isWakeUp(call)) return undefined;
          refused = true;
          return REFUSED;
        });
        return () => refused;
      },
    ],
    [
      'by reading the stream again, when it has itself died on every retry',
      () => {
        const deaths = dieAt((call) => call.by === 'Relay' && isWakeUp(call), 4);
        return () => deaths() === 4;
      },
    ],
  ])('the relay wakes a run whose API died after the decision: %s', async (_, hinderRelay) => {
    const chat = converse(stage, [refund]);
    const run = await paused(chat);
    const release = await holdStream();
    dieAt((call) => call.by === 'Api' && isWakeUp(call));
    const wasHindered = hinderRelay();
    expect(await chat.send(CFO, run, true)).toMatchObject({ code: 500 });
    expect([(await chat.events()).at(-1).type, chat.ran()]).toEqual(['approval_decided', []]);

    release();
    expect(await chat.end(run)).toMatchObject({ status: 'complete' });
    expect([wasHindered(), chat.ran()]).toEqual([true, ['refund']]);
  });

  test('an execution that is stopped from outside fails its run, and frees the session', async () => {
    const { cloud } = stage;
    const chat = converse(stage, [refund]);
    const run = await paused(chat);
    await cloud.stopExecution(run.run_id);
    const detail = await eventually(async () => {
      const { status, input, stateMachineArn } = await cloud.execution(run.run_id);
      expect(status).toBe('ABORTED');
      return { status, input, stateMachineArn };
    });
    await cloud.triggers.putEvent({
      source: 'aws.states',
      'detail-type': 'Step Functions Execution Status Change',
      detail,
    });
    expect(await chat.end(run)).toMatchObject({ status: 'failed', error: { code: 'execution_aborted' } });
    expect(await chat.send(CFO, run, true)).toMatchObject({ code: 410 });
    expect(await stage.clientFor(CFO).approvals()).not.toContainEqual(expect.objectContaining({ run_id: run.run_id }));
    expect(await chat.ask('Again')).toMatchObject({ status: 'complete' });
    expect(chat.ran()).toEqual([]);
  });

  test('a decision made in time stands, though it is stored only as the wait runs out', async () => {
    const chat = converse(stage, [call('ask', { gate: { approvers: 'finance', timeoutSeconds: 3 } })]);
    // The expiry is about to be written, and is held until the decision has taken its place in the journal.
    let decided: Promise<any> | undefined;
    const stop = intercept(async (call) => {
      if (!writes('approval_expired')(call)) return undefined;
      stop();
      const { request } = JSON.parse(call.input.Item.event.S);
      // The API's clock is behind, so it sees the decision arrive in time however slow the machine is.
      stage.cloud.lambdas.skewMs.Api = -600_000;
      decided = chat.send(CFO, { request_id: requestIdOf(chat.id, request) }, true);
      await eventually(async () => expect(await chat.events('approval_decided')).toHaveLength(1));
      stage.cloud.lambdas.skewMs.Api = 0;
      return undefined;
    });
    expect(await chat.end(await chat.ask())).toMatchObject({ status: 'complete' });
    expect([200, 202]).toContain((await decided).code);
    expect([await chat.events('approval_expired'), chat.ran()]).toEqual([[], ['ask']]);
  });
}
