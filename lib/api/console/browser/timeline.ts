import { html } from 'hono/html';
import type { Json } from '../../../core/base/json.js';
import type {
  CallFinished,
  JournalEvent,
  LateResult,
  ResultStatus,
  RunFinished,
} from '../../../core/journal/events.js';
import { block, type Html, inert, named } from '../../page/text.js';
import { jsonText } from '../../page/values.js';
import type { ConsoleInfo } from '../info.js';
import { requestCards } from './approvals.js';
import type { Desk } from './desk.js';
import type { Item } from './dom.js';

const RESULTS: Record<ResultStatus, [tone: string, label: string]> = {
  ok: ['good', 'done'],
  error: ['bad', 'failed'],
  denied: ['bad', 'denied'],
  expired: ['quiet', 'expired'],
  skipped: ['quiet', 'skipped'],
  unknown: ['warn', 'outcome unknown'],
};

const MAILS = { approval_notified: 'Mailed', approval_reminded: 'Reminded', approval_escalated: 'Escalated to' };

function textOf(value: Json): string {
  return typeof value === 'string' ? value : jsonText(value);
}

function step(summary: Html, detail?: string): Html {
  if (detail === undefined) return html`<p class="step">${summary}</p>`;
  return html`<details class="step"><summary>${summary}</summary>${block(detail, 'Details', 'code')}</details>`;
}

function message(side: 'mine' | 'theirs', from: string, text: string): Html {
  return html`<div class="${side}"><span class="type">${named(from)}</span>${block(text, 'Message')}</div>`;
}

function bold(name: string): Html {
  return html`<b>${named(name)}</b>`;
}

function result({ type, name, status, value, reason }: CallFinished | LateResult): Html {
  const [tone, label] = RESULTS[status];
  const what = type === 'late_result' ? 'Late result of' : 'Result of';
  return step(html`${what} ${bold(name)} <span class="badge ${tone}">${label}</span>`, reason ?? textOf(value ?? null));
}

function effects({ state = [], files = [], transfer_to }: CallFinished): Html {
  return html`
    ${state.map(([key, value]) =>
      value === undefined
        ? step(html`Removed state ${bold(key)}`)
        : step(html`Set state ${bold(key)}`, jsonText(value)),
    )}
    ${files.map(([path, file]) => step(html`${file ? 'Wrote' : 'Removed'} ${bold(path)}`))}
    ${transfer_to && step(html`Transferred to ${bold(transfer_to)}`)}`;
}

function ending(event: RunFinished): Html {
  if (event.status === 'complete') return message('theirs', event.agent, textOf(event.output));
  const unsure = (event.closed ?? []).filter(({ status }) => status === 'unknown');
  const started = unsure.map(({ name }) => html` ${bold(name)} had started, and may have taken effect.`);
  return event.status === 'failed'
    ? html`<p class="callout bad"><b>The run failed.</b> ${inert(event.error.message)}${started}</p>`
    : html`<p class="callout quiet">The run was cancelled by ${named(event.by)}.${started}</p>`;
}

/** Decisions and expiries have no line of their own: they show on the request's cards. */
function entry(desk: Desk, event: JournalEvent): Html | undefined {
  switch (event.type) {
    case 'run_started':
      return message('mine', desk.user, event.gate?.name ?? event.prompt);
    case 'model_replied':
      return html`${event.text && message('theirs', event.agent, event.text)}
        ${event.calls.map((call) => step(html`${named(event.agent)} calls ${bold(call.name)}`, call.arguments))}`;
    case 'approval_notified':
    case 'approval_reminded':
    case 'approval_escalated':
      return html`${event.sent.length > 0 && step(html`${MAILS[event.type]} ${inert(event.sent.join(', '))}${event.retry && ' on a retry'}`)}
        ${event.failed?.map(({ to, error }) => step(html`Mail to ${named(to)} failed`, error))}`;
    case 'call_started':
      if (event.approval?.by === 'policy') return step(html`Policy allowed ${bold(event.name)}`, event.approval.reason);
      return event.approval?.by === 'remembered'
        ? step(html`${bold(event.name)} is allowed for this session`)
        : undefined;
    case 'call_finished':
      return html`${result(event)}${effects(event)}`;
    case 'late_result':
      return result(event);
    case 'artifact_saved':
      return step(html`${event.by ? 'Uploaded' : 'Saved'} ${bold(event.name)}, version ${event.version}`);
    case 'delivery_failed':
      return step(html`Delivery to ${bold(event.channel)} failed`, event.error);
    case 'context_trimmed':
      return step(html`Older messages were left out of the model's prompt`);
    case 'run_finished':
      return ending(event);
    default:
      return undefined;
  }
}

const WELCOME = html`<div class="welcome"><b>Try an approval from start to end.</b><ol>
  <li>Ask the agent for something that needs approval. With the refund example: “Refund order A17”.</li>
  <li>When the run pauses, switch to an approver and decide, or open their link from the outbox.</li>
  <li>Switch back to read the answer.</li>
</ol></div>`;

export function timelineItems(desk: Desk, info: ConsoleInfo): Item[] {
  if (desk.events.length === 0) return desk.inbox.size > 0 ? [] : [['welcome', WELCOME]];
  const items = desk.events.flatMap((event): Item[] => {
    const request = desk.requests.get(event.seq);
    if (request) return requestCards(desk, info, request);
    const markup = entry(desk, event);
    return markup ? [[`${desk.sessionId} ${event.seq}`, markup]] : [];
  });
  const isPaused = [...desk.requests.values()].some(({ tools }) => tools.some((call) => call.status === 'pending'));
  return desk.isBusy && !isPaused ? [...items, ['busy', step(html`Working…`)]] : items;
}
