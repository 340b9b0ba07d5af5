// A stdio server that misbehaves on request. It notes its process and each call in the file `events`, in its cwd.
import { spawn } from 'node:child_process';
import { appendFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

const note = (line) => appendFileSync('events', `${line}\n`);
const text = (value) => ({ content: [{ type: 'text', text: value }] });

/** Ignores both polite ways to end it, and starts a process that does the same. */
function refuseToEnd() {
  const stay = "process.on('SIGTERM', () => {}); setTimeout(() => {}, 60_000)";
  note(`pid ${spawn(process.execPath, ['-e', stay], { stdio: 'inherit' }).pid}`);
  process.on('SIGTERM', () => {});
  setTimeout(() => {}, 60_000);
}

const tools = {
  odd: () => ({ content: [{ type: 'text', text: 'a\u2028é'.repeat(3), annotations: null }], isError: null }),
  large: () => text('東'.repeat(300_000)),
  endless: () => void process.stdout.write('x'.repeat(65 * 2 ** 20)),
  dies() {
    console.error(`The bank refused the key ${process.env.BANK_KEY}`);
    process.exit(3);
  },
  stays: () => refuseToEnd() ?? text('done'),
  hangs: refuseToEnd,
};

const methods = {
  initialize: ({ protocolVersion }) => ({ protocolVersion }),
  'tools/list': () => ({ tools: Object.keys(tools).map((name) => ({ name })) }),
  'tools/call'({ name }) {
    note(`call ${name}`);
    return tools[name]();
  },
};

note(`pid ${process.pid}`);
console.log('Listening on stdio\n42\n{"level":"info","id":"boot"}');
for await (const line of createInterface(process.stdin)) {
  const { id, method, params } = JSON.parse(line);
  const result = methods[method]?.(params);
  if (result) console.log(JSON.stringify({ jsonrpc: '2.0', id, result }));
}
