import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { openaiModel } from 'countersign-cdk';
import { startLocal } from 'countersign-cdk/local';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { startLlamaServer } from './server.js';

const root = join(import.meta.dirname, '../..');
const CFO = 'cfo@example.com';
/** About 450 tokens. Beside the tools, one of these fits the server's context of 1,024 and two do not. */
const COMPLAINT = 'The parcel was late and the box was wet. '.repeat(45);

let server;
let readmeAgent;

beforeAll(async () => {
  readmeAgent = await importReadmeAgent();
  server = await startLlamaServer();
  vi.stubEnv('OPENAI_BASE_URL', server.baseUrl);
  vi.stubEnv('OPENAI_API_KEY', 'none');
});

afterAll(async () => {
  vi.unstubAllEnvs();
  await server?.stop();
});

async function importReadmeAgent() {
  const [, code] = /^```ts\n(.*?)^```/ms.exec(readFileSync(join(root, 'README.md'), 'utf8'))!;
  // Inside the checkout, so that its imports resolve.
  mkdirSync(join(root, '.cache'), { recursive: true });
  const folder = mkdtempSync(join(root, '.cache/live-'));
  try {
    writeFileSync(join(folder, 'agent.ts'), code!);
    return (await import(join(folder, 'agent.ts'))).default;
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** Serves the README's agent, and lists the arguments of each refund that really runs. */
async function serveAgent(model) {
  const [refund] = readmeAgent.tools;
  const refunds: unknown[] = [];
  function execute(args, ctx) {
    refunds.push(args);
    return refund.execute(args, ctx);
  }
  const local = await startLocal({
    agent: { ...readmeAgent, model, tools: [{ ...refund, execute }] },
    approvers: { finance: [CFO] },
    port: 0,
  });
  onTestFinished(() => local.close());

  return {
    refunds,
    ask: (prompt): Promise<any> => local.client.run(prompt, { sessionId: 'ticket' }),
    end: (run): Promise<any> => local.client.wait(run),
    events: async (type): Promise<any[]> => (await local.client.events('ticket')).filter((each) => each.type === type),
    messages: async () => (await local.client.getSession('ticket')).messages,
    async mailedLink(count) {
      await vi.waitUntil(async () => (await local.outbox()).length === count, { timeout: 60_000 });
      const mail = (await local.outbox()).at(-1)!;
      expect(mail.to).toBe(CFO);
      return mail.link;
    },
  };
}

const submit = (link, form) => fetch(link, { method: 'POST', body: new URLSearchParams(form) });

describe.each([
  // The README's own `openai:` model, which OPENAI_BASE_URL leads to the server.
  ['Responses', () => readmeAgent.model],
  ['Chat Completions', () => openaiModel({ model: 'smollm2', baseURL: server.baseUrl })],
])("the README's agent on the %s wire", { timeout: 600_000 }, (_wire, model) => {
  test('pays an approved refund once, does not pay a denied one, and answers after each', async () => {
    const shop = await serveAgent(model());

    const first = await shop.ask('Refund 620 dollars for order B42.');
    expect(first).toMatchObject({
      status: 'pending_approval',
      tools: [{ name: 'refund', args: { order: 'B42', dollars: 620 } }],
    });
    const link = await shop.mailedLink(1);
    expect(await (await fetch(link)).text()).toContain('B42');
    expect(shop.refunds).toEqual([]);

    expect((await submit(link, { decision: 'approve' })).status).toBe(200);
    const approved = await shop.end(first);
    expect(approved).toMatchObject({ status: 'complete', output: expect.stringMatching(/refunded.*B42/) });
    expect(approved.usage.output_tokens).toBeGreaterThan(0);
    await submit(link, { decision: 'approve' });
    expect(shop.refunds).toEqual([{ order: 'B42', dollars: 620 }]);

    const second = await shop.ask('Refund 450 dollars for order C7.');
    expect(second).toMatchObject({
      status: 'pending_approval',
      tools: [{ name: 'refund', args: { order: 'C7', dollars: 450 } }],
    });
    await submit(await shop.mailedLink(2), { decision: 'deny', reason: 'The order is too old' });
    const denied = await shop.end(second);
    expect(denied).toMatchObject({ status: 'complete', output: expect.stringMatching(/denied.*C7/) });
    expect(shop.refunds).toEqual([{ order: 'B42', dollars: 620 }]);
  });

  test('leaves out the oldest turn when the context overflows, and finishes the refund', async () => {
    const shop = await serveAgent(model());
    const earlier = `${COMPLAINT}What is the capital of France?`;
    expect(await shop.ask(earlier)).toMatchObject({ status: 'complete' });
    expect(await shop.events('context_trimmed')).toEqual([]);
    const before = server.overflows();

    const paused = await shop.ask(`${COMPLAINT}\nRefund 620 dollars for order B42.`);

    expect(server.overflows()).toBe(before + 1);
    expect(await shop.events('context_trimmed')).toHaveLength(1);
    expect(paused).toMatchObject({ status: 'pending_approval' });
    await submit(await shop.mailedLink(1), { decision: 'approve' });
    expect(await shop.end(paused)).toMatchObject({ status: 'complete', output: expect.stringContaining('B42') });
    expect(shop.refunds).toEqual([{ order: 'B42', dollars: 620 }]);
    expect(JSON.stringify(await shop.messages())).toContain(earlier);
  });

  test('fails a prompt that can never fit, and answers the next one', async () => {
    const shop = await serveAgent(model());

    expect(await shop.ask(COMPLAINT.repeat(3))).toMatchObject({
      status: 'failed',
      error: { code: 'context_overflow', message: expect.stringContaining('exceeds the available context size') },
    });

    expect(await shop.ask('Refund 620 dollars for order B42.')).toMatchObject({
      status: 'pending_approval',
      tools: [{ name: 'refund', args: { order: 'B42', dollars: 620 } }],
    });
  });
});
