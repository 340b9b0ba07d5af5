/** @jsxRuntime automatic @jsxImportSource preact */
import type { ComponentChildren, VNode } from 'preact';
import { EXPLANATION_TITLE } from '../../core/approval/call-wording.js';
import { runKindOf } from '../../core/journal/events.js';
import type { RequestView } from '../../core/wire/types.js';
import { withLineFeeds } from '../forms/fields.js';
import { BoldName, Name, TextBlock, Time } from './text.js';
import { count, sizeText } from './wording.js';

/* What led to a request: who asked, and what the user and the model said. */

interface ContextProps {
  readonly request: RequestView;
}

interface OriginProps extends ContextProps {
  /** Takes the place of the request's prompt. */
  readonly prompt?: VNode;
  /** Goes beside the time of the request. */
  readonly children?: ComponentChildren;
}

export function Origin({ request, prompt, children }: OriginProps): VNode {
  const kind = runKindOf(request);
  return (
    <div class="origin">
      <p>
        <BoldName name={request.requester} /> {kind === 'gate' && 'asked for approval before going ahead.'}
        {kind === 'call' && 'asked to use a tool, which runs once it is approved.'}
        {kind === 'agent' && (
          <>
            asked the agent <BoldName name={request.agent} />
            {request.prompt ? ':' : '.'}
          </>
        )}
      </p>
      {request.prompt &&
        (prompt ?? <TextBlock text={withLineFeeds(request.prompt)} label="The prompt" variant="prompt" />)}
      <p class="note row">
        <span>
          Requested <Time iso={request.requested_at} />
        </span>{' '}
        {children}
      </p>
    </div>
  );
}

/** What the model wrote beside its calls. It may be mistaken or misled, so it belongs after the facts. */
export function Explanation({ request: { explanation } }: ContextProps): VNode | null {
  if (!explanation) return null;
  return (
    <>
      <h3>{EXPLANATION_TITLE}</h3>
      <TextBlock text={withLineFeeds(explanation)} label="The model's explanation" variant="said" />
    </>
  );
}

/** The last turns and the uploads, whose links lead to `address`: the request's own page. */
export function Conversation({ request, address = '' }: ContextProps & { readonly address?: string }): VNode | null {
  if (!request.conversation) return null;
  const { turns, earlier_turns, uploads, earlier_uploads } = request.conversation;
  return (
    <section class="card" aria-labelledby="conversation">
      <h2 id="conversation">The conversation</h2>
      <p class="note">
        What was said up to this request, without the results of tools.
        {earlier_turns > 0 && ` Left out: ${count(earlier_turns, 'earlier message')}.`}
      </p>
      <ol class="turns">
        {turns.map(({ role, text }) => (
          <li class={role}>
            <span class="type">{role === 'user' ? <Name name={request.requester} /> : 'The model'}</span>{' '}
            <TextBlock text={withLineFeeds(text)} label="A message" variant={role === 'user' ? undefined : 'said'} />
          </li>
        ))}
      </ol>
      {uploads.length > 0 && (
        <>
          <h3>Uploaded files</h3>
          <ul class="uploads">
            {uploads.map(({ index, name, size }) => (
              <li class="row">
                <a href={`${address}?upload=${index}`}>
                  <Name name={name} />
                </a>{' '}
                <span class="type">{sizeText(size)}</span>
              </li>
            ))}
          </ul>
          <p class="note">
            They download as they were sent, so open them with the care that you give an attachment.
            {earlier_uploads > 0 && ` Left out: ${count(earlier_uploads, 'earlier file')}.`}
          </p>
        </>
      )}
    </section>
  );
}
