import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';

export const BOT_TOKEN = 'xoxb-not-a-real-token';
export const SIGNING_SECRET = 'not-a-real-signing-secret';
const TEAM = 'T_OURS';

/** Takes the place of the usual answer: an error's name, a status, or silence. */
type Fault = { error: string } | { status: number; retryAfter?: number } | 'hang' | undefined;

export const buttonsOf = (message: any): any[] =>
  message.blocks.filter(({ type }) => type === 'actions').flatMap(({ elements }) => elements);
export const actionsOf = (message: any) => buttonsOf(message).map(({ action_id }) => action_id);

/** The text objects of a message or a view. */
export function textsOf(value: any): { type: string; text: string }[] {
  if (typeof value !== 'object' || value === null) return [];
  return ['plain_text', 'mrkdwn'].includes(value.type) ? [value] : Object.values(value).flatMap(textsOf);
}

export const shown = (message: any) =>
  textsOf(message.blocks)
    .map((each) => each.text)
    .join('\n');

/** Slack's documented limits, and the total of about 13,000 characters that its users report. */
function brokenLimit(blocks: any[], most: number) {
  const tooLong = (block) =>
    textsOf(block).some(({ text }) => text === '' || text.length > (block.type === 'header' ? 150 : 3_000));
  const badButton = ({ text, value }) => text.text.length > 75 || value.length > 2_000;
  if (blocks.length > most || blocks.some(tooLong) || buttonsOf({ blocks }).some(badButton)) return 'invalid_blocks';
  return JSON.stringify(blocks).length > 13_000 ? 'msg_blocks_too_long' : undefined;
}

/** A body with the headers that Slack would send. */
export function signed(body: string, { secret = SIGNING_SECRET, ageSeconds = 0 } = {}) {
  const timestamp = String(Math.floor(Date.now() / 1000) - ageSeconds);
  const headers = {
    'content-type': 'application/x-www-form-urlencoded',
    'x-slack-request-timestamp': timestamp,
    'x-slack-signature': `v0=${createHmac('sha256', secret).update(`v0:${timestamp}:${body}`).digest('hex')}`,
  };
  return { method: 'POST', headers, body };
}

const formOf = (payload: object) => String(new URLSearchParams({ payload: JSON.stringify(payload) }));

/** The part of Slack's Web API that the app uses, on loopback. A user's id is their address, unless `users` has it. */
export async function startSlack() {
  const calls: { method: string; args: any }[] = [];
  /** Each as it reads now. An update replaces the entry, so a test can keep the old one. */
  const messages: any[] = [];
  const whispers: any[] = [];
  const views: any[] = [];
  /** The errors with which the stub refused a request that was wrong in itself. */
  const refused: string[] = [];
  const users: Record<string, object> = {};
  const hooks: { before(method: string, args: any): Fault | Promise<Fault> } = { before: () => undefined };

  function answer(method: string, args: any): object | string {
    const broken = args.blocks && brokenLimit(args.blocks, 50);
    if (broken) return broken;
    switch (method) {
      case 'auth.test':
        return { team_id: TEAM };
      case 'users.info':
        return {
          user: { team_id: TEAM, is_email_confirmed: true, profile: { email: args.user }, ...users[args.user] },
        };
      case 'chat.postMessage':
        messages.push({ ...args, ts: `1700000000.${messages.length}` });
        return { channel: args.channel, ts: messages.at(-1).ts };
      case 'chat.update': {
        const index = messages.findIndex(({ channel, ts }) => channel === args.channel && ts === args.ts);
        if (index < 0) return 'message_not_found';
        messages[index] = args;
        return {};
      }
      case 'chat.postEphemeral':
        whispers.push(args);
        return {};
      case 'views.open': {
        const { title, private_metadata, blocks } = args.view;
        if (title.text.length > 24 || private_metadata.length > 3_000 || brokenLimit(blocks, 100))
          return 'invalid_arguments';
        views.push(args.view);
        return {};
      }
      default:
        return 'unknown_method';
    }
  }

  const server = createServer(async (request, response) => {
    const method = request.url!.replace('/api/', '');
    const args: any = Object.fromEntries(new URLSearchParams(await text(request)));
    for (const name of ['blocks', 'view']) if (args[name]) args[name] = JSON.parse(args[name]);
    calls.push({ method, args });
    const fault = await hooks.before(method, args);
    if (fault === 'hang') return;
    if (fault && 'status' in fault) {
      return void response.writeHead(fault.status, fault.retryAfter ? { 'retry-after': fault.retryAfter } : {}).end();
    }
    const isOurs = request.headers.authorization === `Bearer ${BOT_TOKEN}`;
    const result = fault?.error ?? (isOurs ? answer(method, args) : 'invalid_auth');
    if (typeof result === 'string' && !fault) refused.push(result);
    const body = typeof result === 'string' ? { ok: false, error: result } : { ok: true, ...result };
    response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  return {
    apiUrl: `${origin}/api/`,
    calls,
    messages,
    whispers,
    views,
    refused,
    users,
    hooks,
    count: (method: string) => calls.filter((call) => call.method === method).length,

    /** The form that Slack posts for a click. It takes the value of the message's first button, whichever is named. */
    click: (user: string, action_id: string, message: any, value = buttonsOf(message)[0].value) =>
      formOf({
        type: 'block_actions',
        user: { id: user },
        team: { id: TEAM },
        channel: { id: message.channel },
        message: { ts: message.ts },
        trigger_id: 'trigger',
        response_url: `${origin}/response-url`,
        actions: [{ action_id, value }],
      }),

    /** The form that Slack posts when a view is sent. */
    submit(user: string, view: any, reason: string) {
      const { block_id, element } = view.blocks.find(({ type }) => type === 'input');
      const state = { values: { [block_id]: { [element.action_id]: { value: reason } } } };
      return formOf({ type: 'view_submission', user: { id: user }, team: { id: TEAM }, view: { ...view, state } });
    },

    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}

export type SlackStub = Awaited<ReturnType<typeof startSlack>>;
