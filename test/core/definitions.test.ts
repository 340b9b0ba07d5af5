import { defineAgent, defineTool } from 'countersign-cdk';
import { expect, test } from 'vitest';
import * as z from 'zod';
import * as mini from 'zod/mini';
import { inspectTree } from '../../lib/core/agent/inspect.js';
import { ApproverDirectory } from '../../lib/core/agent/people.js';
import { specOf } from '../../lib/core/agent/tool-spec.js';
import { buildTree } from '../../lib/core/agent/tree.js';
import { whyUnapprovableFor } from '../../lib/core/approval/terms.js';
import { APPROVERS, CFO } from '../support/shop.js';

const tool = (more: any = {}) => ({ name: 'refund', description: '', parameters: z.object({}), execute() {}, ...more });
const inspect = (more: any, approvers: any = APPROVERS) =>
  inspectTree(buildTree(defineAgent({ name: 'root', model: 'openai:m', ...more })), new ApproverDirectory(approvers));
const gated = (requireConfirmation: unknown) => ({ tools: [tool({ requireConfirmation })] });

test.each([
  [{ tools: [tool(), tool()] }, /two tools named "refund"/],
  [{ tools: [tool()], interruptOn: { refnud: true } }, /lists "refnud"; expected one of refund/],
  [
    { tools: [tool()], subAgents: [{ name: 'sub', interruptOn: { refund: true } }] },
    /Agent "sub": interruptOn lists "refund"/,
  ],
  [{ tools: [tool()], interruptOn: { refund: undefined } }, /interruptOn.refund is undefined/],
  [{ tools: [tool()], interrupt_on: { refund: true } }, /has the option "interrupt_on"/],
  [{ tools: [tool({ requiresConfirmation: true })] }, /has the option "requiresConfirmation"/],
  [gated('finance'), /requireConfirmation is "finance"; expected true, false, options/],
  [gated({ approvers: 'sales' }), /group "sales"; expected one of finance, legal; add it/],
  [gated({ approvers: 'finance', escalate: { afterSeconds: 1, to: 'board' } }), /group "board"/],
  [gated({ approvers: 'finance', quorum: 3 }), /needs 3 of group "finance", which has 2/],
  [gated({ quorum: 2 }), /owner alone/],
  [gated({ quorum: 0 }), /quorum to 0; expected a whole number from 1/],
  [gated({ timeoutSeconds: 31 * 86_400 }), /30 days/],
  [gated({ approve: 'ok', approvers: 'finance' }), /nothing else/],
  [{ tools: [tool({ name: 'pay me' })] }, /name is "pay me"; expected 1-64/],
  [{ tools: [tool({ parameters: { type: 'object' } })] }, /sets parameters to .*; expected a zod 4 schema/],
  [{ tools: [tool({ parameters: z.string() })] }, /wrap the parameters in z.object/],
  [{ tools: [tool({ timeoutSeconds: 900 })] }, /at most 840/],
  [{ tools: [undefined] }, /A tool is undefined/],
  [{ tools: [tool({ name: 'transfer_to_agent' })], subAgents: [{ name: 'sub' }] }, /built in/],
  [{ subAgents: [{ name: 'root' }] }, /Two agents are named "root"/],
  [{ model: undefined }, /has no model/],
])('mistake %# in an agent says what to do', (definition, message) => {
  expect(() => inspect(definition)).toThrow(message);
});

test.each([
  [{ finance: [] }, /expected a list of addresses/],
  [{ finance: [`${CFO},other@example.com`] }, /expected one address/],
  [{ owner: [CFO] }, /means the run's owner/],
  [
    { a: [{ email: CFO, principals: ['p'] }], b: [{ email: 'other@example.com', principals: ['p'] }] },
    /expected one person/,
  ],
])('mistake %# in the approvers says what to do', (approvers, message) => {
  expect(() => inspect({}, approvers)).toThrow(message);
});

test('one person listed twice does not make a quorum', () => {
  expect(() => inspect(gated({ approvers: 'a', quorum: 2 }), { a: [CFO, 'CFO@example.com'] })).toThrow(/which has 1/);
});

test('a gate left to the owner warns only where groups exist and nothing says it is meant', () => {
  expect(inspect(gated(true)).warnings).toEqual([expect.stringMatching(/owner confirms it, and not finance or legal/)]);
  expect(inspect(gated(true), {}).warnings).toEqual([]);
  expect(inspect(gated(true), { ...APPROVERS, default: [CFO] }).warnings).toEqual([]);
  expect(inspect(gated({ approvers: 'owner' })).warnings).toEqual([]);
});

test('a sub-agent inherits the model and the limits that it leaves out', () => {
  const subAgents = [{ name: 'sub', maxSteps: 7, subAgents: [{ name: 'leaf' }] }];
  const { agents } = buildTree({ name: 'root', model: 'openai:m', approvalTimeoutSeconds: 60, subAgents });
  expect(agents.get('leaf')).toMatchObject({ model: 'openai:m', approvalTimeoutSeconds: 60, maxSteps: 7 });
});

test('the model is shown what it must send, before defaults and transforms', () => {
  const parameters = z.object({
    count: z.string().transform(Number).describe('How many'),
    key: z.string().default('k'),
  });
  expect(specOf(defineTool(tool({ parameters }))).parameters).toEqual({
    type: 'object',
    properties: { count: { type: 'string', description: 'How many' }, key: { type: 'string', default: 'k' } },
    required: ['count'],
  });
  expect(specOf(defineTool(tool({ parameters: mini.object({ a: mini.string() }) }))).parameters.required).toEqual([
    'a',
  ]);
});

test('a caller is a person by exact principal or verified address, and a requester who is neither cannot be excluded', () => {
  const role = 'arn:aws:iam::1:role/Cfo';
  const directory = new ApproverDirectory({
    finance: [{ email: CFO, principals: ['arn:aws:iam::1:role/teams/Cfo'] }, 'b@example.com'],
  });
  const impostor = { id: 'arn:aws:iam::1:role/Backend', principal: `arn:aws:sts::1:assumed-role/Backend/${CFO}` };
  expect(directory.personOf({ id: role })).toBe(CFO);
  expect(directory.personOf({ id: 'subject', email: 'B@example.com' })).toBe('b@example.com');
  expect(directory.personOf(impostor)).toBeUndefined();
  const options = { approvers: 'finance', excludeRequester: true };
  expect(whyUnapprovableFor(directory, options, { requester: impostor })).toMatch(
    /maps to no person or verified address/,
  );
  expect(whyUnapprovableFor(directory, options, { requester: { id: role } })).toBeUndefined();
});

test('a type that no model can send warns at start', () => {
  const warningsFor = (at) => inspect({ tools: [tool({ parameters: z.object({ at }) })] }).warnings;
  expect(warningsFor(z.date().optional())).toEqual([
    expect.stringContaining('takes z.date(), which a model cannot send'),
  ]);
  expect(warningsFor(z.coerce.date())).toEqual([]);
  expect(
    warningsFor(
      z
        .string()
        .transform((text) => new Date(text))
        .pipe(z.date()),
    ),
  ).toEqual([]);
});
