import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { basename, join } from 'node:path';
import { json } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { newFolder } from './workspace.mjs';

const STARTED = { v: 1, seq: 1, type: 'run_started', by: { id: 'bench' }, agent: 'support', prompt: 'Hi.', hash: '0' };
const REPLY = {
  status: 'completed',
  output: [{ type: 'message', role: 'assistant', content: [{ type: 'output_text', text: 'Hello.' }] }],
};

const ASK_ONCE = `
  const { handler } = await import('./index.mjs');
  const payload = { runId: 'run_1_bench', hops: 0, next: 'model' };
  await handler({ step: 'model', payload }, { getRemainingTimeInMillis: () => 60_000 });`;

/** DynamoDB, Secrets Manager and OpenAI on loopback, as far as one model step needs them. */
async function startServices() {
  const stored = [];
  const answers = {
    GetSecretValue: () => ({ SecretString: 'not-a-real-key' }),
    Query({ ExpressionAttributeValues: values }) {
      const event = { S: JSON.stringify({ ...STARTED, at: new Date().toISOString() }) };
      return { Items: Number(values[':sk']?.S) === STARTED.seq ? [{ event }] : [] };
    },
    PutItem({ Item }) {
      if (Item.event) stored.push(JSON.parse(Item.event.S));
      return {};
    },
  };
  const server = createServer(async (request, response) => {
    const body = await json(request);
    const action = request.headers['x-amz-target']?.split('.')[1];
    response.end(JSON.stringify(action ? (answers[action]?.(body) ?? {}) : REPLY));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { url: `http://127.0.0.1:${server.address().port}`, stored, close: () => server.close() };
}

/** Has the Model function in `folder` answer a prompt, and returns the names of the files that it loaded, in order. */
export async function filesOfFirstRequest(folder, env) {
  const services = await startServices();
  // V8's coverage report lists every script that was run.
  const reports = newFolder();
  await promisify(execFile)(process.execPath, ['--input-type=module', '--eval', ASK_ONCE], {
    cwd: folder,
    env: { ...env, AWS_ENDPOINT_URL: services.url, OPENAI_BASE_URL: services.url, NODE_V8_COVERAGE: reports },
    timeout: 60_000,
  }).finally(services.close);
  const end = services.stored.at(-1);
  assert.equal(end?.status, 'complete', `Expected the model's reply to end the run, and got ${JSON.stringify(end)}`);
  const { result } = JSON.parse(readFileSync(join(reports, readdirSync(reports)[0]), 'utf8'));
  return result
    .filter(({ url }) => url.startsWith(pathToFileURL(folder).href) && url.endsWith('.mjs'))
    .toSorted((a, b) => a.scriptId - b.scriptId)
    .map(({ url }) => basename(url));
}
