import { once } from 'node:events';
import { mkdtemp, readdir, rm, writeFile } from 'node:fs/promises';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { LIMITS } from '../../lib/core/base/limits.js';
import { openCodingDesk } from './desk.js';

test("no language sees the host's files, variables or network", async () => {
  const folder = await mkdtemp(join(tmpdir(), 'canary-'));
  const file = join(folder, 'file');
  await writeFile(file, 'yellow bird');
  vi.stubEnv('CANARY', 'yellow bird');
  let connections = 0;
  const server = createServer((socket) => {
    connections++;
    socket.destroy();
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const url = `http://127.0.0.1:${(server.address() as any).port}/`;
  onTestFinished(async () => {
    vi.unstubAllEnvs();
    server.close();
    await rm(folder, { recursive: true });
  });

  const desk = await openCodingDesk();
  await desk.write(
    'look.py',
    `import os, sys, urllib.request
for look in (lambda: open('${file}').read(), lambda: os.environ['CANARY'], lambda: urllib.request.urlopen('${url}', timeout=2)):
    try: print(look())
    except Exception as error: print('python: no'); print(error, file=sys.stderr)`,
  );
  await desk.write(
    'look.js',
    `for (const look of [() => require('fs').readFileSync('${file}', 'utf8'), () => process.env.CANARY.trim(), () => fetch('${url}')]) {
      try { console.log(await look()); } catch { console.log('node: no'); }
    }`,
  );
  const output = await desk.sh(
    `cat ${file} || echo 'shell: no'; printenv CANARY || echo 'shell: no'; curl ${url} || echo 'shell: no'
    node look.js; python3 look.py; mkdir -p ${folder}; echo x > ${folder}/new`,
    100,
  );
  expect(output).toContain(['shell', 'node', 'python'].map((name) => `${name}: no\n`.repeat(3)).join(''));
  expect(output).not.toContain('yellow bird');
  expect(output).toContain('The sandbox has no network');
  expect(connections).toBe(0);
  expect(await readdir(folder)).toEqual(['file']);
});

test.for([
  'sleep 1000',
  'python3 -c "while True: pass"',
  'node -e "for (;;);"',
  'awk "BEGIN { for (;;) for (i = 0; i < 9999; i++); }"',
])('%s is stopped at its timeout and changes nothing', async (command) => {
  const desk = await openCodingDesk();
  await desk.write('kept', 'before');
  expect(JSON.parse(await desk.sh(`echo after > kept; touch new; ${command}`, 0.3))).toMatchObject({
    status: 'error',
    error: expect.stringContaining('timed out after 0.3 seconds. No file was changed.'),
  });
  expect(await desk.paths()).toEqual(['kept']);
  expect(await desk.stored('kept')).toBe('before');
});

test('a script that hoards memory is stopped, and the next command runs', async () => {
  const desk = await openCodingDesk();
  const hoard = 'touch new; python3 -c "kept = [b\'x\' * 10**7 + bytes([n]) for n in range(100)]"';
  expect(await desk.sh(hoard, 100)).toContain('memory limit of 512 MiB. No file was changed.');
  expect(await desk.sh('ls; echo fine')).toBe('fine\n[exit code 0]');
});

test('endless recursion meets a limit of the shell', async () => {
  const desk = await openCodingDesk();
  expect(await desk.sh('touch new; f() { f; }; f', 100)).toContain("passed one of the shell's limits");
  expect(await desk.paths()).toEqual([]);
});

test('a flood of output keeps its two ends', async () => {
  const desk = await openCodingDesk();
  const output = await desk.sh('seq 1 50000; seq 1 60000 >&2', 100);
  expect(output).toMatch(/^1\n2\n.*Output cut.*\n50000\n\[stderr\]\n1\n.*Output cut.*\n60000\n\[exit code 0\]$/s);
  expect(output.length).toBeLessThan(LIMITS.inlineResultChars);
});

test('a command that leaves too large a file has none of its changes kept', async () => {
  const desk = await openCodingDesk();
  await desk.write('seed', 'x'.repeat(450_000));
  const output = await desk.sh('cat seed seed seed seed > a; cat a a a a a a a a a a > big; rm seed', 100);
  expect(output).toMatch(/cannot be kept: The file .*big.* is 18000000 bytes/);
  expect(await desk.paths()).toEqual(['seed']);
});
