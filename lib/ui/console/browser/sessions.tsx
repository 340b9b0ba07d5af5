/** @jsxRuntime automatic @jsxImportSource preact */
import type { VNode } from 'preact';
import type { SessionEntry } from '../../../core/wire/types.js';
import { Name } from '../../components/text.js';
import type { ConsoleProps } from './controller.js';
import { addressOf } from './place.js';
import type { SessionList } from './session-list.js';

const STATUSES: Record<SessionEntry['status'], [tone: string, label: string]> = {
  running: ['open', 'Running'],
  pending_approval: ['warn', 'Waiting'],
  complete: ['good', 'Complete'],
  failed: ['bad', 'Failed'],
  cancelled: ['quiet', 'Cancelled'],
  idle: ['quiet', 'Upload'],
};

const KINDS: [SessionList['kind'], string][] = [
  ['agent', 'Conversations'],
  ['call', 'Tool calls'],
  ['gate', 'Gate runs'],
  ['', 'All kinds'],
];

const TIME = new Intl.DateTimeFormat(undefined, { day: 'numeric', month: 'short', hour: 'numeric', minute: '2-digit' });

function SessionLink({ controller, entry }: ConsoleProps & { readonly entry: SessionEntry }): VNode {
  const place = { user: controller.sessions.user, session: entry.session_id };
  const isOpen = entry.session_id === controller.state.sessionId;
  const [tone, label] = STATUSES[entry.status];

  /** A click that asks for a new tab or window is left to the browser. */
  function onClick(event: MouseEvent): void {
    if (event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    if (!isOpen) controller.go(place);
  }

  return (
    <a href={addressOf(place)} aria-current={isOpen ? 'page' : undefined} onClick={onClick}>
      <span class="title">
        <Name name={entry.title} />
      </span>{' '}
      <span class="row">
        <time class="type" datetime={entry.at}>
          {TIME.format(new Date(entry.at))}
        </time>{' '}
        <span class={`badge ${tone}`}>{label}</span>
      </span>
    </a>
  );
}

export function Sessions({ controller }: ConsoleProps): VNode {
  const { sessions, state, info } = controller;

  function onKindChosen({ currentTarget }: { currentTarget: HTMLSelectElement }): void {
    sessions.showKind(currentTarget.value as SessionList['kind']);
    controller.act(() => undefined);
  }

  return (
    <nav id="sessions" aria-labelledby="sessions-title">
      <h2 id="sessions-title">Sessions</h2>
      <select aria-label="Kind of session" value={sessions.kind} onChange={onKindChosen}>
        {KINDS.map(([kind, label]) => (
          <option key={kind} value={kind}>
            {label}
          </option>
        ))}
      </select>
      <button
        type="button"
        class="small"
        hidden={!info.takesPrompts}
        onClick={() => controller.go({ user: state.user })}
      >
        New session
      </button>
      <ul hidden={!sessions.entries?.length}>
        {sessions.entries?.map((entry) => (
          <li key={entry.session_id}>
            <SessionLink controller={controller} entry={entry} />
          </li>
        ))}
        {sessions.hasMore && (
          <li>
            <button type="button" class="small" onClick={() => controller.act(() => sessions.showMore())}>
              Show older
            </button>
          </li>
        )}
      </ul>
      {sessions.entries?.length === 0 && (
        <p class="note">
          <Name name={sessions.user} /> has none yet.
        </p>
      )}
    </nav>
  );
}
