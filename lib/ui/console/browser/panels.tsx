/** @jsxRuntime automatic @jsxImportSource preact */
import type { ComponentChildren, VNode } from 'preact';
import { BoldName, Name, TextBlock, VisibleText } from '../../components/text.js';
import { ValueTable } from '../../components/values.js';
import { count } from '../../components/wording.js';
import type { ConsoleInfo, ConsoleMail } from '../info.js';
import { download } from './actions.js';
import type { ConsoleProps } from './controller.js';

export function peopleOf(info: ConsoleInfo): string[] {
  return [...new Set(['local', ...Object.values(info.groups).flat()])];
}

function People({ controller }: ConsoleProps): ComponentChildren {
  const { state, info } = controller;
  return peopleOf(info).map((person) => {
    const groups = Object.keys(info.groups).filter((group) => info.groups[group]?.includes(person));
    return (
      <button
        key={person}
        type="button"
        class="small person"
        aria-pressed={person === state.user}
        onClick={() => controller.switchUser(person)}
      >
        <Name name={person} />{' '}
        <span class="type">
          <VisibleText text={groups.join(', ') || 'default user'} />
        </span>
      </button>
    );
  });
}

function Mail({ to, subject, text, link }: ConsoleMail): VNode {
  // Only the path is kept: a mail from before a restart may name another port.
  const path = /\/approvals\/[\w.-]+$/.exec(link)?.[0];
  return (
    <div class="mail">
      <p>
        <b>
          <VisibleText text={subject} />
        </b>
      </p>
      <p class="type">
        To <Name name={to} />
      </p>
      {path && (
        <a href={path} target="_blank" rel="noopener">
          Open the approval page
        </a>
      )}
      <details>
        <summary>Read the mail</summary>
        <TextBlock text={text} label="The mail" variant="code" />
      </details>
    </div>
  );
}

function Outbox({ mails }: { readonly mails: readonly ConsoleMail[] }): ComponentChildren {
  if (mails.length === 0) return <p class="note">Mail to approvers lands here. Nothing is really sent.</p>;
  return mails.map((mail, index) => <Mail key={`${index} ${mail.link}`} {...mail} />).reverse();
}

function Files({ controller }: ConsoleProps): ComponentChildren {
  const { state } = controller;
  const files = [
    ...state.artifacts.map(({ name, version, size }) => ({
      name,
      about: `version ${version}, ${count(size, 'byte')}`,
      url: `${state.path}/artifacts?${new URLSearchParams({ name })}`,
    })),
    ...state.files.map(({ path, size }) => ({
      name: path,
      about: `workspace, ${count(size, 'byte')}`,
      url: `${state.path}/files?${new URLSearchParams({ path })}`,
    })),
  ];
  if (files.length === 0) return <p class="note">Uploads and what tools save appear here.</p>;
  return files.map(({ name, about, url }) => (
    <div key={url} class="file row">
      <span id={url}>
        <BoldName name={name} /> <span class="type">{about}</span>
      </span>
      <button
        type="button"
        class="small"
        aria-describedby={url}
        onClick={() => controller.act((current) => download(current, name, url))}
      >
        Download
      </button>
    </div>
  ));
}

function Panel({
  id,
  title,
  children,
}: {
  readonly id: string;
  readonly title: string;
  readonly children: ComponentChildren;
}): VNode {
  return (
    <section class="card" aria-labelledby={`${id}-title`}>
      <h2 id={`${id}-title`}>{title}</h2>
      <div id={id}>{children}</div>
    </section>
  );
}

export function Panels({ controller }: ConsoleProps): VNode {
  const values = controller.state.sessionValues;
  return (
    <aside aria-label="People, mail and session data">
      <Panel id="users" title="People">
        <People controller={controller} />
      </Panel>
      <Panel id="outbox" title="Outbox">
        <Outbox mails={controller.mails} />
      </Panel>
      <Panel id="state" title="State">
        {Object.keys(values).length > 0 ? <ValueTable values={values} /> : <p class="note">Nothing is stored yet.</p>}
      </Panel>
      <Panel id="files" title="Files">
        <Files controller={controller} />
      </Panel>
    </aside>
  );
}
