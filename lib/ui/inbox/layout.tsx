/** @jsxRuntime automatic @jsxImportSource preact */
import type { ComponentChildren, VNode } from 'preact';
import { renderDocument } from '../components/document.js';
import { Name } from '../components/text.js';
import { CSRF_FIELD, SIGN_OUT_PATH } from '../sign-in/paths.js';
import { SCRIPT } from './built-script.js';
import { Problem } from './parts.js';
import { PATHS } from './paths.js';
import { INBOX_STYLE } from './style.js';

/** Who is looking, and when. */
export interface Visit {
  readonly person: string;
  readonly csrf: string;
  readonly now: number;
  readonly groups: readonly string[];
  readonly isAuditor: boolean;
  /** The unknown outcomes that their groups have to resolve. */
  readonly unknown: number;
}

type Tab = 'waiting' | 'history' | 'unknown' | 'log' | 'charts';

export interface Frame {
  readonly title: string;
  readonly tab?: Tab;
  /** One column, as wide as the approval page. */
  readonly isNarrow?: boolean;
}

export function CsrfField({ visit }: { readonly visit: Visit }): VNode {
  return <input type="hidden" name={CSRF_FIELD} value={visit.csrf} />;
}

function Tabs({ visit, current }: { readonly visit: Visit; readonly current?: Tab }): VNode {
  const isApprover = visit.groups.length > 0;
  const tabs: [tab: Tab, label: string, isShown: boolean][] = [
    ['waiting', 'Waiting', isApprover],
    ['history', 'Decided', isApprover],
    ['log', 'Log', visit.isAuditor],
    ['charts', 'Charts', visit.isAuditor],
    ['unknown', 'To resolve', true],
  ];
  return (
    <nav aria-label="Inbox">
      {tabs.map(
        ([tab, label, isShown]) =>
          isShown && (
            <a href={PATHS[tab]} aria-current={tab === current ? 'page' : undefined}>
              {label}{' '}
              {tab === 'unknown' && (
                <span id="unknown-count" class="pill warn" data-live>
                  {visit.unknown || ''}
                </span>
              )}
            </a>
          ),
      )}
    </nav>
  );
}

export function renderInboxPage(visit: Visit, { title, tab, isNarrow }: Frame, main: ComponentChildren): string {
  const body = (
    <body class="inbox" data-csrf={visit.csrf} data-now={visit.now}>
      <header class="top">
        <a class="skip" href="#main">
          Skip to the content
        </a>
        <p class="brand">Countersign</p>
        <Tabs visit={visit} current={tab} />
        <form method="post" action={SIGN_OUT_PATH} class="account">
          <CsrfField visit={visit} />
          <Name name={visit.person} />
          <button type="submit">Sign out</button>
        </form>
      </header>
      <main id="main" class={isNarrow ? 'sheet' : undefined} tabindex={-1}>
        {main}
        <p id="toast" role="alert" />
        <p id="news" class="unseen" role="status" />
      </main>
      {/* Inline, since a second request would often start a second Lambda process. The page's policy names its hash. */}
      <script type="module" dangerouslySetInnerHTML={{ __html: SCRIPT }} />
    </body>
  );
  return renderDocument({ title, style: INBOX_STYLE, body });
}

export function renderRefusalPage(visit: Visit, message: string): string {
  return renderInboxPage(
    visit,
    { title: 'This cannot be shown', isNarrow: true },
    <>
      <h1>This cannot be shown</h1>
      <Problem message={message} />
    </>,
  );
}
