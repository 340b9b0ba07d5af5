/** @jsxRuntime automatic @jsxImportSource preact */
import type { VNode } from 'preact';
import type { CallView } from '../../core/wire/types.js';
import type { Review } from '../forms/form-state.js';
import { changedFields } from '../forms/read-edit.js';
import { DecisionButton, EditSwitch, Form, type FormPlace, HiddenFields, ReasonField } from './form-parts.js';
import { Name } from './text.js';

/* The forms that vote. */

interface DecisionFormProps extends FormPlace {
  readonly call: CallView;
  /** What to fill the fields with. */
  readonly typed?: URLSearchParams;
  readonly denyOnly?: boolean;
}

export function DecisionForm({ call, typed, denyOnly, ...place }: DecisionFormProps): VNode {
  return (
    <Form {...place} class="decide">
      <ReasonField {...place} calls={[call]} typed={typed} />
      <div class="buttons">
        {!denyOnly && (
          <DecisionButton {...place} choice="approve" variant="primary">
            Approve
          </DecisionButton>
        )}
        <DecisionButton {...place} choice="deny" variant="danger">
          Deny
        </DecisionButton>
      </div>
      {!denyOnly && call.can_remember && (
        <div class="buttons">
          <DecisionButton {...place} choice="remember" variant="minor">
            Approve, and always allow <Name name={call.name} /> in this session
          </DecisionButton>
        </div>
      )}
    </Form>
  );
}

/** A part of the page's form. */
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
      <ReasonField id="all" calls={calls} typed={typed} note="added to each call's own" />
      <div class="buttons">
        <DecisionButton id="all" choice="approve" variant="primary">
          Approve all {calls.length}
        </DecisionButton>
        <DecisionButton id="all" choice="deny" variant="danger">
          Deny all {calls.length}
        </DecisionButton>
      </div>
    </section>
  );
}

function ConfirmLabel({ edited }: { readonly edited: CallView }): VNode {
  if (edited.can_decide) return <>Approve with these changes</>;
  return (
    <>
      Send these changes to <Name name={edited.approvers} />
    </>
  );
}

/** Sends the edit's fields once more, so that the server keeps nothing between the review and the vote. */
export function ReviewForm({
  call,
  review,
  ...place
}: FormPlace & { readonly call: CallView; readonly review: Review }): VNode {
  const changes = changedFields(call, review.typed).map(([{ name }, text]) => [name, text] as const);
  return (
    <Form {...place} class="decide">
      <HiddenFields fields={[...changes, ['reviewed', review.digest]]} scope={place.scope} />
      <ReasonField {...place} calls={[call]} typed={review.typed} />
      <div class="buttons">
        <DecisionButton {...place} choice="confirm" variant="primary">
          <ConfirmLabel edited={review.call} />
        </DecisionButton>
      </div>
      <div class="buttons">
        <DecisionButton {...place} choice="revise" variant="minor">
          Back to editing
        </DecisionButton>
      </div>
      <p class="links">
        <EditSwitch {...place} call={call}>
          Discard changes
        </EditSwitch>
      </p>
    </Form>
  );
}
