import { Hono } from 'hono';
import { LIMITS } from '../../core/base/limits.js';
import { answerClick, type SlackClicks } from '../../slack/answer.js';
import { REASON_FIELD } from '../../slack/message.js';
import type { ApiServices } from '../../workflow/services.js';
import { readBytes } from '../body.js';
import { clickIn } from './payload.js';
import { checkSignature } from './signature.js';

/** `arrivedAt` is when the gateway got the request, in epoch milliseconds. A cold start comes after that. */
type Env = { Bindings?: { readonly arrivedAt?: number } };

/** Slack's interactions. Their signature is the only proof that the route asks for. */
export function slackRoutes(services: ApiServices, slack: SlackClicks): Hono<Env> {
  return new Hono<Env>().post('/actions', async (c) => {
    const arrivedAt = c.env?.arrivedAt ?? Date.now();
    const body = await readBytes(c.req.raw, LIMITS.bodyBytes, 'only Slack calls this route');
    await checkSignature(c.req.raw.headers, body, slack.signingSecret);
    const click = clickIn(body);
    const refusal = click && (await answerClick(services, slack, click, arrivedAt));
    return refusal ? c.json({ response_action: 'errors', errors: { [REASON_FIELD]: refusal } }) : c.body(null, 200);
  });
}
