import { createDeepAgent, DefinitionError, defineAgent, defineTool, mcpTools, openaiModel } from 'countersign-cdk';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { readGateAnswer } from '../../lib/core/agent/gate.js';
import { ApproverDirectory } from '../../lib/core/agent/people.js';

const TOOL = { name: 'refund', description: '', parameters: z.object({}), execute() {} };

test('a tool that is an instance of a class comes back as it is, with its private fields', () => {
  class Refund {
    #limit = 30;
    name = 'refund';
    description = '';
    parameters = z.object({});
    get timeoutSeconds() {
      return this.#limit;
    }
    execute() {
      return this.#limit;
    }
  }
  const tool = new Refund();
  const agent = Object.freeze({ name: 'root', tools: [tool] });
  expect(defineTool(tool)).toBe(tool);
  expect(defineAgent(agent)).toBe(agent);
  expect(Object.isFrozen(agent.tools)).toBe(false);
});

test('inherited options are checked, and inherited helpers are not taken for options', () => {
  const tool = Object.create({ ...TOOL, helper() {} });
  expect(defineTool(tool)).toBe(tool);
  expect(() => defineTool(Object.create({ ...TOOL, readOnly: 'yes' }))).toThrow(
    new DefinitionError('Tool "refund" sets readOnly to "yes"; expected true or false; correct the value'),
  );
});

test('an option may be undefined, but not the group of a gate or an unknown option', () => {
  const answer = { quorum: undefined, hint: undefined, escalate: undefined };
  expect((readGateAnswer(answer, 'The gate') as any).options).toBe(answer);
  expect(() => readGateAnswer({ approvers: undefined }, 'The gate')).toThrow('sets approvers to undefined');
  expect(() => readGateAnswer({ approver: undefined }, 'The gate')).toThrow('has the option "approver"');
});

test('a misspelt option is reported before the option that it leaves missing', () => {
  const { execute, ...rest } = TOOL;
  expect(() => defineTool({ ...rest, exeucte: execute } as any)).toThrow(/option "exeucte"; expected one of name, /);
});

test('a mistake inside an option is named by its path', () => {
  expect(() => readGateAnswer({ escalate: { afterSeconds: 0, to: 'legal' } }, 'The gate')).toThrow(
    'The gate sets escalate.afterSeconds to 0; expected seconds above 0',
  );
});

test('a getter that fetches a secret is not read when the definition is checked', () => {
  const unset = () => {
    throw new Error('The secret does not exist yet');
  };
  const server = Object.defineProperty({ url: 'http://127.0.0.1:1/mcp' }, 'headers', { get: unset, enumerable: true });
  expect(mcpTools(server).name).toBe('MCP 127.0.0.1:1');
  const settings = Object.assign(Object.create(Object.defineProperty({}, 'apiKey', { get: unset })), { model: 'm' });
  expect(() => openaiModel(settings)).not.toThrow();
});

test('members and sandboxes may have fields of their own', () => {
  const member = { email: ' CFO@example.com ', department: 'Finance' };
  expect(new ApproverDirectory({ finance: [member] }).people).toEqual(['cfo@example.com']);
  const sandbox = { description: 'A shell.', pool: [], run: async () => ({ stdout: '', stderr: '', exitCode: 0 }) };
  expect(createDeepAgent({ sandbox }).name).toBe('deep_agent');
});
