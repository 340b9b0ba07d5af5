import type { ServerResponse } from 'node:http';
import { defineAgent, lambdaTool } from 'countersign-cdk';
import { expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { openDesk, puppet } from '../workspace/desk.js';
import { serve } from './loopback.js';

const ARN = 'arn:aws:lambda:eu-west-1:123456789012:function:refund:live';
const REFUND = { name: 'refund', description: 'Pays back.', parameters: z.object({ dollars: z.number() }) };

async function openShop(answer: (response: ServerResponse) => unknown, options = {}) {
  const invocations: any[] = [];
  const lambda = await serve(({ url, headers }, response, event) => {
    const context = JSON.parse(atob(String(headers['x-amz-client-context'])));
    invocations.push({ url: decodeURIComponent(url!), signature: headers.authorization, event, context });
    return answer(response);
  });
  vi.stubEnv('AWS_ENDPOINT_URL_LAMBDA', lambda.url);
  onTestFinished(() => void vi.unstubAllEnvs());
  const tools = [lambdaTool({ function: ARN, ...REFUND, ...options })];
  return { invocations, lambda, ...(await openDesk(defineAgent({ name: 'shop', model: puppet, tools }))) };
}

const fails = (errorType: string, errorMessage: string) => (response: ServerResponse) =>
  response.writeHead(200, { 'x-amz-function-error': 'Unhandled' }).end(JSON.stringify({ errorType, errorMessage }));
const refuses = (status: number, type: string) => (response: ServerResponse) =>
  response.writeHead(status, { 'x-amzn-errortype': type }).end('{"message":"no"}');

test("an approved call invokes the function once, in the ARN's region, with an idempotency key", async () => {
  const shop = await openShop((response) => response.end('{"paid":"40 €"}'), { requireConfirmation: true });
  const run = await shop.start('refund', { dollars: 40 });
  expect(shop.invocations).toEqual([]);
  expect(await shop.approve(run)).toBe('{"paid":"40 €"}');
  expect(shop.invocations).toEqual([
    {
      url: `/2015-03-31/functions/${ARN}/invocations`,
      signature: expect.stringContaining('/eu-west-1/lambda/'),
      event: { dollars: 40 },
      context: { custom: { idempotencyKey: expect.stringMatching(/.{8}/), sessionId: 'desk', runId: run.run_id } },
    },
  ]);
});

test("the approver is shown the tool's facts, and is asked again when they have moved", async () => {
  let total = 620;
  const facts = () => ({ 'Order total': total });
  const shop = await openShop((response) => response.end('"paid"'), { requireConfirmation: true, facts });
  const run = await shop.start('refund', { dollars: 40 });
  expect(run.tools[0].facts).toEqual({ 'Order total': 620 });

  total = 30;
  const again = await shop.client.decide(run, [{ approved: true }]);
  expect(again).toMatchObject({ status: 'pending_approval', tools: [{ facts: { 'Order total': 30 } }] });
  expect(shop.invocations).toEqual([]);
  expect(await shop.approve(again)).toBe('paid');
});

test.for([
  ['the function throws', fails('CardError', 'Card expired'), 'error', 'CardError: Card expired'],
  ['Lambda throttles', refuses(429, 'TooManyRequestsException'), 'error', 'was not run (TooManyRequests'],
  ['permission is missing', refuses(403, 'AccessDeniedException'), 'error', 'was not run (AccessDenied'],
  ['the function times out', fails('Sandbox.Timedout', 'After 3 s'), 'outcome unknown', 'cut short'],
  ['the runtime crashes', fails('Runtime.ExitError', 'Killed'), 'outcome unknown', 'cut short'],
  ['Lambda itself fails', refuses(500, 'ServiceException'), 'outcome unknown', 'no answer came'],
  ['the connection breaks', (response: ServerResponse) => response.destroy(), 'outcome unknown', 'no answer came'],
] as const)('when %s, the model is told and nothing is sent again', async ([, answer, status, words]) => {
  const shop = await openShop(answer);
  const result = await shop.call('refund', { dollars: 40 });
  expect(JSON.parse(result).status).toBe(status);
  expect(result).toContain(words);
  expect(shop.invocations).toHaveLength(1);
});

test('an endpoint that takes no connection is a plain error', async () => {
  const shop = await openShop(() => {});
  await shop.lambda.stop();
  expect(JSON.parse(await shop.call('refund', { dollars: 1 }))).toMatchObject({ status: 'error' });
});

test('the construct learns which function to grant, and a name it could not grant is refused', () => {
  expect(lambdaTool({ function: 'refund:3', ...REFUND }).uses).toEqual({ lambda: 'refund:3' });
  for (const target of [undefined, '', '*', 'arn:aws:s3:::bucket']) {
    expect(() => lambdaTool({ function: target as string, ...REFUND })).toThrow("expected a Lambda function's name");
  }
});
