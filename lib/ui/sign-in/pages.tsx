/** @jsxRuntime automatic @jsxImportSource preact */
import type { ComponentChildren, VNode } from 'preact';
import { SESSION_HOURS, SIGN_IN_LINK_MINUTES } from '../../core/agent/sign-in.js';
import { renderDocument } from '../components/document.js';
import { VisibleText } from '../components/text.js';
import { OIDC_START_PATH, SIGN_IN_PATH } from './paths.js';
import { SIGN_IN_STYLE } from './style.js';

const NOTICES = {
  'signed-out': ['good', 'You are signed out.'],
  'session-ended': ['warn', 'Your session had ended, so nothing was changed. Sign in, then do it again.'],
  'invalid-link': ['warn', 'That link is too old, or was cut short on its way here. Ask for a new one.'],
  'stale-attempt': ['warn', 'That sign-in took too long, or began in another tab or browser. Try again.'],
  declined: ['warn', 'The sign-in was cancelled or refused.'],
  'provider-failed': ['bad', 'The sign-in could not be completed. Try again, and tell your administrator if it lasts.'],
  'not-a-member': ['bad', 'This account is not an approver or an auditor here. Your administrator can add it.'],
  unverified: ['bad', 'This account has no verified address. Your administrator can add it by its subject.'],
} as const;

export type Notice = keyof typeof NOTICES;

const UNUSABLE_LINKS = {
  used: ['This link has been used', 'A sign-in link works only once.'],
  expired: ['This link has expired', `A sign-in link works for ${SIGN_IN_LINK_MINUTES} minutes.`],
  'other-browser': [
    'This link is for another browser',
    'It works only where it was asked for. Open it there, or get a new one to sign in here.',
  ],
} as const;

function render(title: string, content: VNode, footer?: ComponentChildren): string {
  const body = (
    <body class="sign-in">
      <header>
        <p class="brand">Countersign</p>
      </header>
      <main class="card">
        <h1>{title}</h1>
        {content}
      </main>
      {footer && <footer>{footer}</footer>}
    </body>
  );
  return renderDocument({ title, style: SIGN_IN_STYLE, body });
}

function Introduction({ notice }: { readonly notice?: Notice }): VNode {
  if (!notice) return <p class="lead">See what waits for your approval, and what has been decided.</p>;
  const [tone, text] = NOTICES[notice];
  return (
    <p class={`callout ${tone}`} role={tone === 'good' ? 'status' : 'alert'}>
      {text}
    </p>
  );
}

function withNext(path: string, next: string): string {
  return `${path}?${new URLSearchParams({ next })}`;
}

interface MailForm {
  readonly next: string;
  readonly notice?: Notice;
  /** What was sent in place of an address. */
  readonly mistyped?: string;
}

export function renderMailForm({ next, notice, mistyped }: MailForm): string {
  const isMistyped = mistyped !== undefined;
  return render(
    'Sign in',
    <form method="post" action={SIGN_IN_PATH}>
      <Introduction notice={notice} />
      <input type="hidden" name="next" value={next} />
      <label for="email">Work email</label>
      <input
        id="email"
        name="email"
        type="email"
        autocomplete="email"
        required
        value={mistyped}
        aria-invalid={isMistyped || undefined}
        aria-describedby={isMistyped ? 'mistake' : undefined}
      />
      {isMistyped && (
        <p id="mistake" class="mistake" role="alert">
          Enter one address, such as name@example.com.
        </p>
      )}
      <button type="submit" class="primary">
        Email me a sign-in link
      </button>
    </form>,
    <p>For approvers and auditors.</p>,
  );
}

/** The same for every address, whether or not a mail went out. */
export function renderSentPage(next: string): string {
  return render(
    'Check your mail',
    <>
      <p class="lead">
        If the address is an approver's or an auditor's, a link is on its way. Open it <b>in&nbsp;this&nbsp;browser</b>{' '}
        within {SIGN_IN_LINK_MINUTES} minutes.
      </p>
      <details>
        <summary>No mail?</summary>
        <ul>
          <li>Look in your spam folder for “Sign in to Countersign”.</li>
          <li>If an earlier mail asked you to confirm a subscription, confirm it, then ask again.</li>
          <li>Only a few links are sent in a row. Open any sign-in mail from the past day, and it will get you in.</li>
        </ul>
      </details>
    </>,
    <a href={withNext(SIGN_IN_PATH, next)}>Use another address</a>,
  );
}

/** Its forms post to the link itself. */
export function renderLinkPage(
  state: 'ready' | keyof typeof UNUSABLE_LINKS,
  { person, next }: { readonly person: string; readonly next: string },
): string {
  if (state === 'ready') {
    return render(
      'Finish signing in',
      <form method="post">
        <p class="lead">
          You will be signed in as{' '}
          <b>
            <VisibleText text={person} />
          </b>{' '}
          for {SESSION_HOURS} hours, or until you sign out.
        </p>
        <button type="submit" class="primary">
          Sign in
        </button>
      </form>,
    );
  }
  const [title, explanation] = UNUSABLE_LINKS[state];
  return render(
    title,
    <form method="post">
      <p class="lead">{explanation}</p>
      <input type="hidden" name="replace" value="yes" />
      <button type="submit" class="primary">
        Email me a new link
      </button>
    </form>,
    <a href={next}>Go to the inbox</a>,
  );
}

export interface ProviderPage {
  /** The URL that the provider sends people back to, which must be where the attempt's cookie is set. */
  readonly site: string;
  readonly issuer: string;
  readonly next: string;
  readonly notice?: Notice;
  /** Who the provider says signed in, where that is nobody whom we know. */
  readonly account?: { readonly email?: string; readonly subject?: string };
}

/** A link and not a form, since the page's policy lets no form lead to another site. */
export function renderProviderPage({ site, issuer, next, notice, account }: ProviderPage): string {
  const start = withNext(site + OIDC_START_PATH, next);
  const anotherAccount = `${start}&again`;
  return render(
    'Sign in',
    <>
      <Introduction notice={notice} />
      {account && (
        <dl class="account">
          <Detail name="Address" value={account.email} />
          <Detail name="Subject" value={account.subject} />
        </dl>
      )}
      <a class="go" href={account ? anotherAccount : start}>
        {account ? 'Use another account' : 'Sign in with your work account'}
      </a>
    </>,
    <>
      <p>You sign in at {new URL(issuer).host}.</p>
      {notice && !account && <a href={anotherAccount}>Use another account</a>}
    </>,
  );
}

function Detail({ name, value }: { readonly name: string; readonly value?: string }): VNode | null {
  if (value === undefined) return null;
  return (
    <>
      <dt>{name}</dt>
      <dd class="code">
        <VisibleText text={value} />
      </dd>
    </>
  );
}

export function renderProblemPage(message: string, back: string): string {
  return render(
    'That did not work',
    <>
      <p class="lead">
        <VisibleText text={message} />
      </p>
      <a class="go" href={back}>
        Back to the inbox
      </a>
    </>,
  );
}
