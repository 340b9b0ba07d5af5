import { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { StdioServerTransport, serveStdio } from '@modelcontextprotocol/server/stdio';
import { claimMethods } from '../../client/claims.js';
import { sleep, type Transport } from '../../client/transport.js';
import { fetchRun, hasEnded, paceMs, runPath } from '../../client/waiting.js';
import { messageOf } from '../../core/base/errors.js';
import { checkNumbers } from '../../core/base/json.js';
import type { Run } from '../../core/wire/types.js';
import { EXPOSED_JOIN, type ExposedCalls, type ListedTool, type Wait } from '../../mcp/exposed-calls.js';
import { createExposedServer } from '../../mcp/exposed-server.js';
import { printProblem } from '../output.js';
import { linesOf, MESSAGE_BYTES, writeLine } from './lines.js';
import { errorLine, INVALID_PARAMS } from './messages.js';
import { Receipts } from './receipts.js';
import { screen } from './screen.js';

/** How long one request may be held by the API, and how much longer it may take before it counts as lost. */
const POLL_SECONDS = 20;
const SLACK_SECONDS = 10;
const SHORTEST_POLL_MS = 1_000;
const LAST_RECEIPTS_MS = 2_000;

/** Calls go to /agent/calls and not to /agent/mcp, because only this process knows whether its client still waits. */
function remoteCalls(api: Transport, receipts: Receipts): ExposedCalls {
  function limited({ seconds, signal }: Wait): { wait: string; signal: AbortSignal } {
    const wait = Math.min(seconds, POLL_SECONDS);
    const timeout = AbortSignal.timeout(Math.ceil(wait + SLACK_SECONDS) * 1000);
    return { wait: wait.toFixed(3), signal: AbortSignal.any([timeout, ...(signal ? [signal] : [])]) };
  }

  return {
    paceMs,

    async list(): Promise<ListedTool[]> {
      const { result, error } = await api.json<{ result?: { tools: ListedTool[] }; error?: Error }>(
        'POST',
        '/agent/mcp',
        {
          json: { jsonrpc: '2.0', id: 1, method: 'tools/list' },
          headers: { accept: 'application/json, text/event-stream' },
        },
      );
      if (!result) throw new Error(error?.message);
      return result.tools;
    },

    async start(name, args, hold): Promise<Run> {
      await receipts.settle();
      const { wait, signal } = limited(hold);
      const json = { name, args, join: EXPOSED_JOIN };
      return fetchRun(api, 'POST', '/agent/calls', { json, query: { wait, paced: 'true' }, signal });
    },

    async read(runId, hold): Promise<Run> {
      const { wait, signal } = limited(hold);
      const began = performance.now();
      const run = await fetchRun(api, 'GET', runPath(runId), { query: { wait, until: 'end' }, signal });
      const spent = performance.now() - began;
      const rest = Math.min(Math.max(SHORTEST_POLL_MS - spent, paceMs(run)), hold.seconds * 1000 - spent);
      if (!hasEnded(run) && rest > 0) await sleep(rest, hold.signal);
      return run;
    },

    cancel: (runId) => api.json('POST', runPath(runId, '/cancel')),
    confirmReceipt: async (runId) => receipts.send(runId),
    explain: messageOf,
  };
}

/** The client's lines, without those that the MCP library would drop in silence or whose numbers it would round. */
async function* checkedInput(): AsyncGenerator<Buffer> {
  for await (const line of linesOf(process.stdin, MESSAGE_BYTES)) {
    const screened = screen(line, new Set());
    if (screened?.kind === 'refuse') {
      printProblem('warning', screened.reason);
      if (screened.answer) await writeLine(process.stdout, screened.answer);
    } else if (screened?.kind === 'gate') {
      try {
        checkNumbers(screened.text, 'The call');
        yield Buffer.from(`${screened.text}\n`);
      } catch (error) {
        await writeLine(process.stdout, errorLine(screened.call.id, INVALID_PARAMS, messageOf(error)));
      }
    } else if (screened) {
      yield Buffer.from(`${screened.text}\n`);
    }
  }
}

/** Serves the stack's exposed tools on standard input and output, until the input ends. */
export async function bridge(api: Transport, holdSeconds: number): Promise<void> {
  const receipts = new Receipts(claimMethods(api));
  const calls = remoteCalls(api, receipts);
  const input = Readable.from(checkedInput());
  const server = serveStdio(
    () => createExposedServer(calls, { holdSeconds, holdsForPeople: true, sendsProgress: true }),
    {
      transport: new StdioServerTransport(input, process.stdout, { maxBufferSize: 2 * MESSAGE_BYTES }),
      onerror: (error) => printProblem('warning', error.message),
    },
  );
  await finished(input);
  await server.close();
  await Promise.race([receipts.settle().catch(() => undefined), sleep(LAST_RECEIPTS_MS)]);
}
