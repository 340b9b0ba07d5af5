/** @jsxRuntime automatic @jsxImportSource preact */
import type { VNode } from 'preact';
import { headingOf } from '../../core/approval/call-wording.js';
import type { Standing } from '../../core/approval/inbox-views.js';
import { statusLabelOf, statusOf } from '../components/call-status.js';
import { Name, VisibleText } from '../components/text.js';
import { count } from '../components/wording.js';
import { renderInboxPage, type Visit } from './layout.js';
import { keyOf, requestPath } from './paths.js';
import { fitsList } from './waiting-call.js';

/* Says where calls stand after a form was sent. It goes by the journal, so no address can make it claim a decision. */

export type Sent = 'approve' | 'deny';

interface Receipt {
  /** `yours`: the viewer's vote is stored, and is the one they sent. `open`: they can still decide the call. */
  readonly state: 'yours' | 'open' | 'closed';
  readonly text: string;
}

function receiptOf({ ref, shown }: Standing, { person, now }: Visit, sent?: Sent): Receipt {
  if (!shown) return { state: 'closed', text: 'It has been deleted, or is not yours to decide.' };
  const { call, request } = shown;
  if (call.id !== ref.callId) {
    return { state: 'closed', text: `${call.edited_by} edited it after it was shown here. Read it again.` };
  }
  const status = statusOf(call, now);
  const own = call.votes.find(({ by }) => by === person);
  if (own && sent && own.approved !== (sent === 'approve')) {
    return { state: 'closed', text: `You had already ${own.approved ? 'approved' : 'denied'} it, and that stands.` };
  }
  if (own) {
    const { title } = statusLabelOf(request, call, now);
    const rest = status !== 'approved' || (call.result && call.result !== 'running') ? ` ${title}.` : '';
    return {
      state: 'yours',
      text: own.approved ? `You approved it.${call.result === 'ok' ? ' It ran.' : rest}` : 'You denied it.',
    };
  }
  if (status === 'approved' || status === 'denied') {
    const people = call.votes.filter(({ approved }) => approved === (status === 'approved')).map(({ by }) => by);
    return { state: 'closed', text: `Already ${status} by ${people.join(' and ')}.` };
  }
  if (status === 'expired') return { state: 'closed', text: 'The time to decide ran out, which counts as a denial.' };
  if (status === 'cancelled') return { state: 'closed', text: 'The request was cancelled.' };
  if (!call.can_decide) return { state: 'closed', text: 'Someone else has to decide it.' };
  if (sent === 'approve' && !fitsList(shown)) return { state: 'open', text: 'Open it to read and approve it.' };
  return { state: 'open', text: sent ? 'It still waits for you. Try again.' : 'It waits for you.' };
}

interface ReceiptsProps {
  readonly standings: readonly Standing[];
  readonly visit: Visit;
  readonly sent?: Sent;
}

export function Receipts({ standings, visit, sent }: ReceiptsProps): VNode | null {
  if (standings.length === 0) return null;
  const receipts = standings.map((standing) => ({ ...standing, ...receiptOf(standing, visit, sent) }));
  const refused = receipts.filter(({ state }) => state !== 'yours');
  const recorded = receipts.filter(({ state }) => state === 'yours');
  return (
    <div id="receipts" class="card" role={refused.length > 0 ? 'alert' : 'status'}>
      <h2>
        {count(recorded.length, 'decision')} recorded{refused.length > 0 && `, ${refused.length} not`}
      </h2>
      <ul>
        {[...refused, ...recorded].map(({ ref, shown, state, text }) => (
          <li>
            {shown ? (
              <a href={requestPath(ref.requestId)}>
                <Name name={headingOf(shown.call)} />
              </a>
            ) : (
              <code>{ref.requestId}</code>
            )}{' '}
            <p
              class={`receipt ${state === 'yours' ? 'good' : sent ? 'bad refused' : 'quiet'}`}
              data-receipt={keyOf(ref)}
              data-state={state}
            >
              {sent && state !== 'yours' && <b>Not recorded. </b>}
              <VisibleText text={text} />
            </p>
          </li>
        ))}
      </ul>
    </div>
  );
}

export function renderReceiptsPage(visit: Visit, standings: readonly Standing[]): string {
  return renderInboxPage(visit, { title: 'Where these calls stand' }, <Receipts standings={standings} visit={visit} />);
}
