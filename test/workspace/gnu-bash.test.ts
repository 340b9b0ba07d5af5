import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { DIFFERENT, FILES, SAME } from './everyday-commands.js';
import { runInSandbox, workspaceOf } from './sandbox.js';

const COMMANDS = [...SAME, ...DIFFERENT];

// Each command has a numbered folder, so that one process can run them all.
const START = Object.fromEntries(
  COMMANDS.flatMap((command, index) =>
    Object.entries({ ...FILES, '.command': command }).map(([path, content]) => [`${index}/${path}`, content]),
  ),
);
const RUN_ALL = `for n in $(seq 0 ${COMMANDS.length - 1}); do
  (cd $n; bash .command > ../$n.stdout 2> ../$n.stderr; echo $? > ../$n.status)
done`;

function runInGnuBash() {
  const folder = mkdtempSync(join(tmpdir(), 'gnu-bash-'));
  try {
    for (const [path, content] of Object.entries(START)) {
      mkdirSync(dirname(join(folder, path)), { recursive: true });
      writeFileSync(join(folder, path), content);
    }
    const env = { PATH: process.env.PATH, LC_ALL: 'C.UTF-8' };
    execFileSync('bash', ['-c', RUN_ALL], { cwd: folder, env, stdio: 'ignore' });
    return readdirSync(folder, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => join(entry.parentPath, entry.name))
      .map((path) => [path.slice(folder.length + 1), readFileSync(path)] as const);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

async function runInBuiltIn() {
  const workspace = workspaceOf(START);
  expect(await runInSandbox(workspace, RUN_ALL)).toEqual({ stdout: '', stderr: '', exitCode: 0 });
  const files = workspace.list().filter(({ kind }) => kind === 'file');
  return Promise.all(files.map(async ({ path }) => [path, Buffer.from((await workspace.read(path))!)] as const));
}

/** A command's output, exit code and files, byte for byte. */
function outcome(files: (readonly [string, Buffer])[], command: string) {
  const own = files.filter(([path]) => Number.parseInt(path, 10) === COMMANDS.indexOf(command));
  expect(own.map(([path]) => path)).toContain(`${COMMANDS.indexOf(command)}.status`);
  return Object.fromEntries(own.map(([path, bytes]) => [path, `${bytes} (${bytes.toString('hex')})`]));
}

// Other systems ship another bash and other tools.
describe.runIf(process.platform === 'linux')('on text and names that are not ASCII', () => {
  let gnu: Awaited<ReturnType<typeof runInBuiltIn>>;
  let builtIn: typeof gnu;
  beforeAll(async () => {
    gnu = runInGnuBash();
    builtIn = await runInBuiltIn();
  });

  test.for(SAME)('%s does what it does in GNU bash', (command) => {
    expect(outcome(builtIn, command)).toEqual(outcome(gnu, command));
  });

  test.for(DIFFERENT)('%s differs, as the manual says', (command) => {
    expect(outcome(builtIn, command)).not.toEqual(outcome(gnu, command));
  });
});
