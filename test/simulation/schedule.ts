import { createApi } from '../../lib/api/app.js';
import { ApproverDirectory } from '../../lib/core/agent/people.js';
import { isRelayed } from '../../lib/workflow/relay/relay.js';
import { simulatedTree } from './agent.js';
import { GROUPS } from './company.js';
import type { Deployment } from './deployment.js';
import { Feed } from './feed.js';
import { Machine } from './machine.js';
import { judge, type Violation } from './oracle/judge.js';
import { People } from './people.js';
import type { Action, Scenario } from './scenario.js';
import { simulatedServices } from './services.js';
import { SESSION, World } from './world.js';

/* Building the app and the agents takes longer than a schedule, so they are built once and look these up. */
let world: World;
let machine: Machine;
let feed: Feed;

const services = simulatedServices(() => ({ world, machine, feed }), {
  tree: simulatedTree(() => world),
  directory: new ApproverDirectory(GROUPS),
  mailer: {
    send(notice) {
      if (notice.kind === 'outcome') throw new Error('Announcements are not simulated');
      const { kernel, mails, failedMails } = world;
      return kernel
        .call('mail', () => void mails.push({ ...notice, ...world.moment }))
        .catch((error) => {
          failedMails.push(notice);
          throw error;
        });
    },
  },
});

const api = createApi(services, { identify: (c) => c.env?.caller });

function waitFor({ when }: Action): Promise<void> {
  const { kernel } = world;
  const expiry = world.newest('approval_requested')?.calls[0]?.expires_at;
  if (when === 'later') return kernel.sleep(kernel.pick([25_000, 100_000, 1_600_000, 3_100_000]));
  if (when === 'deadline' && expiry) {
    return kernel.sleep(Date.parse(expiry) - kernel.now + kernel.pick([-3_000, -2_505, -10, -3, 5, 1_000, 2_490]));
  }
  return kernel.afterTurns(typeof when === 'number' ? when : Number.POSITIVE_INFINITY);
}

function perform(people: People, action: Action): unknown {
  const { kernel } = world;
  switch (action.kind) {
    case 'vote':
      return people.vote(action);
    case 'edit on the page':
      return people.editOnPage(action);
    case 'change':
      return world.change(action.to);
    case 'move the price':
      return world.movePrice();
    case 'click':
      return people.click(action.approved);
    case 'prompt':
      return people.prompt();
    case 'gate':
      return people.gate(action.amount);
    case 'cancel':
      return people.visitRun('POST');
    case 'delete':
      return people.deleteSession();
    case 'cancel and delete':
      return people.visitRun('POST').then(() => people.deleteSession());
    case 'inbox':
      return people.inbox();
    case 'abort':
      return machine.abort(`run_${world.newest('run_started')?.seq}_${SESSION}`);
    case 'outage':
      return world.beginOutage();
    case 'jump':
      return world.jumpClock(kernel.pick([10_000, 100_000, 4_000_000, 8_000_000]));
  }
}

async function direct(people: People): Promise<void> {
  void people.prompt();
  for (const action of world.scenario.actions) {
    await waitFor(action);
    void perform(people, action);
  }
}

/** Whether everything came to rest. Only where a message was lost for good may a run need its owner to look. */
async function play(people: People): Promise<boolean> {
  const { kernel } = world;
  void direct(people);
  if (!(await kernel.drain())) return false;
  world.calm = true;
  if (!world.lost) return true;
  const before = world.store.written.length;
  kernel.jump(86_400_000);
  void people.visitRun('GET');
  const rested = await kernel.drain();
  if (world.store.written.length > before) kernel.note("run rescued by its owner's read");
  return rested;
}

export interface Verdict<Played extends Deployment = World> {
  readonly violations: Violation[];
  readonly world: Played;
}

/** Plays one scenario to its end and judges it. One at a time, since they share the app. */
export async function runSchedule(scenario: Scenario): Promise<Verdict> {
  world = new World(scenario);
  feed = new Feed(world, services, isRelayed);
  machine = new Machine(world, services, feed);
  const rested = await play(new People(world, api));
  return { violations: judge(world, rested), world };
}
