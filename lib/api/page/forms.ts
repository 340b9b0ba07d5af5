import { html } from 'hono/html';
import { LIMITS } from '../../core/base/limits.js';
import { visible } from '../../core/base/visible.js';
import type { CallView } from '../../core/wire/types.js';
import { EDIT_CHOICES } from './ballot.js';
import { type Field, fieldsOf, WHOLE, wholeField, withLineFeeds } from './fields.js';
import { type Html, named } from './text.js';
import { showKey } from './values.js';

/** An edit in progress. */
export interface Editing {
  readonly call: string;
  readonly asJson: boolean;
}

/** An edit that is shown to its editor before anything is stored. */
export interface Review {
  /** The call as the edit would leave it, under its present id. */
  readonly call: CallView;
  /** From the server's check of the edit. Without it only the arguments are known, as they were typed. */
  readonly digest?: string;
  /** The edit form as it was sent. */
  readonly typed: URLSearchParams;
}

/** What to put back into the forms. */
export interface FormState {
  readonly editing?: Editing;
  /** A form that was refused, or that its editor went back to. */
  readonly typed?: URLSearchParams;
  readonly review?: Review;
}

/** The edit that a link's query asks for. */
export function editingOf(query: URLSearchParams): Editing | undefined {
  const call = query.get('edit');
  return call === null ? undefined : { call, asJson: query.get('as') === 'json' };
}

/** A form, open again as it was sent. */
export function reopened(typed: URLSearchParams): FormState {
  const call = EDIT_CHOICES.includes(typed.get('decision') ?? '') ? typed.get('call') : null;
  return { typed, editing: call === null ? undefined : { call, asJson: typed.has(WHOLE) } };
}

/** Keeps an edit's reason for the form in which its editor confirms the stored call, whose id is new. */
export function reasonFor(call: CallView, typed: URLSearchParams): FormState {
  return { typed: new URLSearchParams({ call: call.id, reason: typed.get('reason') ?? '' }) };
}

const HELP: Record<Field['kind'], string> = { text: 'text', number: 'number', boolean: 'yes or no', json: 'JSON' };

/** A parser drops the first line feed of a textarea, so it is given one to drop. */
function textarea(attributes: Html, text: string, leastRows: number): Html {
  const rows = Math.min(14, Math.max(leastRows, text.split('\n').length, Math.ceil(text.length / 36)));
  return html`<textarea ${attributes} rows="${rows}">${'\n'}${text}</textarea>`;
}

/** A textarea, where Enter makes a new line: in an input it would press the first button. */
function reasonField(id: string, ids: readonly string[], typed?: URLSearchParams): Html {
  const text = String(typed?.getAll('call')) === String(ids) ? (typed?.get('reason') ?? '') : '';
  const attributes = html`id="${id}-reason" name="reason" maxlength="${LIMITS.reasonChars}"`;
  return html`${ids.map((each) => html`<input type="hidden" name="call" value="${each}">`)}
    <label for="${id}-reason">Reason <span class="type">optional, kept with your decision</span></label>
    ${textarea(attributes, visible(withLineFeeds(text.slice(0, 2 * LIMITS.reasonChars))), 2)}`;
}

function button(choice: string, style: string, label: Html | string, about: string): Html {
  return html`<button name="decision" value="${choice}" class="${style}" aria-describedby="${about}">${label}</button>`;
}

/** `id` is that of the heading which says what the buttons are about. */
export function decisionForm(id: string, call: CallView, { typed }: FormState, mayApprove = true): Html {
  const always = html`Approve, and always allow ${named(call.name)} in this session`;
  return html`<form method="post" action="?" class="decide">
    ${reasonField(id, [call.id], typed)}
    <div class="buttons">
      ${mayApprove && button('approve', 'primary', 'Approve', id)} ${button('deny', 'danger', 'Deny', id)}
    </div>
    ${mayApprove && call.can_remember && html`<div class="buttons">${button('remember', 'minor', always, id)}</div>`}
  </form>`;
}

export function editLink(id: string, call: CallView, label: string, asJson = false): Html {
  const query = new URLSearchParams({ edit: call.id, ...(asJson && { as: 'json' }) });
  return html`<a href="?${String(query)}#${id}" aria-describedby="${id}">${label}</a>`;
}

export function allAtOnceForm(calls: readonly CallView[], { typed }: FormState): Html {
  const ids = calls.map((call) => call.id);
  return html`<section class="card" aria-labelledby="all">
    <h2 id="all">All ${calls.length} at once</h2>
    <form method="post" action="?" class="decide">
      ${reasonField('all', ids, typed)}
      <div class="buttons">
        ${button('approve', 'primary', `Approve all ${calls.length}`, 'all')}
        ${button('deny', 'danger', `Deny all ${calls.length}`, 'all')}
      </div>
    </form>
  </section>`;
}

function control(id: string, field: Field, text: string): Html {
  const attributes = html`id="${id}" name="${field.name}" autocomplete="off"`;
  if (field.kind === 'boolean') {
    const options = ['true', 'false'].map((each) => html`<option ${each === text && 'selected'}>${each}</option>`);
    return html`<select ${attributes}>${options}</select>`;
  }
  if (field.kind === 'number') {
    // A phone's decimal keypad has no minus sign.
    return html`<input ${attributes} inputmode="${text.startsWith('-') ? 'text' : 'decimal'}" value="${text}">`;
  }
  return textarea(html`${attributes} class="code" spellcheck="false" autocapitalize="off" autocorrect="off"`, text, 1);
}

/** Its first button is disabled, which stops Enter in a field from sending the form. */
export function editForm(id: string, call: CallView, { editing, typed }: FormState): Html {
  const start = call.input ?? call.args;
  const sent = new Map(typed);
  const controls = (editing?.asJson ? [wholeField(start)] : fieldsOf(start)).map((field) => {
    const target = `${id}-${field.name}`;
    return html`<label for="${target}">${showKey(field.key)} <span class="type">${HELP[field.kind]}</span></label>
      ${control(target, field, sent.get(field.name) ?? field.text)}`;
  });
  return html`<form method="post" action="?" enctype="multipart/form-data" class="edit">
    <button disabled hidden></button>
    ${controls}
    ${reasonField(id, [call.id], typed)}
    <p class="note">Nothing is recorded until you have reviewed the changes.</p>
    <div class="buttons">${button('edit', 'primary', 'Review changes', id)}</div>
    <p class="links">
      <a href="?">Discard changes</a>
      ${editLink(id, call, editing?.asJson ? 'Start over with fields' : 'Start over in JSON', !editing?.asJson)}
    </p>
  </form>`;
}

/** Sends the edit's fields once more, so that the server keeps nothing between the review and the vote. */
export function reviewForm(
  id: string,
  call: CallView,
  typed: URLSearchParams,
  label: Html | string,
  digest?: string,
): Html {
  const sent = new Map(typed);
  const names = sent.has(WHOLE) ? [WHOLE] : fieldsOf(call.input ?? call.args).map(({ name }) => name);
  const hidden = (name: string, value: string | undefined): Html | false =>
    value !== undefined && html`<input type="hidden" name="${name}" value="${value}">`;
  return html`<form method="post" action="?" enctype="multipart/form-data" class="decide">
    ${names.map((name) => hidden(name, sent.get(name)))}${hidden('reviewed', digest)}
    ${reasonField(id, [call.id], typed)}
    <div class="buttons">${button('confirm', 'primary', label, id)}</div>
    <div class="buttons">${button('revise', 'minor', 'Back to editing', id)}</div>
    <p class="links"><a href="?">Discard changes</a></p>
  </form>`;
}
