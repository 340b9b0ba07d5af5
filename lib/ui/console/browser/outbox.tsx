/** @jsxRuntime automatic @jsxImportSource preact */
import type { ComponentChildren, VNode } from 'preact';
import { Name, TextBlock, VisibleText } from '../../components/text.js';
import type { ConsoleMail, MailLink } from '../info.js';
import type { ConsoleProps } from './controller.js';

const LINKS: Record<MailLink['state'], { tone: string; badge: string; label?: string }> = {
  waiting: { tone: 'warn', badge: 'Waiting', label: 'Open the approval page' },
  'sign-in': { tone: 'open', badge: 'Unused', label: 'Sign in to the inbox' },
  settled: { tone: 'quiet', badge: 'Nothing to decide', label: 'See what came of it' },
  dead: { tone: 'quiet', badge: 'Link no longer works' },
};

function isLive({ link }: ConsoleMail): boolean {
  return link?.state === 'waiting' || link?.state === 'sign-in';
}

function Mail({ mail }: { readonly mail: ConsoleMail }): VNode {
  const { to, subject, text, link } = mail;
  const shown = link && LINKS[link.state];
  return (
    <div class={isLive(mail) ? 'mail' : 'mail past'}>
      <p>
        <b>
          <VisibleText text={subject} />
        </b>
      </p>
      <p class="row">
        <span class="type">
          To <Name name={to} />
        </span>{' '}
        {shown && <span class={`badge ${shown.tone}`}>{shown.badge}</span>}
      </p>
      {shown?.label && (
        <a href={link?.path} target="_blank" rel="noopener">
          {shown.label}
        </a>
      )}
      <details>
        <summary>Read the mail</summary>
        <TextBlock text={text} label="The mail" variant="code" />
      </details>
    </div>
  );
}

/** The mails that wait for someone come first, and within each part the latest. */
export function Outbox({ controller: { mails, outboxProblem } }: ConsoleProps): ComponentChildren {
  if (outboxProblem) {
    return (
      <p class="callout warn">
        The outbox cannot be read. <VisibleText text={outboxProblem} />
      </p>
    );
  }
  if (mails.length === 0) return <p class="note">Mail to approvers lands here. Nothing is really sent.</p>;
  return mails
    .map((mail, index) => ({ mail, key: `${index} ${mail.link?.path}` }))
    .reverse()
    .sort((a, b) => Number(isLive(b.mail)) - Number(isLive(a.mail)))
    .map(({ mail, key }) => <Mail key={key} mail={mail} />);
}
