import { execFile } from 'node:child_process';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { beforeAll, expect, test } from 'vitest';
import { project } from '../cli/harness.js';
import { CFO, openShop, recorder } from '../support/shop.js';
import { mcpCommand, NEW, OLD, openRequest } from './peers.js';

const run = promisify(execFile);
const ENVIRONMENT = process.env.COUNTERSIGN_PYTHON_MCP_DIR ?? join(homedir(), '.cache/countersign/python-mcp');
const PYTHON = join(ENVIRONMENT, 'bin/python');
const PEER = join(import.meta.dirname, 'python_peer.py');

beforeAll(async () => void (await run('bash', [join(import.meta.dirname, 'install-python.sh')])));

test.each([
  ['legacy', OLD],
  ['auto', NEW],
])(
  'the Python client in mode %s calls an exposed tool, and a Python server through the proxy',
  async (mode, revision) => {
    const { tool, ran } = recorder();
    const agent = { model: undefined, tools: [tool('append', { requireConfirmation: true })], expose: true };
    const shop = await openShop([], agent, { port: 0, approvers: { default: [CFO] } });
    const folder = project();
    async function approvedCall(target) {
      const calling = run(PYTHON, [PEER, 'call', mode, JSON.stringify(target), 'append', '{"text":"once"}']);
      const approving = openRequest(shop, CFO).then((request) => shop.decide(CFO, request, true));
      const lines = (await Promise.all([calling, approving]))[0].stdout.trim().split('\n');
      return [lines[0], lines.at(-1)];
    }

    expect(await approvedCall(`${shop.local.url}/agent/mcp`)).toEqual([`${revision} ['append']`, 'append done']);
    const server = [PYTHON, PEER, 'serve', join(folder.root, 'notes')];
    const proxied = mcpCommand(shop.local.url, '--hold', '0', '--', ...server);
    expect(await approvedCall(proxied)).toEqual([`${revision} ['append']`, 'appended']);
    expect([ran, folder.read('notes')]).toEqual([[['append', { text: 'once' }]], 'once']);
  },
);
