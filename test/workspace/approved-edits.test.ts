import { applyPatch } from 'diff';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { changeBetween, changedLines, diffOf } from '../../lib/workspace/change.js';
import { applyEdit } from '../../lib/workspace/edit.js';
import { openCodingDesk } from './desk.js';

const YES = { approved: true };
const NO = { approved: false };

const edit = (old_string: string, new_string: string, more = {}): [string, object] => [
  'edit_file',
  { path: 'conf', old_string, new_string, ...more },
];
const THREE_EDITS = [edit('50', '100'), edit('=1', '=3', { replace_all: true }), edit('retries=3\n', 'retries=3\nx\n')];

async function openWithFile(content = 'retries=1\nrefund_cap=50\n') {
  const interruptOn = { write_file: true, edit_file: true, execute: true, copy_to_workspace: true };
  const desk = await openCodingDesk({ interruptOn });
  await desk.approve(await desk.start('write_file', { path: 'conf', content }));
  return {
    ...desk,
    shown: async (run: any): Promise<any[]> => (await desk.client.getRequest(run)).tools.slice(),
    decide: (run: any, ...votes: { approved: boolean }[]): Promise<any> => desk.client.decide(run, votes),
  };
}

test('each diff of a batch builds on the ones before, and the batch runs after one asking', async () => {
  const desk = await openWithFile();
  const run = await desk.startAll(...THREE_EDITS);
  const shown = await desk.shown(run);
  expect(shown[1].facts).toEqual({
    'Lines before': 'retries=1\nrefund_cap=100\n',
    'Lines after': 'retries=3\nrefund_cap=300\n',
    'Lines around them': expect.stringMatching(/^SHA-256 /),
  });
  expect(await desk.stored('conf')).toBe('retries=1\nrefund_cap=50\n');
  expect(await desk.decide(run, YES, YES, YES)).toMatchObject({ status: 'complete' });
  expect(await desk.stored('conf')).toBe('retries=3\nx\nrefund_cap=300\n');
  expect(shown.reduce((text, { preview }) => applyPatch(text, preview), 'retries=1\nrefund_cap=50\n')).toBe(
    await desk.stored('conf'),
  );
});

test('after a denial, the edits that rested on it are asked about again, with their true diffs', async () => {
  const desk = await openWithFile();
  const again = await desk.decide(await desk.startAll(...THREE_EDITS), NO, YES, YES);
  expect(await desk.shown(again)).toMatchObject([
    { preview: expect.stringContaining('-retries=1\n+retries=3\n refund_cap=50\n') },
  ]);
  const last = await desk.decide(again, YES);
  expect(await desk.shown(last)).toMatchObject([{ preview: expect.stringContaining('+x\n refund_cap=50\n') }]);
  expect(await desk.decide(last, YES)).toMatchObject({ status: 'complete' });
  expect(await desk.stored('conf')).toBe('retries=3\nx\nrefund_cap=50\n');
});

test('an edit that would now change the same text in another place is asked about again', async () => {
  const desk = await openWithFile('[test]\ncap=50\n[prod]\ncap=10\n');
  const swap = edit('50\n[prod]\ncap=10', '10\n[prod]\ncap=50');
  const again = await desk.decide(await desk.startAll(swap, edit('cap=10', 'cap=9999')), NO, YES);
  expect(await desk.shown(again)).toMatchObject([{ preview: expect.stringContaining('[prod]\n-cap=10\n+cap=9999') }]);
});

test.for([
  ['changes its line', 'sed -i s/cap/floor/ conf', edit('50', '9'), '+refund_floor=9'],
  ['makes it possible', 'echo new >> conf', edit('new', 'newer'), '+newer'],
  ['changes what it replaces', 'echo new >> conf', ['write_file', { path: 'conf', content: '' }], '-new'],
  ['makes the file', 'echo new > b', ['write_file', { path: 'b', content: '' }], '-new'],
  ['puts a link in its place', 'mv conf real; ln -s real conf', edit('50', '9'), 'conf is a link to real'],
  ['puts a link above it', 'ln -s . dir', ['write_file', { path: 'dir/conf', content: '' }], 'dir is a link'],
] as [string, string, [string, object], string][])(
  'a call is asked about again when an earlier command %s',
  async ([, command, call, preview]) => {
    const desk = await openWithFile();
    const again = await desk.decide(await desk.startAll(['execute', { command }], call), YES, YES);
    expect(await desk.shown(again)).toMatchObject([{ preview: expect.stringContaining(preview) }]);
  },
);

