import { randomBytes } from 'node:crypto';
import type { Client } from 'countersign-cdk';
import { expect, onTestFinished, vi } from 'vitest';
import type { Outside, Part, Script } from './outside.js';

export const CFO = 'cfo@example.com';
export const CONTROLLER = 'controller@example.com';
export const COUNSEL = 'counsel@example.com';
export const AUDITOR = 'auditor@example.com';

export const GROUPS = { finance: [CFO, CONTROLLER], legal: [COUNSEL], audit: [AUDITOR] };
/** After the deploy that next-agent.ts belongs to. */
export const NEXT_GROUPS = { ...GROUPS, finance: [CONTROLLER] };

/** A running product: local mode, or a stack on moto. All scenarios share one. */
export interface Stage {
  url: string;
  outside: Outside;
  webhookSecret: string;
  clientFor(user: string): Client;
  /** The headers that make a raw request this user's. */
  headersFor(user: string): Record<string, string>;
  mails(): Promise<{ to: string; subject: string; text: string }[]>;
  /** Moves a clock that stands still. Where time is real it does nothing, so wait for what is due afterwards. */
  pass(seconds: number): void;
  deploy(version: 'first' | 'next'): void | Promise<void>;
}

export const call = (name: string, args: object = {}) => ({ calls: [{ name, args }] });
export const together = (...replies: ReturnType<typeof call>[]) => ({ calls: replies.flatMap(({ calls }) => calls) });

/** Waits for a condition, however slow the machine. */
export function eventually<T>(check: () => T | Promise<T>) {
  return vi.waitFor(check, { timeout: 110_000, interval: 100 });
}

export const freshId = () => `s${randomBytes(8).toString('hex')}`;

/** A new session in which the model gives these replies, and then says "Done.". */
export function converse(stage: Stage, script: Script = [], user = `customer-${freshId()}`, id = freshId()) {
  const client = stage.clientFor(user);
  const part: Part = { script, requests: [] };
  stage.outside.parts.set(id, part);
  onTestFinished(() => expect(stage.outside.model.problems.splice(0)).toEqual([]));

  const effects = () =>
    stage.outside.effects.deliveries.map(({ json }) => json).filter(({ session }) => session === id);
  const mails = async () => (await stage.mails()).filter(({ text }) => text.includes(id));

  async function linkOf(to: string) {
    const mail = await eventually(async () => (await mails()).findLast((each) => each.to === to)!.text);
    return /^http\S+/m.exec(mail)![0];
  }

  async function http(who: string, method: string, path: string, body?: unknown) {
    const response = await fetch(stage.url + path, {
      method,
      headers: { ...stage.headersFor(who), 'content-type': 'application/json' },
      body: typeof body === 'string' ? body : JSON.stringify(body),
    });
    return { code: response.status, ...((await response.json()) as any) };
  }

  const decisions = (list: any[]) => list.map((each) => (typeof each === 'boolean' ? { approved: each } : each));

  return {
    id,
    user,
    client,
    part,
    http,
    effects,
    linkOf,
    mails,
    ask: (prompt = 'Go'): Promise<any> => client.run(`[${id}] ${prompt}`, { sessionId: id }),
    end: (run: any): Promise<any> => client.wait(run),
    /** Decides through the client, and gives the run at its next stop. */
    decide: (who: string, run: any, ...list: any[]): Promise<any> => stage.clientFor(who).decide(run, decisions(list)),
    /** Decides in one raw request, and gives its status as `code`. */
    send: (who: string, run: any, ...list: any[]) =>
      http(who, 'POST', `/agent/approve/${run.request_id}`, decisions(list)),
    byLink: async (to: string, decision: string) =>
      (await fetch(await linkOf(to), { method: 'POST', body: new URLSearchParams({ decision }) })).status,
    ran: () => effects().map(({ name }) => name),
    mailedTo: async () => (await mails()).map(({ to }) => to).sort(),
    events: async (type?: string): Promise<any[]> =>
      (await client.events(id)).filter((event) => !type || event.type === type),
    /** The tool results in the model's latest request, parsed where they are JSON. */
    told: (): any[] =>
      part.requests.at(-1)!.results.map((text) => (/^[[{]["\dn]/.test(text) ? JSON.parse(text) : text)),
  };
}

export type Conversation = ReturnType<typeof converse>;
