/** @jsxRuntime automatic @jsxImportSource preact */
import type { VNode } from 'preact';
import { JournalEntry, Step } from '../journal-entry.js';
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
  const { events, requests, inbox, isBusy, user } = controller.state;
  if (events.length === 0) return inbox.size > 0 ? null : <Welcome />;
  const isPaused = [...requests.values()].some(({ tools }) => tools.some((call) => call.status === 'pending'));
  return (
    <>
      {events.map((event) => {
        const request = requests.get(event.seq);
        return request ? (
          <RequestCards key={event.seq} controller={controller} request={request} />
        ) : (
          <JournalEntry key={event.seq} event={event} owner={user} />
        );
      })}
      {isBusy && !isPaused && <Step>Working…</Step>}
    </>
  );
}
