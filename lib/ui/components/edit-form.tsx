/** @jsxRuntime automatic @jsxImportSource preact */
import type { VNode } from 'preact';
import type { Json } from '../../core/base/json.js';
import { clip } from '../../core/base/limits.js';
import { visibleLine } from '../../core/base/visible.js';
import type { CallView } from '../../core/wire/types.js';
import { controlJson, type Field, fieldsOf, wholeField } from '../forms/fields.js';
import type { FormState } from '../forms/form-state.js';
import { DecisionButton, EditSwitch, Form, type FormPlace, HiddenFields, ReasonField, TextArea } from './form-parts.js';
import { VisibleText } from './text.js';
import { KeyName } from './values.js';

const KIND_LABELS: Record<Field['kind'], string> = {
  text: 'text',
  number: 'number',
  choice: '',
  lines: 'one on each line',
  json: 'JSON',
};

const HELP_CHARS = 300;

function choiceLabel(choice: Json): string {
  if (typeof choice === 'boolean') return choice ? 'Yes' : 'No';
  if (choice === null) return '(no value)';
  return visibleLine(typeof choice === 'string' && choice.trim() !== '' ? choice : JSON.stringify(choice));
}

interface FieldProps {
  readonly id: string;
  readonly name: string;
  readonly field: Field;
  readonly text: string;
  readonly error?: string;
  /** The browser scrolls to this field. */
  readonly isFirstError: boolean;
}

function Control({ id, name, field, text, error, isFirstError }: FieldProps): VNode {
  const shared = {
    id,
    name,
    autocomplete: 'off',
    autofocus: isFirstError,
    'aria-invalid': error !== undefined || undefined,
    'aria-describedby': `${id}-notes`,
  };
  if (field.choices) {
    return (
      <select {...shared}>
        {(field.whenEmpty === 'left out' || field.group || field.value === undefined) && (
          <option value="" selected={text === ''}>
            (left out)
          </option>
        )}
        {field.choices.map((choice) => (
          <option value={controlJson(choice)} selected={controlJson(choice) === text}>
            {choiceLabel(choice)}
          </option>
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
      leastRows={field.kind === 'lines' ? 2 : 1}
    />
  );
}

/** The tool's description of the argument, and what leaving it empty means. */
function helpOf({ shape, whenEmpty }: Field): string {
  const fallback = whenEmpty === 'left out' ? shape.default : undefined;
  const ifEmpty = fallback === undefined ? '' : `If left out: ${clip(choiceLabel(fallback), HELP_CHARS)}.`;
  return [clip(shape.description ?? '', HELP_CHARS), ifEmpty].filter(Boolean).join(' ');
}

function LabelledField(props: FieldProps): VNode {
  const { id, field, error } = props;
  const help = helpOf(field);
  return (
    <div class="field">
      <label for={id}>
        {field.path.length === 0 && 'arguments'}
        {field.path.map((step, index) => (
          <>
            {index > 0 && ' › '}
            {typeof step === 'number' ? step + 1 : <KeyName name={step} />}
          </>
        ))}{' '}
        <span class="type">
          {[KIND_LABELS[field.kind], (field.whenEmpty ?? field.group) && 'optional'].filter(Boolean).join(', ')}
        </span>
      </label>
      <div id={`${id}-notes`}>
        {help && (
          <p class="note">
            <VisibleText text={help} />
          </p>
        )}
        {error && (
          <p class="error">
            <VisibleText text={error} />
          </p>
        )}
      </div>
      <Control {...props} />
    </div>
  );
}

interface EditFormProps extends FormPlace {
  readonly call: CallView;
  readonly form: FormState;
}

export function EditForm({ call, form: { typed, errors = {}, editing }, ...place }: EditFormProps): VNode {
  const sent = new Map(typed);
  const fields = editing?.asJson ? [wholeField(call)] : fieldsOf(call);
  const firstError = fields.find(({ name }) => errors[name]);
  return (
    <Form {...place} class="edit">
      <HiddenFields fields={[['editor', editing?.asJson ? 'json' : 'fields']]} scope={place.scope} />
      {fields.map((field) => (
        <LabelledField
          key={field.name}
          id={`${place.id}-${field.name}`}
          name={(place.scope ?? '') + field.name}
          field={field}
          text={sent.get(field.name) ?? field.text}
          error={errors[field.name]}
          isFirstError={field === firstError}
        />
      ))}
      <ReasonField {...place} calls={[call]} typed={typed} />
      <p class="note">Nothing is recorded until you have reviewed the changes.</p>
      <div class="buttons">
        <DecisionButton {...place} choice="edit" variant="primary">
          Review changes
        </DecisionButton>
      </div>
      <p class="links">
        <EditSwitch {...place} call={call}>
          Discard changes
        </EditSwitch>
        <EditSwitch {...place} call={call} editor={editing?.asJson ? 'fields' : 'json'}>
          {editing?.asJson ? 'Start over with fields' : 'Start over in JSON'}
        </EditSwitch>
      </p>
    </Form>
  );
}
