// A finance team's agent and a month of its work, for the inbox's tests, screenshots and benchmark.
import { defineAgent, defineTool, type Model, OutcomeUnknownError } from 'countersign-cdk';
import { type LocalOptions, startLocal } from 'countersign-cdk/local';
import { callsTool, callsTools, says, testClock } from 'countersign-cdk/testing';
import * as z from 'zod';

export const CFO = 'cfo@example.com';
export const CONTROLLER = 'controller@example.com';
export const COUNSEL = 'counsel@example.com';
export const AUDITOR = 'audit@example.com';
export const HOUR = 3_600;

type Proposal = [name: string, args: object];

export async function openCompany(options: LocalOptions = {}) {
  const ran: any[] = [];
  const proposals = new Map<string, Proposal[]>();
  const dollars = (amount: number) => `$${amount.toLocaleString('en-US')}`;
  const execute = (args: any) => {
    ran.push(args);
    if (args.order?.startsWith('LOST')) throw new OutcomeUnknownError('The payment provider did not answer in 30 s');
    if (args.order?.startsWith('BAD')) throw new Error('The card is closed');
    return 'done';
  };
  const tools = [
    defineTool({
      name: 'refund',
      description: 'Pay money back to a customer.',
      parameters: z.object({ order: z.string(), dollars: z.number(), note: z.string().optional() }),
      title: (args) => `Refund ${dollars(args.dollars)} for order ${args.order}`,
      facts: (args) => ({ 'Order total': Math.ceil(args.dollars / 100) * 100 + 20, 'Earlier refunds': 0 }),
      requireConfirmation: (args) => args.dollars > 25 && { approvers: 'finance', allowEdit: true },
      budgets: [
        {
          name: 'refunds',
          max: 5_000,
          windowSeconds: 24 * HOUR,
          amount: (args) => args.dollars,
          over: { approvers: 'finance' },
        },
      ],
      execute,
    }),
    defineTool({
      name: 'pay_invoice',
      description: 'Pay a supplier.',
      parameters: z.object({ invoice: z.string(), dollars: z.number(), iban: z.string() }),
      title: (args) => `Pay ${dollars(args.dollars)} on invoice ${args.invoice}`,
      facts: () => ({ Supplier: 'Example Packaging Ltd', 'On contract': true }),
      sensitive: ['iban'],
      requireConfirmation: { approvers: 'finance', quorum: 2, allowEdit: true, timeoutSeconds: 3 * HOUR },
      execute,
    }),
    defineTool({
      name: 'sign',
      description: 'Sign a contract.',
      parameters: z.looseObject({}),
      requireConfirmation: { approvers: 'legal' },
      execute,
    }),
  ];
  const model: Model = {
    id: 'scripted',
    async generate({ messages }) {
      const last = messages.at(-1)!;
      if (last.role !== 'user') return says('Done.');
      const reply = callsTools(...proposals.get(last.text)!.map(([name, args]) => callsTool(name, args)));
      return { ...reply, text: 'I checked the records, and the amount agrees with them.' };
    },
  };
  const clock = testClock('2030-03-01T09:00:00Z');
  const local = await startLocal({
    agent: defineAgent({ name: 'back_office', model, tools }),
    approvers: { finance: [CFO, CONTROLLER], legal: [COUNSEL] },
    clock,
    durability: 'normal',
    log: () => {},
    ...options,
  });
  const client = local.clientFor('helpdesk@example.com');

  /** Has the model propose these calls, and answers the run at its pause. */
  function ask(
    calls: Proposal[],
    prompt = `Please see to case ${proposals.size + 1}.`,
    sessionId?: string,
  ): Promise<any> {
    proposals.set(prompt, calls);
    return client.run(prompt, { sessionId });
  }
  const refund = (order: string, amount = 40, note?: string) => ask([['refund', { order, dollars: amount, note }]]);
  const invoice = (id: string, amount = 900) =>
    ask([['pay_invoice', { invoice: id, dollars: amount, iban: 'GB00EXAMPLE0000042' }]]);

  /** Decides a run's first call through the API, and waits for the run's next stop. */
  async function decide(person: string, run: any, approved: boolean, more: object = {}) {
    const response = await local.fetch(`/agent/approve/${run.request_id}`, {
      method: 'POST',
      headers: { 'x-countersign-user': person },
      body: JSON.stringify([{ id: run.tools[0].id, approved, ...more }]),
    });
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  }
  return { local, client, clock, ran, ask, refund, invoice, decide };
}

export type Company = Awaited<ReturnType<typeof openCompany>>;

/** Past days of refunds, and then what waits today. The numbers come from a fixed sequence. */
export async function fillCompany({ clock, ask, refund, invoice, decide }: Company, days: number) {
  let seed = 7;
  const below = (limit: number) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed % limit;
  };
  for (let day = 0; day < days; day += 1) {
    const dayEnds = clock.now() + 24 * HOUR * 1000;
    for (let left = day % 7 > 4 ? 2 : 4 + below(6); left > 0; left -= 1) {
      const run = await refund(`A${1_000 + below(9_000)}`, below(4) === 0 ? 5 + below(20) : 30 + below(700));
      clock.advance(120 + below(2_400));
      if (!run.request_id || below(14) === 0) continue;
      const approved = below(6) > 0;
      await decide(
        below(3) ? CFO : CONTROLLER,
        run,
        approved,
        approved ? {} : { reason: 'Already refunded by phone.' },
      );
    }
    clock.advance((dayEnds - clock.now()) / 1000);
  }
  await decide(CFO, await refund('LOST-2291', 180), true);
  await decide(CFO, await refund('BAD-7310', 95), true);
  await decide(CFO, await refund('A5120', 290), true, {
    args: { order: 'A5120', dollars: 210 },
    reason: 'Less the mug, which arrived whole.',
  });
  await ask([['refund', { order: 'B4207', dollars: 620 }]], 'The espresso machine leaks. Please refund order B4207.');
  clock.advance(2 * HOUR);
  await ask([['refund', { order: 'C1180', dollars: 4_850 }]], 'The whole pallet was damaged. Refund C1180.');
  await decide(CONTROLLER, await invoice('INV-20418', 12_400), true, { reason: 'Delivery confirmed.' });
  await refund('A1733', 64);
  clock.advance(1_500);
}
