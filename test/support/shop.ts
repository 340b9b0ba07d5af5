import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type Agent, defineAgent, defineTool, type ModelRequest, type Tool } from 'countersign-cdk';
import { type LocalOptions, startLocal } from 'countersign-cdk/local';
import { type ScriptedReply, scriptedModel, testClock } from 'countersign-cdk/testing';
import { expect, onTestFinished, vi } from 'vitest';
import * as z from 'zod';
import { chatBody, responsesBody } from '../../lib/models/index.js';
import { historyProblem } from './model-server.js';

export const CFO = 'cfo@example.com';
export const CONTROLLER = 'controller@example.com';
export const COUNSEL = 'counsel@example.com';
export const APPROVERS = { finance: [CFO, CONTROLLER], legal: [COUNSEL] };

/** Makes tools that take any arguments, and keeps a list of what really ran. */
export function recorder() {
  const ran: [name: string, args: any][] = [];
  const tool = (name: string, options: Partial<Tool> = {}) =>
    defineTool({
      name,
      description: `Does ${name}.`,
      parameters: z.looseObject({}),
      ...options,
      execute(args, ctx) {
        ran.push([name, args]);
        return options.execute ? options.execute(args, ctx) : `${name} done`;
      },
    });
  return { tool, ran, names: () => ran.map(([name]) => name) };
}

/** Waits for a condition, however slow the machine. */
export function until<T>(check: () => T | Promise<T>) {
  return vi.waitFor(check, { timeout: 60_000, interval: 5 });
}

/** Local mode with a scripted model and a clock that stands still. Every model request must be valid on both wires. */
export async function openShop(script: ScriptedReply[], definition: Partial<Agent> = {}, options: LocalOptions = {}) {
  const data = options.data ?? mkdtempSync(join(tmpdir(), 'shop-'));
  const clock = testClock('2030-01-01T00:00:00Z');
  const requests: ModelRequest[] = [];
  const logs: any[] = [];
  const scripted = scriptedModel(script);
  const model = {
    id: 'scripted',
    generate(request: ModelRequest) {
      requests.push(request);
      return scripted.generate(request);
    },
  };
  const start = (agent: Partial<Agent>, more: LocalOptions = {}) =>
    startLocal({
      agent: defineAgent({ name: 'root', model, ...agent }),
      data,
      clock,
      approvers: APPROVERS,
      durability: 'normal',
      log: (line) => logs.push(line),
      ...options,
      ...more,
    });
  let local = await start(definition);
  onTestFinished(async () => {
    await local.close();
    rmSync(data, { recursive: true, force: true });
    for (const request of requests) {
      expect(historyProblem('chat', chatBody(request, { model: 'm' }))).toBeUndefined();
      expect(historyProblem('responses', responsesBody(request, { model: 'm' }))).toBeUndefined();
    }
  });

  /** Raw HTTP. A body that is no string or bytes is sent as JSON. */
  async function http(method: string, path: string, body?: any, headers: Record<string, string> = {}) {
    const raw = body === undefined || typeof body === 'string' || body instanceof Uint8Array;
    const response = await local.fetch(path, { method, headers, body: raw ? body : JSON.stringify(body) });
    const bytes = Buffer.from(await response.arrayBuffer());
    const isJson = response.headers.get('content-type')?.includes('json');
    return {
      status: response.status,
      headers: response.headers,
      bytes,
      body: isJson ? JSON.parse(String(bytes)) : undefined,
    };
  }

  return {
    data,
    clock,
    requests,
    logs,
    http,
    get local() {
      return local;
    },
    get client() {
      return local.client;
    },
    ask: (prompt = 'Go', sessionId = 's', user = 'local'): Promise<any> =>
      local.clientFor(user).run(prompt, { sessionId }),
    /** Sends decisions as `user`, and gives the status with the body. */
    async decide(user: string, run: any, ...decisions: any[]) {
      const list = decisions.map((each) => (typeof each === 'boolean' ? { approved: each } : each));
      const { status, body } = await http('POST', `/agent/approve/${run.request_id}`, list, {
        'x-countersign-user': user,
      });
      return { code: status, ...body };
    },
    end: (run: any, user = 'local'): Promise<any> => local.clientFor(user).wait(run),
    events: async (sessionId = 's', user = 'local'): Promise<any[]> => local.clientFor(user).events(sessionId),
    /** The tool results in the model's latest request, parsed where they are JSON. */
    told: (): any[] =>
      requests
        .at(-1)!
        .messages.filter((message) => message.role === 'tool')
        .map(({ text }) => (/^[[{]|^null$/.test(text) ? JSON.parse(text) : text)),
    mailedTo: async () => (await local.outbox()).map((mail) => mail.to),
    async byLink(to: string, decision: string) {
      const mail = (await local.outbox()).findLast((each) => each.to === to)!;
      return (await local.fetch(mail.link, { method: 'POST', body: new URLSearchParams({ decision }) })).status;
    },
    /** Stops and starts again on the same data, as a deploy would. */
    async restart(agent: Partial<Agent> = definition, more: LocalOptions = {}, downSeconds = 0) {
      await local.close();
      clock.advance(downSeconds);
      local = await start(agent, more);
    },
  };
}
