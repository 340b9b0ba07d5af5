import * as z from 'zod';
import type { Click } from '../../slack/clicks.js';
import { REASON_FIELD } from '../../slack/message.js';
import { parseJson, validate } from '../body.js';

const WITH_ID = z.object({ id: z.string() });

const INTERACTION = z.object({
  type: z.string(),
  team: WITH_ID.nullish(),
  actions: z.array(z.object({ action_id: z.string() })).optional(),
  view: z.object({ callback_id: z.string().optional() }).nullish(),
});

const BUTTON = z.object({
  user: WITH_ID,
  channel: WITH_ID,
  message: z.object({ ts: z.string() }).optional(),
  trigger_id: z.string().default(''),
  actions: z.tuple([z.object({ value: z.string() })]),
});

const FORM = z.object({
  user: WITH_ID,
  view: z.object({
    private_metadata: z.string(),
    state: z.object({
      values: z.object({ [REASON_FIELD]: z.object({ [REASON_FIELD]: z.object({ value: z.string().nullish() }) }) }),
    }),
  }),
});

const FORM_METADATA = z.object({ channel: z.string(), value: z.string() });

/** Reads the form that Slack posts. `undefined` for what needs no action, such as Slack's check of the certificate. */
export function clickIn(body: Uint8Array): Click | undefined {
  const form = new URLSearchParams(Buffer.from(body).toString());
  if (form.has('ssl_check')) return undefined;
  const payload = parseJson(form.get('payload') ?? '', 'payload');
  const { type, team, actions, view } = validate(INTERACTION, payload, 'payload');
  if (type === 'view_submission' && view?.callback_id === 'deny') {
    const { user, view: sent } = validate(FORM, payload, 'payload');
    const metadata = validate(FORM_METADATA, parseJson(sent.private_metadata, 'private_metadata'), 'private_metadata');
    const reason = sent.state.values[REASON_FIELD][REASON_FIELD].value ?? '';
    return { kind: 'deny', user: user.id, team: team?.id, ...metadata, reason };
  }
  const action = type === 'block_actions' ? actions?.[0]?.action_id : undefined;
  if (action !== 'approve' && action !== 'deny') return undefined;
  const { user, channel, message, trigger_id, actions: pressed } = validate(BUTTON, payload, 'payload');
  const click = { user: user.id, team: team?.id, channel: channel.id, ts: message?.ts, value: pressed[0].value };
  return action === 'approve' ? { kind: 'approve', ...click } : { kind: 'ask-reason', ...click, triggerId: trigger_id };
}
