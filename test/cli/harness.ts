import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { compiledCommand } from './compiled.js';

/** The developer's own keys and settings must not reach a test. */
export const CLEAN_ENV = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^COUNTERSIGN_|_API_KEY$|_BASE_URL$/.test(name)),
);

export function eventually(check) {
  return vi.waitUntil(check, { timeout: 100_000, interval: 25 });
}

export function writeFiles(root, files) {
  for (const [name, content] of Object.entries<any>(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content);
  }
}

/** The command, run in `cwd`. Without `input` its standard input stays open. */
export function commandIn(cwd, entry?: string[]) {
  function start(args, { input, env }: any = {}) {
    const child = spawn(process.execPath, [...(entry ?? [compiledCommand()]), ...args], {
      cwd,
      env: { ...CLEAN_ENV, ...env },
    });
    const seen = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr']) child[name].setEncoding('utf8').on('data', (text) => (seen[name] += text));
    if (input !== undefined) child.stdin.on('error', () => {}).end(input);
    let closed = false;
    const ended = once(child, 'close').then(([code]) => {
      closed = true;
      return { code, ...seen };
    });
    const stop = (signal: NodeJS.Signals = 'SIGKILL') => {
      child.kill(signal);
      return ended;
    };
    onTestFinished(async () => void (await stop()));
    async function prints(pattern: RegExp) {
      await eventually(() => closed || pattern.test(seen.stdout + seen.stderr));
      const found = pattern.exec(seen.stdout + seen.stderr);
      if (!found) throw new Error(`It ended without printing ${pattern}:\n${seen.stdout}${seen.stderr}`);
      return found;
    }
    return { child, seen, ended, stop, prints };
  }

  return {
    start,
    run: (args, options = {}) => start(args, { input: '', ...options }).ended,
    async dev(args, options = {}) {
      const server = start(['dev', '--port', '0', ...args], options);
      const [, url] = await server.prints(/serving .* (http:\/\/127\.0\.0\.1:\d+)\n/);
      return { ...server, url };
    },
  };
}

/** A user's folder with nothing installed, for one test. */
export function project(files = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'countersign test é-')));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  writeFiles(root, files);
  return {
    root,
    ...commandIn(root),
    write: (more) => writeFiles(root, more),
    read: (name) => (existsSync(join(root, name)) ? readFileSync(join(root, name), 'utf8') : ''),
  };
}

/** An agent that asks for one refund, writes it to `paid.txt`, and then repeats what it was told of the call. */
export function refundAgent({ gate = 'true', args = { dollars: 40 } as object, after = '' } = {}) {
  return `
import { appendFileSync } from 'node:fs';
import { defineAgent, defineTool } from 'countersign-cdk';
import { z } from 'zod';

const refund = defineTool({
  name: 'refund',
  description: 'Pay money back.',
  parameters: z.object({ dollars: z.number().positive(), note: z.string().optional() }),
  requireConfirmation: ${gate},
  async execute({ dollars }) {
    appendFileSync(new URL('paid.txt', import.meta.url), dollars + ';');
    ${after}
    return 'Paid ' + dollars;
  },
});

const model = {
  id: 'parrot',
  async generate({ messages }) {
    const last = messages.at(-1);
    if (last.role === 'tool') return { text: 'Told: ' + last.text, calls: [] };
    return { text: '', calls: [{ name: 'refund', arguments: ${JSON.stringify(JSON.stringify(args))} }] };
  },
};

export default defineAgent({ name: 'support', model, tools: [refund] });
`;
}
