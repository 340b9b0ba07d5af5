import { html } from 'hono/html';
import type { CallView, RequestView } from '../../../core/wire/types.js';
import { callCard } from '../../page/call.js';
import { isGate } from '../../page/standing.js';
import { block, type Html, inert, named } from '../../page/text.js';
import type { ConsoleInfo } from '../info.js';
import { type Desk, userOf } from './desk.js';
import type { Item } from './dom.js';

function switchButton(user: string, label: Html): Html {
  return html`<button class="small primary" data-user="${user}">${label}</button>`;
}

/** The way on from a call that this user cannot decide: to those who can, or back to whoever asked. */
function nextStep(desk: Desk, info: ConsoleInfo, request: RequestView, call: CallView): Html | undefined {
  if (call.can_decide) return undefined;
  const requester = userOf(request.session_id);
  const members = [call.approvers, call.escalated_to].flatMap((group) =>
    group !== undefined && Object.hasOwn(info.groups, group) ? (info.groups[group] ?? []) : [],
  );
  const done = [desk.user.toLowerCase(), ...call.votes.map((vote) => vote.by)];
  const others = call.status === 'pending' ? [...new Set(members)].filter((person) => !done.includes(person)) : [];
  const buttons = others.map((person) => switchButton(person, html`Switch to ${named(person)} to decide`));
  if (buttons.length === 0 && requester !== undefined && requester !== desk.user) {
    buttons.push(switchButton(requester, html`Switch back to ${named(requester)} to see the answer`));
  }
  return buttons.length > 0 ? html`<p class="next">${buttons}</p>` : undefined;
}

export function requestCards(desk: Desk, info: ConsoleInfo, request: RequestView): Item[] {
  const id = request.request_id;
  const { problem, ...form } = desk.forms.get(id) ?? {};
  const cards = request.tools.map((call, index): Item => {
    const footer = nextStep(desk, info, request, call);
    const card = callCard(request, call, { ...form, id: `${id}-${index}`, now: Date.now(), person: desk.user, footer });
    return [`${id} ${index}`, html`<div data-request="${id}">${card}</div>`];
  });
  if (!problem) return cards;
  return [...cards, [`${id} problem`, html`<p class="callout bad hint" role="alert">${inert(problem)}</p>`]];
}

export function inboxItems(desk: Desk, info: ConsoleInfo): Item[] {
  const items = [...desk.inbox.values()].flatMap((request): Item[] => {
    const asked = isGate(request)
      ? html`asked for approval.</p>`
      : html`asked the agent:</p>${block(request.prompt, 'The prompt', 'prompt')}`;
    const origin = html`<p><b>${named(request.requester)}</b> ${asked}`;
    return [[request.request_id, origin], ...requestCards(desk, info, request)];
  });
  if (desk.inboxHasMore) items.push(['more', html`<p class="note">More appear as these are decided.</p>`]);
  if (items.length > 0) return items;
  return [['none', html`<p class="note">No other session is waiting for ${named(desk.user)}.</p>`]];
}
