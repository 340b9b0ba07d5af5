import { type Reply, type SeenRequest, startModelServer } from '../support/model-server.js';
import { type Answer, startReceiver } from '../support/webhook-receiver.js';

export type Script = (Reply | ((request: SeenRequest) => Reply | Promise<Reply>))[];

/** What the outside world does for one session. */
export interface Part {
  script: Script;
  requests: SeenRequest[];
  /** Runs while the tool waits for its report to be taken. */
  onEffect?(): void;
  /** The second webhook's answer. */
  onSecondWebhook?(): Answer | Promise<Answer>;
}

/** Everything outside the product: the model's provider, the systems that tools act on, webhooks and Slack. */
export async function startOutside() {
  const parts = new Map<string, Part>();
  const model = await startModelServer((request) => {
    // Each prompt starts with its session's id, which is how one server plays every part.
    const [, session] = /\[(s[\da-f]{16})\]/.exec(request.messages.map(({ text }) => text).join())!;
    const part = parts.get(session!)!;
    part.requests.push(request);
    const reply = part.script[request.replies] ?? { text: 'Done.' };
    return typeof reply === 'function' ? reply(request) : reply;
  });
  const effects = await startReceiver(({ json }) => {
    parts.get(json.session)?.onEffect?.();
    return 204;
  });
  const webhook = await startReceiver();
  const second = await startReceiver(({ json }) => parts.get(json.data.session_id)?.onSecondWebhook?.() ?? 204);
  const slack = await startReceiver(() => 200);
  return {
    parts,
    model,
    effects,
    webhook,
    slack,
    webhookUrls: [webhook.url, second.url],
    close: () => Promise.all([model, effects, webhook, second, slack].map((server) => server.close())),
  };
}

export type Outside = Awaited<ReturnType<typeof startOutside>>;
