import fc from 'fast-check';
import { expect, test } from 'vitest';
import { LIMITS } from '../../lib/core/base/limits.js';
import { pathSchema } from '../../lib/workspace/paths.js';
import { openCodingDesk } from './desk.js';

test('ls, glob and grep find files, with every optional argument left out or null', async () => {
  const desk = await openCodingDesk();
  expect(await desk.call('ls')).toBe('The folder is empty.');
  await desk.write('main.py', 'import util\n');
  await desk.write('src/café/util.py', 'def Util():\n  return "util"\n');
  await desk.write('src/.notes', 'util\n');

  expect(await desk.call('ls', { path: null })).toBe('main.py (12 bytes)\nsrc/');
  expect(await desk.call('ls', { path: '/src/' })).toBe('.notes (5 bytes)\ncafé/');
  expect(await desk.call('ls', { path: 'sr' })).toContain('sr does not exist');
  expect(await desk.call('glob', { pattern: '*.py' })).toBe('main.py');
  expect(await desk.call('glob', { pattern: './**/*.{py,js}' })).toBe('main.py\nsrc/café/util.py');
  expect(await desk.call('glob', { pattern: '*', path: 'src' })).toBe('src/.notes');
  expect(await desk.call('glob', { pattern: '/src/*/*.py', path: 'src' })).toBe('src/café/util.py');
  expect(await desk.call('grep', { pattern: '^def' })).toBe('src/café/util.py:1:def Util():');
  expect(await desk.call('grep', { pattern: '(?i)util', glob_pattern: '*.py', output_mode: 'count' })).toBe(
    'main.py:1\nsrc/café/util.py:2',
  );
  expect(await desk.call('grep', { pattern: 'util', path: 'main.py', output_mode: 'files_with_matches' })).toBe(
    'main.py',
  );
  expect(await desk.call('grep', { pattern: 'Util(' })).toContain('cannot be read');
});

test('a file with a byte order mark and CRLF reads clean and keeps both through an edit', async () => {
  const desk = await openCodingDesk();
  await desk.write('a.csv', '\uFEFFname\r\nZoë\r\nend\r\n');
  expect(await desk.call('read_file', { path: 'a.csv' })).toBe('1\tname\n2\tZoë\n3\tend');
  expect(await desk.call('grep', { pattern: '^name$' })).toBe('a.csv:1:name');
  await desk.call('edit_file', { path: 'a.csv', old_string: 'name\nZoë\n', new_string: 'name\n$& Zoé\nAl\n' });
  expect(await desk.stored('a.csv')).toBe('\uFEFFname\r\n$& Zoé\r\nAl\r\nend\r\n');
});

test.for([
  ['\uFEFFname\r\nZoë\r\nend\r\n', 'name\nZoé\nend\n', '\uFEFFname\r\nZoé\r\nend\r\n'],
  ['\uFEFFa\n', '\uFEFFb', '\uFEFFb'],
  ['a\r\nb\nc\r\nb\r\n', 'a\nb\nnew\nc\nb\n', 'a\r\nb\nnew\r\nc\r\nb\r\n'],
  ['a\r\nb\r\n', 'a\r\nb\n', 'a\r\nb\n'],
  ['a\nb\n', 'a\r\n', 'a\r\n'],
])('%j, rewritten as %j, keeps what read_file hides', async ([old, content, stored]) => {
  const desk = await openCodingDesk();
  await desk.write('a', old!);
  await desk.write('a', content!);
  expect(await desk.stored('a')).toBe(stored);
});

test('in a file with both kinds of line end, an edit uses the kind of its own line', async () => {
  const desk = await openCodingDesk();
  await desk.write('a', 'x\nx\r\nx');
  await desk.call('edit_file', { path: 'a', old_string: 'x', new_string: '1\n2', replace_all: true });
  expect(await desk.stored('a')).toBe('1\n2\n1\r\n2\r\n1\r\n2');
});

test.for([
  'app/(shop)/[...slug]/page.tsx',
  'app/[[...all]]/[user-id]/+page.svelte',
  '{{cookiecutter.name}}/@modal/$id.tsx',
  'docs/copy (1).txt',
  '!notes/#1 & 100%.md',
  'cafe\u0301/東京 😀.txt',
  '__proto__/-rf.txt',
])('every file tool works on %s', async (path) => {
  const desk = await openCodingDesk();
  await desk.write(path, 'é😀\n');
  await desk.write('other', 'é😀\n');
  await desk.call('edit_file', { path, old_string: 'é', new_string: 'É' });
  expect(await desk.call('read_file', { path })).toBe('1\tÉ😀');
  expect(await desk.call('ls', { path })).toBe(`${path.split('/').at(-1)} (7 bytes)`);
  expect(await desk.call('glob', { pattern: path.replace(/\w+$/, '*') })).toBe(path);
  expect(await desk.call('grep', { pattern: '^\\p{L}[😀]$', glob_pattern: path })).toBe(`${path}:1:É😀`);
});