test('a command that changes only lines outside the diff asks nobody again', async () => {
  const desk = await openWithFile('a\n1\n2\n3\nb\n');
  const command = 'printf "x\\ny\\n1\\n2\\n3\\nb\\n" > conf';
  const run = await desk.startAll(['execute', { command }], edit('b\n', 'B\n'));
  expect(await desk.decide(run, YES, YES)).toMatchObject({ status: 'complete' });
  expect(await desk.stored('conf')).toBe('x\ny\n1\n2\n3\nB\n');
});

test('a change past the shown start of a long line is noticed', async () => {
  const desk = await openWithFile(`key ${'\u0001'.repeat(20_000)} old\n`);
  const run = await desk.startAll(['execute', { command: 'sed -i s/old/new/ conf' }], edit('key', 'KEY'));
  expect(await desk.decide(run, YES, YES)).toMatchObject({ status: 'pending_approval' });
});

test('an edit of an upload is shown as following its copy', async () => {
  const desk = await openWithFile();
  await desk.client.uploadArtifact(desk.sessionId, 'a.txt', Buffer.from('one\n'));
  const run = await desk.startAll(
    ['copy_to_workspace', { name: 'a.txt' }],
    edit('one', '1', { path: 'uploads/a.txt' }),
  );
  expect(await desk.shown(run)).toMatchObject([
    { facts: { 'Copies to': 'uploads/a.txt', Replaces: 'Nothing: the file is new' } },
    { preview: expect.stringContaining('-one\n+1\n') },
  ]);
  expect(await desk.decide(run, YES, YES)).toMatchObject({ status: 'complete' });
  expect(await desk.stored('uploads/a.txt')).toBe('1\n');
});

test('a file with CRLF and a byte order mark, written back with one line changed, shows one line', async () => {
  const desk = await openWithFile('\uFEFFa\r\nb\r\n');
  const [{ preview }] = await desk.shown(await desk.start('write_file', { path: 'conf', content: 'a\nB\n' }));
  expect(preview).toBe('--- conf\n+++ conf\n@@ -1,2 +1,2 @@\n \uFEFFa\r\n-b\r\n+B\r\n');
});

test('two far lines of a 13 MB file are diffed by themselves', async () => {
  const change = applyEdit(`old\r\n${'a line\r\n'.repeat(1_650_000)}old\r\n`, {
    path: 'f',
    old_string: 'old',
    new_string: 'new',
    replace_all: true,
  });
  const { diff } = (await diffOf('f', change, false)) as { diff: string };
  expect(diff.match(/^@@.*/gm)).toEqual(['@@ -1,4 +1,4 @@', '@@ -1649999,4 +1649999,4 @@']);
  expect(changedLines(change)).toEqual({ before: 'old\r\nold\r\n', after: 'new\r\nnew\r\n' });
});

test('every diff, applied to the file, gives what is stored', async () => {
  const text = (maxLength: number) =>
    fc
      .array(fc.constantFrom('a', 'b', 'c\n', 'd\n', '\n', '\r\n'), { maxLength, size: 'max' })
      .map((parts) => parts.join(''));
  await fc.assert(
    fc.asyncProperty(text(60), text(2), text(3), async (before, old_string, new_string) => {
      fc.pre(old_string !== '' && before.includes(old_string));
      const edited = applyEdit(before, { path: 'f', old_string, new_string, replace_all: true });
      for (const change of [edited, changeBetween(before, edited.after)]) {
        const preview = await diffOf('f', change, false);
        const patched =
          typeof preview === 'string' ? before : applyPatch(before, preview.diff, { autoConvertLineEndings: false });
        expect(patched).toBe(edited.after);
      }
    }),
    { seed: 1, numRuns: 2_000 },
  );
});

test('a diff names its file as people write it, and a line break in the name cannot add a line', async () => {
  const headerOf = async (path) =>
    ((await diffOf(path, changeBetween('a\n', 'b\n'), false)) as any).diff.split('\n@@')[0];
  expect(await headerOf('reçu 報告.txt')).toBe('--- reçu 報告.txt\n+++ reçu 報告.txt');
  expect(await headerOf('a\n+b')).toBe('--- "a\\n+b"\n+++ "a\\n+b"');
});
