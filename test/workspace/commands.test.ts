import { expect, test } from 'vitest';
import { openCodingDesk } from './desk.js';

test('commands and file tools mean the same file by the same path', async () => {
  const desk = await openCodingDesk();
  const paths = ['a', '/b', '/workspace/c', '/tmp/d', 'bin/e', '~/f', 'src/../g', '/dev/h'];
  for (const path of paths) await desk.write(path, `${path} `);
  expect(await desk.sh(`cat ${paths.join(' ')}; for f in ${paths.join(' ')}; do echo new > $f; done`)).toBe(
    `${paths.join(' ')} \n[exit code 0]`,
  );
  for (const path of paths) expect(await desk.call('read_file', { path })).toBe('1\tnew');
  const all = ['a', 'b', 'bin/e', 'dev/h', 'f', 'g', 'tmp/d', 'workspace/c'];
  expect(await desk.paths()).toEqual(all);
  expect(await desk.sh('find . -type f | cut -c3- | sort')).toBe(`${all.join('\n')}\n[exit code 0]`);
});

test('moves, deletions, modes, links and empty folders last, also when the command fails', async () => {
  const desk = await openCodingDesk();
  await desk.write('old/a', 'A\n');
  await desk.write('gone', '');
  await desk.write('run.sh', 'echo first\n');
  const first = 'mv old new; rm gone; mkdir empty; chmod +x run.sh; ln -s new/a link; echo x | tee /dev/null; exit 3';
  expect(await desk.sh(first)).toBe('x\n[exit code 3]');
  expect(await desk.call('ls')).toBe('empty/\nlink (link)\nnew/\nrun.sh (11 bytes)');
  expect(await desk.sh('echo B >> link; echo "echo second" > run.sh; ./run.sh; bash run.sh')).toMatch(
    /^second\nsecond/,
  );
  expect(await desk.stored('new/a')).toBe('A\nB\n');
  expect(await desk.sh('echo x > run.sh/below')).toContain('not a directory');
  expect(await desk.sh('rm link; rm -rf /*; echo still here')).toBe('still here\n[exit code 0]');
  expect(await desk.paths()).toEqual([]);
});

test('a Python script runs as written, with its neighbours, arguments, input and true line numbers', async () => {
  const desk = await openCodingDesk();
  await desk.write('library/helper.py', 'NAME = "Zoë"\r\n');
  await desk.write(
    'library/main.py',
    [
      'from __future__ import annotations',
      'import helper, os, pathlib, sys',
      'print(repr("""a',
      'b"""), helper.NAME, sys.argv[1:], input(), __file__)',
      'pathlib.Path("/tmp/out").write_text("é")',
      'os.rename("/tmp/out", "/library/out")',
      'print(sorted(str(path) for path in pathlib.Path("/library").glob("*")))',
      '1 / 0',
    ].join('\n'),
  );
  const output = await desk.sh('echo typed | python -u library/main.py "x y"', 100);
  expect(output).toContain("'a\\nb' Zoë ['x y'] typed /library/main.py\n");
  expect(output).toContain("['/library/helper.py', '/library/main.py', '/library/out']");
  expect(output).toMatch(/last\):\n {2}File "\/library\/main.py", line 8.*ZeroDivisionError.*\[exit code 1\]$/s);
  expect(await desk.stored('library/out')).toBe('é');
});

test('Python tests are discovered, and a script with a #! line runs by its name', async () => {
  const desk = await openCodingDesk();
  await desk.write('test_a.py', 'import unittest\nclass T(unittest.TestCase):\n  def test_a(self): pass\n');
  await desk.write('x.py', '#!/usr/bin/env python3\nimport sys\nsys.exit("bad news")\n');
  expect(await desk.sh('python3 -m unittest && ./x.py', 100)).toMatch(/Ran 1 test.*OK\nbad news\n\[exit code 1\]$/s);
});

test('JavaScript runs as under node, as CommonJS or as a module', async () => {
  const desk = await openCodingDesk();
  await desk.write('data.json', '{ "n": 2 }');
  await desk.write('lib/double.js', 'module.exports = (x) => x * require("../data.json").n;');
  await desk.write(
    'main.js',
    `const fs = require('node:fs');
    setTimeout(() => { throw new Error('late'); }, 20);
    setTimeout(() => process.stdout.write('timer\\n'), 10);
    process.stdout.write(fs.readFileSync(0, 'utf8').trim() + ' ');
    if (require.main === module) console.log(require('./lib/double')(process.argv[2]), fs.statSync('lib').isFile());
    fs.writeFileSync('out', process.env.WORD);`,
  );
  await desk.write('name.mjs', 'export default "esm";');
  await desk.write('module.js', 'import name from "./name.mjs";\nconsole.log(await name); process.exitCode = 4;');

  expect(await desk.sh('echo é | WORD=kept node main.js 21', 100)).toMatch(
    /^é 42 false\ntimer\n\[stderr\]\nError: late\n.*\/main\.js.*\n\[exit code 1\]$/,
  );
  expect(await desk.stored('out')).toBe('kept');
  expect(await desk.sh('node -p "1 + 1" && node module.js', 100)).toBe('2\nesm\n[exit code 4]');
});