test('an edit that is ambiguous, misses or grows past the limit changes nothing', async () => {
  const desk = await openCodingDesk();
  const edit = (args: object) => desk.call('edit_file', { path: 'a', old_string: 'x', new_string: 'y', ...args });
  await desk.write('a', 'x'.repeat(100_000));
  expect(await edit({})).toContain('occurs 100000 times');
  expect(await edit({ old_string: 'z' })).toContain('is not in a');
  expect(await edit({ new_string: 'y'.repeat(100_000), replace_all: true })).toContain('the limit is');
  expect(await edit({ replace_all: true })).toBe('Replaced 100000 occurrences in a.');
  expect(await desk.stored('a')).toBe('y'.repeat(100_000));
});

test('binary and Latin-1 files are named as such, and never damaged', async () => {
  const desk = await openCodingDesk();
  await desk.sh('echo YQBi | base64 -d > binary; echo Y2Fm6Qo= | base64 -d > latin');
  expect(await desk.call('read_file', { path: 'binary' })).toContain('is binary');
  expect(await desk.call('read_file', { path: 'latin' })).toContain('1\tcaf\uFFFD\n[The file is not UTF-8');
  expect(await desk.call('grep', { pattern: 'a', output_mode: 'files_with_matches' })).toBe('latin');
  expect(await desk.call('edit_file', { path: 'latin', old_string: 'c', new_string: 'C' })).toContain('not UTF-8');
  expect(await desk.write('latin', 'Caf\uFFFD\n')).toContain('not UTF-8');
  expect(await desk.sh('sed -i s/c/C/ latin')).toContain('/latin is not UTF-8');
  expect([...(await desk.client.readFile(desk.sessionId, 'latin'))]).toEqual([0x63, 0x61, 0x66, 0xe9, 0x0a]);
});

test('long files and long lines are cut, and the model is told how to go on', async () => {
  const desk = await openCodingDesk();
  await desk.write('many', `${'word '.repeat(20)}\n`.repeat(3_000));
  await desk.write('wide', `${'a'.repeat(100_000)}needle${'b'.repeat(100_000)}`);

  const page = await desk.call('read_file', { path: 'many' });
  const [, last, offset] = /\n(\d+)\t.*\n\[Cut after line \d+ of 3000\. Go on with offset (\d+)\.\]$/.exec(page)!;
  expect(await desk.call('read_file', { path: 'many', offset: Number(offset), limit: 1 })).toMatch(
    new RegExp(`^${Number(last) + 1}\t.*\n\\[Cut after`),
  );
  expect(await desk.call('read_file', { path: 'many', offset: 3_000 })).toContain('the file has 3000 lines');
  expect(await desk.call('read_file', { path: 'wide' })).toContain('[Line cut: it has 200006 characters.]');
  expect(await desk.call('grep', { pattern: 'needle' })).toMatch(/^wide:1:…a+needleb+…$/);
  const matches = await desk.call('grep', { pattern: 'word' });
  expect(matches).toContain('Narrow the search');
  expect(Math.max(page.length, matches.length)).toBeLessThan(LIMITS.inlineResultChars);
});

test.for([
  ['grep', '^(a+)+$'],
  ['glob', `${'*a'.repeat(20)}c`],
])('a %s pattern that backtracks without end is stopped', async ([tool, pattern]) => {
  const desk = await openCodingDesk();
  await desk.write(`${'a'.repeat(200)}b`, `${'a'.repeat(200)}b`);
  expect(await desk.call(tool!, { pattern })).toContain('simplify the pattern');
});

test('paths that name no possible file are refused', async () => {
  const desk = await openCodingDesk();
  await desk.write('folder/file', '');
  for (const [path, why] of Object.entries({
    '../x': 'outside the workspace',
    'a\\b': 'backslash',
    'a\nb': 'control character',
    '/dev/null': 'belongs to the shell',
    '/': 'is a folder',
    folder: 'is a folder',
    'folder/file/x': 'folder/file is a file',
  })) {
    expect(await desk.write(path, 'x')).toContain(why);
  }
  expect(await desk.paths()).toEqual(['folder/file']);
});

test('an accepted path is plain, and the same when parsed again after an edit', () => {
  const pieces = fc.array(fc.constantFrom('/', '.', '..', '~', 'a', 'workspace', 'é'), { maxLength: 8 });
  fc.assert(
    fc.property(pieces, fc.constantFrom('/', '/workspace'), (parts, root) => {
      const { data: path } = pathSchema(root).safeParse(parts.join(''));
      if (path === undefined) return;
      expect(pathSchema(root).parse(path)).toBe(path);
      expect(path).toMatch(/^\.$|^(?!(.*\/)?\.{0,2}(\/|$))/);
    }),
    { seed: 1, numRuns: 1_000 },
  );
});
