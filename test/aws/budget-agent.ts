import { defineAgent, defineTool, type Model, OutcomeUnknownError } from 'countersign-cdk';
import * as z from 'zod';

const FINANCE = { approvers: 'finance' };
const common = { description: 'Moves money.', parameters: z.object({ dollars: z.number() }), execute: () => 'paid' };
const budget = (name: string) => ({ name, max: 500, windowSeconds: 86_400, amount: ({ dollars }) => dollars });

const tools = [
  defineTool({ ...common, name: 'refund', requireConfirmation: FINANCE }),
  defineTool({
    ...common,
    name: 'goodwill',
    title: ({ dollars }) => `Give ${dollars} € back`,
    requireConfirmation: { ...FINANCE, allowEdit: true, showConversation: true },
  }),
  defineTool({ ...common, name: 'pay', budgets: [budget('payments')] }),
  defineTool({ ...common, name: 'credit', budgets: [{ ...budget('credits'), over: FINANCE }] }),
  defineTool({
    ...common,
    name: 'wire',
    parameters: z.object({ dollars: z.number(), iban: z.string() }),
    sensitive: ['iban'],
    requireConfirmation: FINANCE,
    budgets: [budget('wires')],
    execute: ({ iban }) => Promise.reject(new OutcomeUnknownError(`The line dropped while paying ${iban}`)),
  }),
];

/** Makes the call that a prompt such as `pay {"dollars":99}` names. Any other prompt gets a refund of $40. */
const model: Model = {
  id: 'caller',
  async generate({ messages }) {
    const last = messages.at(-1)!;
    if (last.role !== 'user') return { text: 'Done.', calls: [] };
    const [, name = 'refund', args = '{"dollars":40}'] = /^(\w+) (\{.*\})$/.exec(last.text) ?? [];
    return { text: '', calls: [{ name, arguments: args }] };
  },
};

export default defineAgent({ name: 'payer', model, tools });
