import { html } from 'hono/html';
import { FACTS_TITLE, factRows } from '../../core/approval/call-wording.js';
import type { CallView } from '../../core/wire/types.js';
import { block, count, type Html, inert, moment, named, timeLeft } from './text.js';
import { factTable, showDiff } from './values.js';

/* What a call's card and the review of an edit both show. */

export function terms(call: CallView, now: number): Html {
  const group = call.approvers === 'owner' ? 'the person who asked' : html`<b>${named(call.approvers)}</b>`;
  return html`<p class="terms">
    <span>Needs ${count(call.quorum, 'approval')} from ${group}${
      call.escalated_to && html` or, now that it is escalated, <b>${named(call.escalated_to)}</b>`
    }${call.quorum > 1 && `; ${call.votes.length} so far`}.</span>
    <span><b>${timeLeft(call.expires_at, now)}</b>, until ${moment(call.expires_at)}.</span>
  </p>`;
}

function facts(call: CallView): Html | undefined {
  const rows = factRows(call);
  if (rows.length === 0) return undefined;
  return html`<div class="facts" role="group" aria-label="Facts"><h3>${FACTS_TITLE}</h3>${factTable(rows)}</div>`;
}

function preview({ preview: text, preview_format }: CallView, title: string): Html | undefined {
  if (!text) return undefined;
  return preview_format === 'diff'
    ? html`<h3>Changes to the file</h3>${showDiff(text)}`
    : html`<h3>${title}</h3>${block(text, title)}`;
}

/** What stands before the arguments. The facts come before anything that the model's words could have shaped. */
export function evidence(call: CallView, previewTitle = 'Preview'): Html {
  return html`
    ${call.warning && html`<p class="callout bad"><b>Warning.</b> ${inert(call.warning)}</p>`}
    ${facts(call)}
    ${call.hint && html`<p class="callout warn hint">${inert(call.hint)}</p>`}
    ${preview(call, previewTitle)}`;
}
