import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { entryOf, folderWith, propertiesOf, synthesize } from './support.js';

test('a stack that only exposes tools and sets rules has no model function or key, and starts no server', () => {
  const started = join(folderWith(), 'started');
  const entry = entryOf(`
    import { defineAgent, mcpTools } from 'countersign-cdk';
    const files = mcpTools({
      command: 'touch',
      args: [${JSON.stringify(started)}],
      only: ['write_file'],
      requireConfirmation: { approvers: 'finance' },
    });
    export default defineAgent({ name: 'desk', tools: [files], expose: ['write_file'], gates: { pay: { approvers: 'finance' } } });
  `);
  const { agent, template } = synthesize({ entry, secrets: undefined, alarms: true, dashboard: true });

  expect(agent.modelFunction).toBeUndefined();
  expect(propertiesOf(template, 'AWS::Lambda::Function')).toHaveLength(4);
  const text = JSON.stringify(template.toJSON());
  // `doctor` looks for a model by this metadata, and knows an agent by its dead letters.
  expect(text).not.toMatch(/ModelFunction|countersign:models|API_KEY/);
  expect(Object.keys(template.findResources('AWS::SQS::Queue')).join()).toContain('DeadLetters');
  expect(existsSync(started)).toBe(false);
});
