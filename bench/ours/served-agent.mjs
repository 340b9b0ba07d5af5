// What `countersign dev` serves. Each request mails an approver, and each payment is a line in a file.
import { appendFileSync } from 'node:fs';
import { supportAgent } from './agent.mjs';
import { scripted } from './model.mjs';

export default supportAgent({
  model: scripted(),
  gate: { approvers: 'finance' },
  pay(_, { runId }) {
    appendFileSync(process.env.BENCH_PAYMENTS, `${runId}\n`);
    return 'Paid.';
  },
  readPage: () => '',
});
