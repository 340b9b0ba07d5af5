/** @jsxRuntime automatic @jsxImportSource preact */
import type { ComponentChildren, TextareaHTMLAttributes, VNode } from 'preact';
import { LIMITS } from '../../core/base/limits.js';
import type { CallView } from '../../core/wire/types.js';
import { withLineFeeds } from '../forms/fields.js';

/*
 * What the forms are made of. They work with no script; in the browser their events are caught further up.
 * Fields get a `defaultValue` and never a `value`, so that rendering again leaves alone what someone is typing.
 */

/** Where a form is sent, and the hidden fields that go with it. */
export interface FormTarget {
  readonly action: string;
  readonly hidden?: Readonly<Record<string, string>>;
}

/** How a card's controls reach the server. */
export interface FormPlace {
  /** The id of the heading that says what the buttons are about. The ids of the fields start with it. */
  readonly id: string;
  /** For a card with a form of its own. By default that is sent to the page's address. */
  readonly target?: FormTarget;
  /** Set for a card inside its page's form. It goes before the name of each field: see forms/drafts.ts. */
  readonly scope?: string;
}

export function HiddenFields({
  fields,
  scope = '',
}: {
  readonly fields: Iterable<readonly [string, string]>;
  readonly scope?: string;
}): VNode {
  return (
    <>
      {[...fields].map(([name, value]) => (
        <input type="hidden" name={scope + name} value={value} />
      ))}
    </>
  );
}

interface FormProps extends Omit<FormPlace, 'id'> {
  readonly class?: string;
  readonly children: ComponentChildren;
}

/** A form, or a part of the page's. Its first button is disabled, which stops Enter in a field from sending it. */
export function Form({ target = { action: '?' }, scope, class: name, children }: FormProps): VNode {
  if (scope !== undefined) return <div class={name}>{children}</div>;
  return (
    <form method="post" action={target.action} enctype="multipart/form-data" class={name}>
      <button type="submit" disabled hidden />
      <HiddenFields fields={Object.entries(target.hidden ?? {})} />
      {children}
    </form>
  );
}

/**
 * The one form around all the cards of a page. For Enter in a list of choices, Chromium passes over a disabled button
 * and presses the next one. That must not be another card's Approve, so it is one that sends nothing.
 */
export function PageForm({ hidden, children }: Pick<FormTarget, 'hidden'> & Pick<FormProps, 'children'>): VNode {
  return (
    <Form target={{ action: '?', hidden }}>
      <button type="submit" formmethod="dialog" hidden />
      {children}
    </Form>
  );
}

interface TextAreaProps extends TextareaHTMLAttributes<HTMLTextAreaElement> {
  readonly text: string;
  readonly leastRows: number;
}

export function TextArea({ text, leastRows, ...attributes }: TextAreaProps): VNode {
  const rows = Math.min(20, Math.max(leastRows, text.split('\n').length, Math.ceil(text.length / 36)));
  return <textarea {...attributes} rows={rows} defaultValue={text} />;
}

interface ReasonProps extends FormPlace {
  readonly calls: readonly CallView[];
  readonly typed?: URLSearchParams;
  readonly note?: string;
}

/** Names the form's calls and asks for a reason, in a textarea since it may have several lines. */
export function ReasonField({ id, scope = '', calls, typed, note = 'kept with your decision' }: ReasonProps): VNode {
  const isTheirs = calls.some((call) => typed?.getAll('call').includes(call.id));
  const text = isTheirs ? withLineFeeds(typed?.get('reason') ?? '') : '';
  return (
    <>
      <HiddenFields fields={calls.map((call) => ['call', call.id])} scope={scope} />
      <label for={`${id}-reason`}>
        Reason <span class="type">optional, {note}</span>
      </label>
      <TextArea
        id={`${id}-reason`}
        name={`${scope}reason`}
        dir="auto"
        maxlength={LIMITS.reasonChars}
        text={text}
        leastRows={2}
      />
    </>
  );
}

interface ButtonProps extends FormPlace {
  readonly choice: string;
  readonly variant: 'primary' | 'danger' | 'minor' | 'plain';
  readonly children: ComponentChildren;
}

export function DecisionButton({ id, scope = '', choice, variant, children }: ButtonProps): VNode {
  return (
    <button type="submit" name={`${scope}decision`} value={choice} class={variant} aria-describedby={id}>
      {children}
    </button>
  );
}

interface SwitchProps extends FormPlace {
  readonly call: CallView;
  /** The editor to open. Without one, the edit is discarded. */
  readonly editor?: 'fields' | 'json';
  readonly children: ComponentChildren;
}

/** Starts or discards an edit. Inside a page's form it is a button, since a link would lose what has been typed. */
export function EditSwitch({ id, scope, target, call, editor, children }: SwitchProps): VNode {
  if (scope !== undefined) {
    return (
      <DecisionButton id={id} scope={scope} choice={editor ? `edit-${editor}` : 'discard'} variant="plain">
        {children}
      </DecisionButton>
    );
  }
  const query = new URLSearchParams(editor && { edit: call.id, ...(editor === 'json' && { as: 'json' }) });
  return (
    <a href={`${target?.action.split('?')[0] ?? ''}?${query}#${encodeURIComponent(call.id)}`} aria-describedby={id}>
      {children}
    </a>
  );
}
