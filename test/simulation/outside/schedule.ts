import { ApproverDirectory } from '../../../lib/core/agent/people.js';
import { isRelayed } from '../../../lib/workflow/relay/relay.js';
import { budgetedTree } from '../budgets/agent.js';
import type { Policy } from '../budgets/company.js';
import { openRuns, People } from '../budgets/people.js';
import { GROUPS, membersOf, REQUESTER } from '../company.js';
import { Feed } from '../feed.js';
import { Machine } from '../machine.js';
import type { Verdict } from '../schedule.js';
import { simulatedServices } from '../services.js';
import { Callers } from './callers.js';
import { judge } from './judge.js';
import { Line } from './line.js';
import type { Action, Deed, OutsideScenario } from './scenario.js';
import { OutsideWorld } from './world.js';

/* Building the agent takes longer than a schedule, so it is built once and looks these up. */
let world: OutsideWorld;
let machine: Machine;
let feed: Feed;

const services = simulatedServices(() => ({ world, machine, feed }), {
  tree: budgetedTree(() => world),
  // The default group decides the repeat of a call that has no gate.
  directory: new ApproverDirectory({ ...GROUPS, default: membersOf('default') }),
  mailer: { send: async () => {} },
});

/** The events that can end the hold on a reply. */
const MOVES = ['approval_requested', 'call_cleared', 'call_finished', 'run_finished', 'session_deleted'];

function waitFor({ when }: Action): Promise<void> {
  const { kernel, store } = world;
  if (when === 'later') return kernel.sleep(kernel.pick([25_000, 100_000, 100_000, 3_700_000]));
  if (when !== 'due') return kernel.afterTurns(when === 'quiet' ? Number.POSITIVE_INFINITY : when);
  return kernel.afterTurns(Number.POSITIVE_INFINITY).then(() => {
    const times = store.written.flatMap(({ event }) =>
      event.type === 'call_cleared' ? event.claim_by : event.type === 'call_started' ? event.lease_until : [],
    );
    const due = times.length > 0 ? Date.parse(times.at(-1)!) : 0;
    return kernel.sleep(due - kernel.now + kernel.pick([-2_520, -1_000, -15, 5, 2_480, 9_000]));
  });
}

function perform(callers: Callers, people: People, deed: Deed): unknown {
  const { kernel } = world;
  switch (deed) {
    case 'propose':
    case 'repeat':
    case 'withdraw':
      return callers[deed]();
    case 'repeat in two processes':
      return [callers.repeat(), callers.repeat()];
    case 'approve':
    case 'deny':
      return people.vote(deed === 'approve');
    case 'approve as the agent':
      return people.vote(true, undefined, REQUESTER);
    case 'edit':
      return people.vote(true, kernel.pick([{ amount: 20 }, { amount: 120 }, { memo: `Edited at ${kernel.now}` }]));
    case 'cancel':
    case 'cancel and delete':
      return people.cancel(deed === 'cancel and delete');
    case 'delete':
      return people.delete(world.store.written.at(-1)?.sessionId ?? 'none');
    case 'abort':
      return machine.abort(people.pickRun()?.runId ?? '');
    case 'outage':
      return world.beginOutage();
    case 'jump':
      return world.jumpClock(kernel.pick([10_000, 35_000, 80_000, 4_000_000]));
    default:
      world.policy = deed.slice('policy: '.length) as Policy;
      return kernel.log(deed);
  }
}

async function direct(callers: Callers, people: People): Promise<void> {
  for (let process = 0; process < world.scenario.together; process += 1) callers.propose();
  for (const action of world.scenario.actions) {
    await waitFor(action);
    void perform(callers, people, action.deed);
  }
}

/** Whether everything came to rest. Only where a message was lost for good may a run need its opener to look. */
async function play(): Promise<boolean> {
  const { kernel } = world;
  void direct(new Callers(world, services), new People(world, services));
  if (!(await kernel.drain())) return false;
  world.calm = true;
  if (!world.lost) return true;
  kernel.jump(86_400_000);
  for (const { runId } of openRuns(world)) void new Line(world, services, 'opener').json('GET', `/agent/runs/${runId}`);
  return kernel.drain();
}

/** Plays one scenario to its end and judges it. One at a time, since they share the agent. */
export async function runOutsideSchedule(scenario: OutsideScenario): Promise<Verdict<OutsideWorld>> {
  world = new OutsideWorld(scenario);
  feed = new Feed(world, services, isRelayed);
  machine = new Machine(world, services, feed);
  const stream = world.store.onInsert;
  world.store.onInsert = (sessionId, event, item) => {
    stream(sessionId, event, item);
    if (MOVES.includes(event.type)) for (const release of world.held.splice(0)) world.kernel.outside(0, release);
  };
  return { violations: judge(world, await play()), world };
}
