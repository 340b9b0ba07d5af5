/** @jsxRuntime automatic @jsxImportSource preact */
import type { ComponentChildren, TextareaHTMLAttributes, VNode } from 'preact';
import { LIMITS } from '../../core/base/limits.js';
import { visible } from '../../core/base/visible.js';
import type { CallView } from '../../core/wire/types.js';
import { editableArgs, type Field, fieldsOf, WHOLE, wholeField, withLineFeeds } from '../forms/fields.js';
import type { Review } from '../forms/form-state.js';
import { Name } from './text.js';
import { KeyName } from './values.js';

/*
 * Plain forms and links, which work with no script. In the browser their events are caught further up.
 * Fields get a `defaultValue` and never a `value`, so that rendering again leaves alone what someone is typing.
 */

interface CallFormProps {
  /** The id of the heading that says what the buttons are about. The ids of the fields start with it. */
  readonly id: string;
  readonly call: CallView;
  /** What to fill the fields with. */
  readonly typed?: URLSearchParams;
}

const KIND_LABELS: Record<Field['kind'], string> = {
  text: 'text',
  number: 'number',
  boolean: 'yes or no',
  json: 'JSON',
};

interface TextAreaProps extends TextareaHTMLAttributes<HTMLTextAreaElement> {
  readonly text: string;
  readonly leastRows: number;
}

function TextArea({ text, leastRows, ...attributes }: TextAreaProps): VNode {
  const rows = Math.min(14, Math.max(leastRows, text.split('\n').length, Math.ceil(text.length / 36)));
  return <textarea {...attributes} rows={rows} defaultValue={text} />;
}

/** Names the form's calls and asks for a reason. It is a textarea, since Enter in an input would press a button. */
function ReasonField({
  id,
  calls,
  typed,
}: Omit<CallFormProps, 'call'> & { readonly calls: readonly CallView[] }): VNode {
  const ids = calls.map((call) => call.id);
  const reason = String(typed?.getAll('call')) === String(ids) ? (typed?.get('reason') ?? '') : '';
  const text = visible(withLineFeeds(reason.slice(0, 2 * LIMITS.reasonChars)));
  return (
    <>
      {ids.map((each) => (
        <input type="hidden" name="call" value={each} />
      ))}
      <label for={`${id}-reason`}>
        Reason <span class="type">optional, kept with your decision</span>
      </label>
      <TextArea id={`${id}-reason`} name="reason" maxlength={LIMITS.reasonChars} text={text} leastRows={2} />
    </>
  );
}

interface DecisionButtonProps {
  readonly choice: string;
  readonly variant: 'primary' | 'danger' | 'minor';
  /** The id of the heading that says what the button decides. */
  readonly about: string;
  readonly children: ComponentChildren;
}

function DecisionButton({ choice, variant, about, children }: DecisionButtonProps): VNode {
  return (
    <button type="submit" name="decision" value={choice} class={variant} aria-describedby={about}>
      {children}
    </button>
  );
}

export function DecisionForm({ id, call, typed, denyOnly }: CallFormProps & { readonly denyOnly?: boolean }): VNode {
  return (
    <form method="post" action="?" class="decide">
      <ReasonField id={id} calls={[call]} typed={typed} />
      <div class="buttons">
        {!denyOnly && (
          <DecisionButton choice="approve" variant="primary" about={id}>
            Approve
          </DecisionButton>
        )}
        <DecisionButton choice="deny" variant="danger" about={id}>
          Deny
        </DecisionButton>
      </div>
      {!denyOnly && call.can_remember && (
        <div class="buttons">
          <DecisionButton choice="remember" variant="minor" about={id}>
            Approve, and always allow <Name name={call.name} /> in this session
          </DecisionButton>
        </div>
      )}
    </form>
  );
}

export function AllAtOnceForm({
  calls,
  typed,
}: {
  readonly calls: readonly CallView[];
  readonly typed?: URLSearchParams;
}): VNode {
  return (
    <section class="card" aria-labelledby="all">
      <h2 id="all">All {calls.length} at once</h2>
      <form method="post" action="?" class="decide">
        <ReasonField id="all" calls={calls} typed={typed} />
        <div class="buttons">
          <DecisionButton choice="approve" variant="primary" about="all">
            Approve all {calls.length}
          </DecisionButton>
          <DecisionButton choice="deny" variant="danger" about="all">
            Deny all {calls.length}
          </DecisionButton>
        </div>
      </form>
    </section>
  );
}

