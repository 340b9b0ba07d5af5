import { startLocal } from 'countersign-cdk/local';
import { APPROVER, PROMPT } from '../support/workload.mjs';
import { supportAgent } from './agent.mjs';
import { scripted } from './model.mjs';

/** Scatters open requests among settled ones. In process and without flushes, since this is not what is measured. */
export async function fill(data, settled, open) {
  const agent = supportAgent({ model: scripted(), gate: { approvers: 'finance' }, pay: () => '', readPage: () => '' });
  const local = await startLocal({ agent, data, approvers: { finance: [APPROVER] }, durability: 'normal' });
  const approver = local.clientFor(APPROVER);
  for (let index = 0; index < settled + open; index++) {
    const run = await local.client.run(PROMPT);
    if (index % (settled / open + 1) !== 0) await approver.decide(run, [{ approved: true }]);
  }
  await local.close();
}
