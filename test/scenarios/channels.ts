import { verifyWebhook } from 'countersign-cdk';
import { expect, test } from 'vitest';
import { COUNSEL, call, converse, eventually, type Stage } from './stage.js';

export function channelScenarios(stage: Stage) {
  const webhooksOf = (id: string) =>
    eventually(() => {
      const deliveries = stage.outside.webhook.deliveries.filter(({ json }) => json.data.session_id === id);
      expect(deliveries).toHaveLength(3);
      return deliveries;
    });

  test('webhooks verify and Slack is told, and neither gets a link that decides', async () => {
    const chat = converse(stage, [call('sign', { contract: 'C-17' })]);
    await chat.decide(COUNSEL, await chat.ask(), true);
    const deliveries = await webhooksOf(chat.id);
    const types = deliveries.map(({ body, headers }) => verifyWebhook(body, headers, stage.webhookSecret).type);
    expect(types.sort()).toEqual(['approval.decided', 'approval.requested', 'run.finished']);

    const slack = await stage.outside.slack.waitFor(({ body }) => body.includes('C-17'));
    const token = (await chat.linkOf(COUNSEL)).split('/').at(-1)!;
    for (const { body } of [...deliveries, slack]) expect(body).not.toContain(token);
  });

  test('a dead webhook holds up neither the run nor the other channels, and ends in the journal', async () => {
    const chat = converse(stage, [call('sign')]);
    let giveUp = () => {};
    const gone = new Promise<number>((resolve) => {
      giveUp = () => resolve(410);
    });
    chat.part.onSecondWebhook = () => gone;
    expect(await chat.decide(COUNSEL, await chat.ask(), true)).toMatchObject({ status: 'complete' });
    await webhooksOf(chat.id);
    expect(await chat.events('delivery_failed')).toEqual([]);
    giveUp();
    await eventually(async () => expect(await chat.events('delivery_failed')).toHaveLength(3));
  });
}
