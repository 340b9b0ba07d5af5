import { ApproverDirectory } from '../../../lib/core/agent/people.js';
import type { JournalEvent } from '../../../lib/core/journal/events.js';
import type { LogStore } from '../../../lib/workflow/ports.js';
import { GROUPS, REQUESTER } from '../company.js';
import { Feed } from '../feed.js';
import { Machine } from '../machine.js';
import type { Verdict } from '../schedule.js';
import { simulatedServices } from '../services.js';
import { budgetedTree } from './agent.js';
import { AUDITOR, WINDOW_SECONDS } from './company.js';
import { judge } from './judge.js';
import { People } from './people.js';
import type { Action, BudgetScenario, Deed } from './scenario.js';
import { BudgetWorld } from './world.js';

/* Building the agent takes longer than a schedule, so it is built once and looks these up. */
let world: BudgetWorld<BudgetScenario>;
let machine: Machine;
let feed: Feed;

/** Only a deletion writes rows here, which is enough for outcomes to be resolved after it. */
const logStore: LogStore = {
  get: (id) => world.kernel.call('log read', () => world.log.get(id)),
  put: (entry) =>
    world.kernel.call('log write', () => {
      if ((world.log.get(entry.row.id)?.version ?? -1) >= entry.version) return;
      world.log.set(entry.row.id, entry);
      world.logWrites.push({ entry, time: world.kernel.now });
    }),
  list: () => Promise.reject(new Error('Listing the log is not simulated')),
};

const services = simulatedServices(() => ({ world, machine, feed }), {
  tree: budgetedTree(() => world),
  // The requester is an auditor, so that only being the requester keeps them from resolving.
  directory: new ApproverDirectory(GROUPS, [AUDITOR, REQUESTER]),
  mailer: { send: async () => {} },
  log: { store: logStore, guardedTools: {} },
});

/** The relay's other work only moves runs on, and the schedules with one session cover that. */
function concernsBudgets(event: JournalEvent): boolean {
  return 'give_back' in event || event.type === 'session_deleted';
}

function waitFor({ when }: Action): Promise<unknown> {
  const { kernel, store } = world;
  if (when === 'later') return kernel.sleep(kernel.pick([12_000, 45_000, 97_000]));
  if (when === 'window') {
    const reservedAt = store.budgetWrites.findLast(({ entry }) => entry.type === 'budget_reserved')?.time ?? kernel.now;
    const seconds = WINDOW_SECONDS + kernel.pick([-2, 5, 62, 67, 72]);
    return kernel.sleep(reservedAt + seconds * 1000 - kernel.now);
  }
  const turns = kernel.afterTurns(typeof when === 'number' ? when : Number.POSITIVE_INFINITY);
  if (when !== 'reserved') return turns;
  return new Promise<void>((resolve) => {
    store.onBudgetWrite = ({ type }) => type === 'budget_reserved' && resolve();
    void turns.then(resolve);
  });
}

function perform(people: People, deed: Deed): unknown {
  const { kernel } = world;
  switch (deed) {
    case 'prompt':
      return people.prompt();
    case 'approve':
    case 'deny':
      return people.vote(deed === 'approve');
    case 'edit the amount':
      return people.vote(true, { amount: kernel.pick([20, 70, 120]) });
    case 'edit the memo':
      return people.vote(true, { memo: `Edited at ${kernel.now}` });
    case 'move the rate':
      world.exchangeRate = 3 - world.exchangeRate;
      return kernel.log(`RATE ${world.exchangeRate}`);
    case 'resolve':
    case 'resolve carelessly':
      return people.resolve(deed === 'resolve');
    case 'resolve as the requester':
      return people.resolve(false, REQUESTER);
    case 'cancel':
    case 'cancel and delete':
      return people.cancel(deed === 'cancel and delete');
    case 'abort':
      return machine.abort(people.pickRun()?.runId ?? '');
    case 'outage':
      return world.beginOutage();
    case 'jump':
      return world.jumpClock(kernel.pick([35_000, 58_000, 80_000, 200_000]));
  }
}

async function direct(people: People): Promise<void> {
  for (let run = 0; run < world.scenario.together; run += 1) void people.prompt();
  for (const action of world.scenario.actions) {
    await waitFor(action);
    void perform(people, action.deed);
  }
}

/** Plays one scenario to its end and judges it. One at a time, since they share the agent. */
export async function runBudgetSchedule(scenario: BudgetScenario): Promise<Verdict<BudgetWorld>> {
  world = new BudgetWorld(scenario);
  feed = new Feed(world, services, concernsBudgets);
  machine = new Machine(world, services, feed);
  void direct(new People(world, services));
  const rested = await world.kernel.drain();
  return { violations: judge(world, rested), world };
}
