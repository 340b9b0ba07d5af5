/** @jsxRuntime automatic @jsxImportSource preact */
import type { VNode } from 'preact';
import { BoldName } from '../../components/text.js';
import { JournalEntry, Step } from '../journal-entry.js';
import { transferOutcomes } from '../transfers.js';
import type { ConsoleProps } from './controller.js';
import { RequestCards } from './requests.js';

function Welcome(): VNode {
  return (
    <div class="welcome">
      <b>Try an approval from start to end.</b>
      <ol>
        <li>Ask the agent for something that needs approval. With the refund example: “Refund order A17”.</li>
        <li>When the run pauses, switch to an approver and decide, or open their link from the outbox.</li>
        <li>Switch back to read the answer.</li>
      </ol>
    </div>
  );
}

export function Timeline({ controller }: ConsoleProps): VNode | null {
  const { events, requests, inbox, isBusy, isLoaded, isMissing, user } = controller.state;
  if (isMissing) {
    return (
      <p class="callout warn">
        <BoldName name={user} /> has no session with this id. It was deleted, is someone else's, or is in another data
        folder.
      </p>
    );
  }
  if (events.length === 0) return inbox.size > 0 || !isLoaded ? null : <Welcome />;
  const transfers = transferOutcomes(events);
  const isPaused = [...requests.values()].some(({ tools }) => tools.some((call) => call.status === 'pending'));
  return (
    <>
      {events.map((event) => {
        const request = requests.get(event.seq);
        return request ? (
          <RequestCards key={event.seq} controller={controller} request={request} />
        ) : (
          <JournalEntry key={event.seq} event={event} owner={user} transfer={transfers.get(event.seq)} />
        );
      })}
      {isBusy && !isPaused && <Step>Working…</Step>}
    </>
  );
}
