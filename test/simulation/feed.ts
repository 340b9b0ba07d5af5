import { partitionKey } from '../../lib/aws/layout.js';
import { type InputServices, type RelayInput, takeBatch } from '../../lib/aws/relay/inputs.js';
import type { JournalEvent } from '../../lib/core/journal/events.js';
import type { NextStep } from '../../lib/workflow/ports.js';
import type { Deployment } from './deployment.js';

type Delivery = RelayInput['Records'][number];

/** As the retry queue is set up in lib/cdk/relay.ts. */
const REDELIVERY_MS = 120_000;
const MOST_DELIVERIES = 30;

/** The journal's stream and the retry queue, which bring the relay its work: soon, late, twice or never. */
export class Feed {
  constructor(
    private readonly world: Deployment,
    private readonly services: InputServices,
    isStreamed: (event: JournalEvent) => boolean,
  ) {
    world.store.onInsert = (sessionId, event, NewImage) => {
      if (!isStreamed(event) || world.loses('stream record')) return;
      const Keys = { pk: { S: partitionKey('journal', sessionId) }, sk: { S: String(event.seq) } };
      this.deliver(`relay#${event.seq}`, { eventName: 'INSERT', dynamodb: { Keys, NewImage } });
    };
  }

  enqueue(message: object): void {
    this.deliver('relay-queue', { messageId: 'message', body: JSON.stringify(message) });
  }

  executionEnded(input: NextStep): void {
    if (!this.world.loses('status event')) this.enqueue({ detail: { input: JSON.stringify(input) } });
  }

  private deliver(name: string, record: Delivery): void {
    const { world, services } = this;
    const { kernel } = world;
    const attempt = async (count: number): Promise<void> => {
      const outcome = await world.invoke('relay', name, () => takeBatch(services, { Records: [record] }));
      const isDone = outcome?.value.batchItemFailures.length === 0;
      if (!isDone && count < MOST_DELIVERIES) kernel.outside(REDELIVERY_MS, () => attempt(count + 1));
    };
    kernel.outside(kernel.pick([0, 0, 300, 20_000]), () => attempt(1));
    if (!world.repeats()) return;
    kernel.seen.add('repeated stream record');
    kernel.outside(kernel.pick([0, 300, REDELIVERY_MS]), () => attempt(1));
  }
}
