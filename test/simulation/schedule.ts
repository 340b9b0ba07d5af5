import { createApi } from '../../lib/api/app.js';
import { ApproverDirectory } from '../../lib/core/agent/people.js';
import { checkEdit } from '../../lib/workflow/calls/edit.js';
import { simulatedTree } from './agent.js';
import { GROUPS } from './company.js';
import { Feed } from './feed.js';
import { Injected } from './kernel.js';
import { Machine, type Services } from './machine.js';
import { judge, type Violation } from './oracle/judge.js';
import { People } from './people.js';
import type { Action, Scenario } from './scenario.js';
import { SESSION, World } from './world.js';

/* Building the app and the agents takes longer than a schedule, so they are built once and look these up. */
let world: World;
let machine: Machine;
let feed: Feed;

function unused(): never {
  throw new Error('Named models, retention and failed batches are not simulated');
}

const services: Services = {
  get journals() {
    return world.journals;
  },
  get clock() {
    return world.kernel.clock;
  },
  get telemetry() {
    return world.telemetry;
  },
  get journal() {
    return world.store.journal;
  },
  get records() {
    return world.store.records;
  },
  get blobs() {
    return world.store.blobs;
  },
  get scheduler() {
    return machine.scheduler;
  },
  exclusive: false,
  tree: simulatedTree(() => world),
  rootAgent: 'desk',
  directory: new ApproverDirectory(GROUPS),
  links: { baseUrl: () => 'http://localhost', keys: async () => ['simulated key'] },
  mailer: {
    send(notice) {
      const { kernel, mails, failedMails } = world;
      return kernel
        .call('mail', () => void mails.push({ ...notice, ...world.moment }))
        .catch((error) => {
          failedMails.push(notice);
          throw error;
        });
    },
  },
  resolveModel: unused,
  table: { put: unused },
  readBatch: unused,
  control: { tell: async () => {} },
  defer: (job) => world.kernel.call('queue', () => feed.enqueue(job)),
  checkEdit(query) {
    const { kernel } = world;
    const asker = kernel.current;
    return new Promise((resolve, reject) => {
      void world
        .invoke('tools', 'check-edit', () => checkEdit(services, query), asker)
        .then((done) => kernel.later(0, () => (done ? resolve(done.value) : reject(new Injected('died'))), asker));
    });
  },
};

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
      world.outage = {
        roles: kernel.pick([['tools'], ['model'], ['control'], ['tools', 'control', 'relay']]),
        until: kernel.now + kernel.pick([40_000, 100_000]),
      };
      world.disturbedUntil = Math.max(world.disturbedUntil, world.outage.until);
      return kernel.note('outage', world.outage.roles.join());
    case 'jump':
      kernel.note('clock jump');
      kernel.jump(kernel.pick([10_000, 100_000, 4_000_000, 8_000_000]));
      world.disturbedUntil = Math.max(world.disturbedUntil, kernel.now);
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

export interface Verdict {
  readonly violations: Violation[];
  readonly world: World;
}

/** Plays one scenario to its end and judges it. One at a time, since they share the app. */
export async function runSchedule(scenario: Scenario): Promise<Verdict> {
  world = new World(scenario);
  feed = new Feed(world, services);
  machine = new Machine(world, services, feed);
  const rested = await play(new People(world, api));
  return { violations: judge(world, rested), world };
}
