import { join } from 'node:path';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { createSigner } from '../../lib/client/sigv4.js';
import { connect, mcpCommand, NEW, OLD, textOf } from '../mcp/peers.js';
import { type Cloud, startCloud } from './harness/cloud.js';
import { REGION } from './harness/moto.js';

/** The command does not sign for 127.0.0.1, so it gets another name for that address, and a resolver that knows it. */
const RESOLVER = `import dns from 'node:dns';
  const { lookup } = dns;
  dns.lookup = (_, ...rest) => lookup('127.0.0.1', ...rest);`;

let cloud: Cloud;

beforeAll(async () => {
  const entry = join(import.meta.dirname, 'mcp-agent.ts');
  cloud = await startCloud(() => ({ entry, approvers: { finance: ['cfo@example.com'] } }));
  return cloud.close;
});

test('a stack with no model serves its tools over MCP to IAM callers, through the bridge and directly', async () => {
  const env = {
    AWS_ACCESS_KEY_ID: 'desktop',
    AWS_SECRET_ACCESS_KEY: 'testing',
    AWS_EC2_METADATA_DISABLED: 'true',
    NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(RESOLVER)}`,
  };
  const url = cloud.url.replace('127.0.0.1', 'api.localhost');
  const bridged = await connect(OLD, mcpCommand(url, '--region', REGION, '--hold', '1'), { env });
  expect((await bridged.client.listTools()).tools.map(({ name }) => name)).toEqual(['refund', 'ticket']);
  const refund = async () => textOf(await bridged.call('refund', { dollars: 40 }));
  await vi.waitFor(async () => expect(await refund()).toMatch(/^refund has not run yet/), 60_000);
  const [mail] = await vi.waitUntil(() => cloud.mails().then((mails) => mails.length > 0 && mails), 60_000);
  const [link] = /http\S+\/approvals\/\S+/.exec(mail.text)!;

  const credentials = { accessKeyId: 'desktop', secretAccessKey: 'testing' };
  const sign = createSigner(new URL(cloud.url), { region: REGION, credentials });
  async function signedFetch(url, { method, headers, body, signal }: any) {
    const plain = Object.fromEntries(new Headers(headers));
    return fetch(url, { method, body, signal, headers: await sign({ method, url, headers: plain, body }) });
  }
  const direct = new Client({ name: 'test', version: '1' }, { versionNegotiation: { mode: { pin: NEW } } });
  await direct.connect(new StreamableHTTPClientTransport(new URL('/agent/mcp', cloud.url), { fetch: signedFetch }));
  onTestFinished(() => direct.close());
  const call = async (name, args = {}) => textOf(await direct.callTool({ name, arguments: args }));

  // A caller who was held while people decide would have the Api function read the journal again and again.
  await cloud.settle();
  const before = cloud.calls.length;
  expect(await call('refund', { dollars: 40 })).toMatch(/^refund has not run yet.*Leave at least 6 seconds/);
  expect(cloud.calls.slice(before).length).toBeLessThan(6);

  await fetch(link, { method: 'POST', body: new URLSearchParams({ decision: 'approve' }) });
  expect(await call('refund', { dollars: 40 })).toBe('Paid 40');
  expect(await call('ticket')).not.toBe(await call('ticket'));

  await cloud.settle();
  expect([await cloud.mails(), cloud.refusedCalls()]).toEqual([[mail], []]);
  expect((await fetch(`${cloud.url}/agent/mcp`, { method: 'POST', body: '{}' })).status).toBe(403);
});
