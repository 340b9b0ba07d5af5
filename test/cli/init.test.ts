import { expect, test } from 'vitest';
import { project } from './harness.js';

test('the agent that init writes runs with no key, on its scripted model', async () => {
  const folder = project();
  expect((await folder.run(['init', 'My Shop'])).code).toBe(0);
  expect(JSON.parse(folder.read('My Shop/package.json')).name).toBe('my-shop');
  expect(folder.read('My Shop/.gitignore')).toContain('.env');

  const flags = [
    '--agent',
    'My Shop/agent.ts',
    '--scripted',
    'My Shop/scripted.ts',
    '--approver',
    'finance=cfo@example.com',
  ];
  expect(await folder.run(['run', 'Refund A17', ...flags], { input: 'y\n' })).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/order: A17.*Approve\?.*Finance has dealt/s),
  });
});

test('init overwrites nothing, and says what an existing project still needs', async () => {
  const mine = { 'package.json': '{"name":"mine"}', 'agent.ts': '// mine', '.gitignore': 'mine' };
  const folder = project(mine);

  const { stdout } = await folder.run(['init']);

  for (const [name, text] of Object.entries(mine)) expect(folder.read(name)).toBe(text);
  expect(stdout).toMatch(/kept +agent\.ts.*wrote +stack\.ts.*npm install aws-cdk-lib/s);
});
