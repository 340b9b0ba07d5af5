import { expect, onTestFinished, test } from 'vitest';
import { runIdOf } from '../../lib/core/base/ids.js';
import { converse, eventually } from '../scenarios/stage.js';
import { startAwsStage } from './stage.js';

test('a step that waits for the model ends when its run is cancelled, and asks no more', async () => {
  const stage = await startAwsStage();
  onTestFinished(async () => {
    await stage.cloud.close();
    await stage.outside.close();
  });
  const chat = converse(stage, ['hang']);
  const asked = chat.ask();
  await eventually(() => expect(chat.part.requests).toHaveLength(1));
  const runId = runIdOf(chat.id, 1);
  await chat.client.cancel(runId);

  expect(await asked).toMatchObject({ status: 'cancelled' });
  // Left alone, the step would wait for minutes, which is longer than `eventually` does.
  await eventually(async () => expect((await stage.cloud.execution(runId)).status).toBe('SUCCEEDED'));
  expect(chat.part.requests).toHaveLength(1);
});
