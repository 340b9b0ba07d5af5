import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { previewOf } from '../../lib/cli/hook/preview.js';
import { eventually, project } from './harness.js';
import { openHook } from './hook-harness.js';

const FILES = { 'a.txt': 'one\ntwo\nthree\ntwo\n', 'bytes.bin': Buffer.from([255, 254]) };

function open() {
  const { root } = project(FILES);
  async function shown(name, args, more = {}) {
    const preview = await previewOf({ name, args, cwd: root, sessionId: '', id: '', isRemote: false, ...more });
    return JSON.parse(JSON.stringify(preview).replaceAll(root, '~'));
  }
  return { root, shown };
}

test('a command is shown with the folder in which it runs', async () => {
  const { shown } = open();
  expect(await shown('run_shell_command', { command: 'a\nb', dir_path: 'sub' })).toBe('# in ~/sub\na\nb');
  expect(await shown('Shell', { command: 'a', working_directory: '/x\nls' })).toBe('# in "/x\\nls"\na');
  expect(await shown('mcp__db__query', { command: 'a' })).toBe('Called in ~');
  expect(await shown('Bash', { command: 'a'.repeat(300_000) })).toContain('too long for a preview');
});

test('a write or an edit is a diff against the file as it is', async () => {
  const { shown } = open();
  const diff = (...lines) => ({ diff: ['--- ~/a.txt', '+++ ~/a.txt', ...lines, ''].join('\n') });
  const file_path = 'a.txt';
  expect(await shown('write_file', { file_path, content: 'one\n' })).toEqual(
    diff('@@ -1,4 +1,1 @@', ' one', '-two', '-three', '-two'),
  );
  expect((await shown('Write', { file_path: 'b', content: 'x\n' })).diff).toMatch(/^--- \/dev\/null\n.*\n.*\n\+x\n$/);
  const twice = diff('@@ -1,4 +1,4 @@', ' one', '-two', '+$&', ' three', '-two', '+$&');
  const edit = { file_path, old_string: 'two', new_string: '$&' };
  expect(await shown('Edit', { ...edit, replace_all: true })).toEqual(twice);
  expect(await shown('replace', { ...edit, allow_multiple: true })).toEqual(twice);
  expect(await shown('MultiEdit', { file_path, edits: [{ ...edit, replace_all: true }] })).toEqual(twice);
  for (const old_string of ['two', 'four'])
    expect((await shown('Edit', { ...edit, old_string })).diff).toMatch(/could not be placed.*\n-\w+\n\+\$&\n$/s);
});

test('a file that cannot be shown is never taken for a new one', async () => {
  const { root, shown } = open();
  execFileSync('mkfifo', [join(root, 'pipe')]);
  for (const [file_path, isRemote] of [['pipe'], ['bytes.bin'], ['b', true]])
    expect((await shown('Write', { file_path, content: 'x' }, { isRemote })).diff).toContain('replaces the whole file');
});

test('a Codex patch keeps each of its lines, and gains the text of the files that it deletes or overwrites', async () => {
  const patch = (...gone) => [
    '*** Begin Patch',
    ...['*** Update File: b', '*** Move to: c', '@@ main', '-old', '+new'],
    ...['*** Delete File: a.txt', ...gone, '*** Add File: a.txt', ...gone, '+x', '*** Add File: new', '+y'],
    '*** End Patch',
  ];
  expect(await open().shown('apply_patch', { command: patch().join('\n') })).toEqual({
    diff: ['@@ in ~ @@', ...patch('-one', '-two', '-three', '-two'), ''].join('\n'),
  });
});

test('the diff reaches the mail and the page as text', async () => {
  const hook = await openHook('claude', FILES);
  hook.start(hook.event({ file_path: 'a.txt', old_string: 'three', new_string: '<b>3' }, { tool_name: 'Edit' }));
  const mail = await eventually(async () => (await hook.local.outbox())[0]);
  expect(mail!.text).toMatch(/-three\n.*\+<b>3/);
  const page = await (await hook.local.fetch(/http\S+\/approvals\/\S+/.exec(mail!.text)![0])).text();
  expect(page).toMatch(/class="removed[^"]*">-three\n.*class="added[^"]*">\+&lt;b/s);
});
