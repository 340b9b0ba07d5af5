import { checkEdit } from '../../lib/workflow/calls/edit.js';
import { claimGate } from '../../lib/workflow/calls/gate-run.js';
import type { Deployment } from './deployment.js';
import type { Feed } from './feed.js';
import { Injected } from './kernel.js';
import type { Machine, Services } from './machine.js';

function unused(): never {
  throw new Error('Named models, toolsets, retention and failed batches are not simulated');
}

/** The product's ports. They are built once, and `current` gives the parts of the schedule that is being played. */
export function simulatedServices(
  current: () => { world: Deployment; machine: Machine; feed: Feed },
  own: Pick<Services, 'tree' | 'directory' | 'mailer' | 'log'>,
): Services {
  /** The API invokes the tools' function, which goes on if the API dies. */
  function askTools<T>(name: string, work: () => Promise<T>): Promise<T> {
    const { world } = current();
    const { kernel } = world;
    const asker = kernel.current;
    return new Promise((resolve, reject) => {
      void world
        .invoke('tools', name, work, asker)
        .then((done) => kernel.later(0, () => (done ? resolve(done.value) : reject(new Injected('died'))), asker));
    });
  }

  const services: Services = {
    ...own,
    get journals() {
      return current().world.journals;
    },
    get clock() {
      return current().world.kernel.clock;
    },
    get telemetry() {
      return current().world.telemetry;
    },
    get records() {
      return current().world.store.records;
    },
    get blobs() {
      return current().world.store.blobs;
    },
    get scheduler() {
      return current().machine.scheduler;
    },
    exclusive: false,
    rootAgent: 'desk',
    offers: { prompts: true, exposed: [...own.tree.exposure.agents.keys()], exposesToolsets: false },
    links: { baseUrl: () => 'http://localhost', keys: async () => ['simulated key'] },
    resolveModel: unused,
    table: { put: unused },
    readBatch: unused,
    listExposedTools: unused,
    control: { tell: async () => {} },
    defer: (job) => current().world.kernel.call('queue', () => current().feed.enqueue(job)),
    checkEdit: (query) => askTools('check-edit', () => checkEdit(services, query)),
    claimGate: (query) => askTools('claim', () => claimGate(services, query)),
  };
  return services;
}
