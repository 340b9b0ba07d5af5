import type { ModelRequest } from '../../lib/core/agent/model.js';
import type { JsonObject } from '../../lib/core/base/json.js';
import type { JournalEvent } from '../../lib/core/journal/events.js';
import type { CallView, Decision } from '../../lib/core/wire/types.js';
import type { Notice } from '../../lib/workflow/ports.js';
import { type Conditions, type Market, PRICES } from './company.js';
import { Deployment } from './deployment.js';
import type { Task } from './kernel.js';
import type { Scenario } from './scenario.js';

export const SESSION = 's';

/** When something happened: the true time, and how many events had been written by then. */
export interface Moment {
  readonly time: number;
  readonly written: number;
}

export interface Effect extends Moment {
  readonly tool: string;
  readonly args: JsonObject;
  readonly key: string;
  /** Whether an earlier attempt with this key could still act. */
  readonly overlaps: boolean;
  readonly task: Task;
  readonly conditions: Conditions;
}

/** One time that a tool's gate or facts ran. `task` is the one that used the answer. */
export interface Reading extends Moment {
  readonly hook: 'gate' | 'facts';
  readonly args: JsonObject;
  readonly key: string;
  readonly task: Task;
  readonly conditions: Conditions;
  readonly failed: boolean;
}

export type Shown = Pick<CallView, 'args' | 'facts' | 'warning'>;

/** What a person sent, what they had been shown by call id, and whether the API said yes. */
export interface Ballot {
  readonly person: string;
  readonly channel: 'api' | 'link';
  readonly time: number;
  /** The `seq` of the request. */
  readonly request: number;
  readonly decisions: readonly (Decision & { id: string })[];
  readonly shown: ReadonlyMap<string, Shown>;
  acknowledged?: Moment;
}

/** Everything that could be observed from outside the product in one schedule. */
export class World extends Deployment {
  readonly effects: Effect[] = [];
  readonly readings: Reading[] = [];
  readonly ballots: Ballot[] = [];
  readonly mails: (Notice & Moment)[] = [];
  readonly failedMails: Notice[] = [];
  readonly prompts: (ModelRequest & Moment & { task: Task })[] = [];
  /** Runs as the API reported them to their owner. */
  readonly answers: (Moment & { run: any })[] = [];
  market: Market;
  constructor(override readonly scenario: Scenario) {
    super(scenario);
    this.market = { price: PRICES[0]!, feed: scenario.feed ?? 'steady', policy: 'usual' };
  }

  change(to: Partial<Market>): void {
    this.market = { ...this.market, ...to };
    this.kernel.log(`MARKET ${JSON.stringify(this.market)}`);
  }

  movePrice(): void {
    this.change({ price: PRICES[(PRICES.indexOf(this.market.price) + 1) % PRICES.length]! });
  }

  get moment(): Moment {
    return { time: this.kernel.now, written: this.store.written.length };
  }

  newest<T extends JournalEvent['type']>(type: T): Extract<JournalEvent, { type: T }> | undefined {
    return this.store.written.findLast(({ event }) => event.type === type)?.event as never;
  }
}