interface EditLinkProps extends Omit<CallFormProps, 'typed'> {
  readonly asJson?: boolean;
  readonly children: ComponentChildren;
}

export function EditLink({ id, call, asJson, children }: EditLinkProps): VNode {
  const query = new URLSearchParams({ edit: call.id, ...(asJson && { as: 'json' }) });
  return (
    <a href={`?${query}#${id}`} aria-describedby={id}>
      {children}
    </a>
  );
}

function FieldControl({
  id,
  field,
  text,
}: {
  readonly id: string;
  readonly field: Field;
  readonly text: string;
}): VNode {
  const shared = { id, name: field.name, autocomplete: 'off' };
  if (field.kind === 'boolean') {
    return (
      <select {...shared}>
        {['true', 'false'].map((each) => (
          <option selected={each === text}>{each}</option>
        ))}
      </select>
    );
  }
  if (field.kind === 'number') {
    // A phone's decimal keypad has no minus sign.
    return <input {...shared} inputmode={text.startsWith('-') ? 'text' : 'decimal'} defaultValue={text} />;
  }
  // `autoCorrect` sets the attribute. `autocorrect` would set the browser's boolean property, to which "off" is true.
  return (
    <TextArea
      {...shared}
      class="code"
      spellcheck={false}
      autocapitalize="off"
      autoCorrect="off"
      text={text}
      leastRows={1}
    />
  );
}

/** Its first button is disabled, which stops Enter in a field from sending the form. */
export function EditForm({ id, call, typed, asJson }: CallFormProps & { readonly asJson: boolean }): VNode {
  const sent = new Map(typed);
  const fields = asJson ? [wholeField(editableArgs(call))] : fieldsOf(editableArgs(call));
  return (
    <form method="post" action="?" enctype="multipart/form-data" class="edit">
      <button type="submit" disabled hidden />
      {fields.map((field) => (
        <div key={field.name}>
          <label for={`${id}-${field.name}`}>
            <KeyName name={field.key} /> <span class="type">{KIND_LABELS[field.kind]}</span>
          </label>
          <FieldControl id={`${id}-${field.name}`} field={field} text={sent.get(field.name) ?? field.text} />
        </div>
      ))}
      <ReasonField id={id} calls={[call]} typed={typed} />
      <p class="note">Nothing is recorded until you have reviewed the changes.</p>
      <div class="buttons">
        <DecisionButton choice="edit" variant="primary" about={id}>
          Review changes
        </DecisionButton>
      </div>
      <p class="links">
        <a href="?">Discard changes</a>
        <EditLink id={id} call={call} asJson={!asJson}>
          {asJson ? 'Start over with fields' : 'Start over in JSON'}
        </EditLink>
      </p>
    </form>
  );
}

/** Sends the edit's fields once more, so that the server keeps nothing between the review and the vote. */
export function ReviewForm({ id, call, review }: Omit<CallFormProps, 'typed'> & { readonly review: Review }): VNode {
  const sent = new Map(review.typed);
  const names = sent.has(WHOLE) ? [WHOLE] : fieldsOf(editableArgs(call)).map(({ name }) => name);
  return (
    <form method="post" action="?" enctype="multipart/form-data" class="decide">
      {names.map((name) => sent.has(name) && <input type="hidden" name={name} value={sent.get(name)} />)}
      <input type="hidden" name="reviewed" value={review.digest} />
      <ReasonField id={id} calls={[call]} typed={review.typed} />
      <div class="buttons">
        <DecisionButton choice="confirm" variant="primary" about={id}>
          {review.call.can_decide ? (
            'Approve with these changes'
          ) : (
            <>
              Send these changes to <Name name={review.call.approvers} />
            </>
          )}
        </DecisionButton>
      </div>
      <div class="buttons">
        <DecisionButton choice="revise" variant="minor" about={id}>
          Back to editing
        </DecisionButton>
      </div>
      <p class="links">
        <a href="?">Discard changes</a>
      </p>
    </form>
  );
}
