/** @jsxRuntime automatic @jsxImportSource preact */
import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { VisibleText } from '../../components/text.js';
import { TopBar } from '../top-bar.js';
import { ask, cancel, upload } from './actions.js';
import type { ConsoleProps } from './controller.js';
import { Panels, peopleOf } from './panels.js';
import { Inbox } from './requests.js';
import { Timeline } from './timeline.js';

function UserSwitch({ controller }: ConsoleProps): VNode {
  const { state, info } = controller;
  const field = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    if (field.current) field.current.value = state.user;
  }, [state]);

  function onSubmit(event: Event): void {
    event.preventDefault();
    controller.switchUser(field.current?.value.trim() || 'local');
  }

  return (
    <form id="switch" onSubmit={onSubmit}>
      <label for="user">Acting as</label>
      <input
        ref={field}
        id="user"
        list="people"
        maxlength={254}
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
        required
      />
      <datalist id="people">
        {peopleOf(info).map((person) => (
          <option key={person}>{person}</option>
        ))}
      </datalist>
      <button type="submit">Switch</button>
    </form>
  );
}

function Composer({ controller }: ConsoleProps): VNode {
  const { isBusy } = controller.state;
  const promptField = useRef<HTMLTextAreaElement>(null);
  const fileField = useRef<HTMLInputElement>(null);
  const sendButton = useRef<HTMLButtonElement>(null);

  /** A prompt that is refused goes back into the field. */
  function onSubmit(event: Event): void {
    event.preventDefault();
    const field = promptField.current;
    if (!field) return;
    const prompt = field.value;
    field.value = '';
    controller.act((state) =>
      ask(state, prompt).catch((error) => {
        field.value ||= prompt;
        throw error;
      }),
    );
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    sendButton.current?.click();
  }

  function onFilesChosen({ currentTarget: field }: { currentTarget: HTMLInputElement }): void {
    const files = [...(field.files ?? [])];
    field.value = '';
    controller.act(async (state) => {
      for (const file of files) await upload(state, file);
    });
  }

  return (
    <form id="composer" hidden={controller.info.agent === undefined} onSubmit={onSubmit}>
      <textarea
        ref={promptField}
        id="prompt"
        rows={1}
        aria-label="Message to the agent"
        placeholder="Message the agent"
        required
        onKeyDown={onKeyDown}
      />
      <input ref={fileField} id="file" type="file" multiple hidden onChange={onFilesChosen} />
      <button type="button" disabled={isBusy} onClick={() => fileField.current?.click()}>
        Upload a file
      </button>
      <button type="button" class="danger" hidden={!isBusy} onClick={() => controller.act(cancel)}>
        Cancel run
      </button>
      <button ref={sendButton} type="submit" class="primary" disabled={isBusy}>
        Send
      </button>
    </form>
  );
}

export function Console({ controller }: ConsoleProps): VNode {
  const { state, info, problem } = controller;
  return (
    <>
      <TopBar info={info}>
        <UserSwitch controller={controller} />
      </TopBar>
      <div class="columns">
        <main>
          <section aria-labelledby="inbox-title">
            <h2 id="inbox-title">Inbox</h2>
            <div id="inbox">
              <Inbox key={state.user} controller={controller} />
            </div>
          </section>
          <section aria-labelledby="session-title" hidden={info.agent === undefined}>
            <div class="row">
              <h2 id="session-title">
                Session{' '}
                <code id="session" class="type">
                  {state.sessionId}
                </code>
              </h2>
              <button
                type="button"
                class="small"
                onClick={() => controller.switchUser(state.user, { newSession: true })}
              >
                New session
              </button>
            </div>
            <div id="timeline" role="log" aria-labelledby="session-title">
              <Timeline key={state.sessionId} controller={controller} />
            </div>
          </section>
          <div class="dock">
            <div id="problem" role="alert">
              {problem && (
                <p class="callout bad">
                  <VisibleText text={problem} />
                </p>
              )}
            </div>
            <Composer controller={controller} />
          </div>
        </main>
        <Panels controller={controller} />
      </div>
    </>
  );
}
