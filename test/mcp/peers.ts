import { join } from 'node:path';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { TasksClientExtension } from '@modelcontextprotocol/client/ext/tasks';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { Client as OldClient } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport as OldStdioTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport as OldHttpTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { onTestFinished } from 'vitest';
import { compiledCommand } from '../cli/compiled.js';
import { until } from '../support/shop.js';

export const OLD = '2025-11-25';
export const NEW = '2026-07-28';

const MODULES = join(import.meta.dirname, '../../node_modules/@modelcontextprotocol');
export const FILESYSTEM = [process.execPath, join(MODULES, 'server-filesystem/dist/index.js')];
export const EVERYTHING = [process.execPath, join(MODULES, 'server-everything/dist/index.js'), 'stdio'];
export const BANK = [process.execPath, join(import.meta.dirname, 'bank-server.mjs')];

export const mcpCommand = (url, ...args) => [process.execPath, compiledCommand(), 'mcp', '--url', url, ...args];

export const textOf = (result) => result.content.map(({ text }) => text).join('\n');

/** An official client of this revision, connected to a URL or to a command. */
export async function connect(revision, target, { capabilities = {}, env = {}, withTasks = false, prepare }: any = {}) {
  const info = { name: 'test', version: '1' };
  const isOld = revision === OLD;
  const tasks = new TasksClientExtension();
  const client: any = isOld
    ? new OldClient(info, { capabilities })
    : new Client(info, {
        capabilities,
        versionNegotiation: { mode: { pin: NEW } },
        extensions: withTasks ? [tasks] : [],
      });
  prepare?.(client);
  const [command, ...args] = target;
  await client.connect(
    typeof target === 'string'
      ? new (isOld ? OldHttpTransport : StreamableHTTPClientTransport)(new URL(target))
      : new (isOld ? OldStdioTransport : StdioClientTransport)({ command, args, env, stderr: 'ignore' }),
  );
  onTestFinished(() => client.close());
  const call = (name, args = {}, options = {}) =>
    client.callTool({ name, arguments: args }, ...(isOld ? [undefined, options] : [options]));
  return { client, tasks, call };
}

/** The one request that this person may decide, once there is one. */
export function openRequest(shop, person) {
  return until(async () => {
    const [request, ...others] = await shop.local.clientFor(person).approvals();
    if (!request || others.length > 0) throw new Error('There is not exactly one open request');
    return request;
  });
}
