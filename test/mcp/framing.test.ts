import { expect, test } from 'vitest';
import { screen } from '../../lib/cli/mcp/screen.js';
import { project } from '../cli/harness.js';
import { openShop } from '../support/shop.js';

const PAY = '"method":"tools/call","params":{"name":"pay"}';
const kindOf = (line) => screen(Buffer.from(line, 'latin1'), new Set(['look']))?.kind;

test.each([
  ['a batch', `[{"id":1,"method":"ping"},{"id":2,${PAY}}]`],
  ['a batch in a batch', `[[{"id":2,${PAY}}]]`],
  ['a notification', `{${PAY}}`],
  ['a null id', `{"id":null,${PAY}}`],
  ['two methods', `{"id":1,${PAY},"method":"ping"}`],
  ['two names, one escaped', '{"id":1,"method":"tools/call","params":{"name":"pay","n\\u0061me":"look"}}'],
  ['an argument twice', '{"id":1,"method":"tools/call","params":{"name":"pay","arguments":{"n":"\\\\","n":2}}}'],
  ['a key in another case', '{"id":1,"method":"ping","Method":"tools/call","params":{"name":"pay"}}'],
  [
    'a key that folds to params',
    '{"id":1,"method":"tools/call","params":{"name":"look"},"param\\u017f":{"name":"pay"}}',
  ],
  ['a name in another case', '{"id":1,"method":"tools/call","params":{"name":"look","NAME":"pay"}}'],
  ['a prototype', `{"id":1,"__proto__":{${PAY}}}`],
  ['a method that ends at NUL', '{"id":1,"method":"tools/call\\u0000x","params":{"name":"pay"}}'],
  ['a method in a list', '{"id":1,"method":["tools/call"],"params":{"name":"pay"}}'],
  ['params by position', '{"id":1,"method":"tools/call","params":["pay"]}'],
  ['a name in a list', '{"id":1,"method":"tools/call","params":{"name":["look"]}}'],
  ['two messages on a line', `{"id":1,"method":"ping"}\r{"id":2,${PAY}}`],
  ['half a message', '{"id":1,"method":"tools/call",'],
  ['bytes that are not UTF-8', '{"id":1,"method":"tools/\xffcall","params":{"name":"pay"}}'],
])('%s is refused', (_, line) => {
  expect(kindOf(line)).toBe('refuse');
});

test('a call is found under escapes, and lookalikes within arguments are left alone', () => {
  expect(kindOf('{"id":1,"m\\u0065thod":"tools\\/call","params":{"name":"pay"}}')).toBe('gate');
  const args = { Name: 'a":{"b', name: { name: 1 }, list: [{ a: 1 }, { a: 2 }], long: '"\n'.repeat(2e6) };
  expect(kindOf(JSON.stringify({ id: 1, method: 'tools/call', params: { name: 'look', arguments: args } }))).toBe(
    'pass',
  );
});

/** Sends each line back as it came. At the end it prints lines that are no messages, and exits with 5. */
const ECHO = `process.stdin.pipe(process.stdout, { end: false });
  process.stdin.on('end', () => { console.log('Goodbye\\n{"level":30}'); console.error('a log line'); process.exitCode = 5; });`;

async function proxyArgs(script) {
  const shop = await openShop([], {}, { port: 0 });
  return ['mcp', '--url', shop.local.url, '--allow', 'look', '--', process.execPath, '-e', script];
}

test('other messages pass byte for byte, only messages reach standard output, and the exit code is kept', async () => {
  const passed = [
    '{ "jsonrpc": "2.0", "id": 12345678901234567890, "method": "tools/call", "params": {"name":"look", "arguments":{"n":1.50,"é":"\\u00e9"}} }',
    '[{"jsonrpc":"2.0","id":1,"method":"ping"},{"jsonrpc":"2.0","method":"notifications/initialized"}]',
    `{"jsonrpc":"2.0","id":"s1","result":{"text":"${'x'.repeat(300_000)}"}}`,
  ];
  const hidden = `{"jsonrpc":"2.0","method":"ping","x":\r{"id":2,${PAY}}\r}`;
  const rounded = '{"id":4,"method":"tools/call","params":{"name":"pay","arguments":{"n":9007199254740993}}}';
  const input = [`[{"id":3,${PAY}}]`, rounded, `{${PAY}}`, ...passed, hidden].join('\n');
  const { code, stdout, stderr } = await project().run(await proxyArgs(ECHO), { input });
  const [batch, number, ...echoed] = stdout.trimEnd().split('\n');
  expect(JSON.parse(batch)).toMatchObject([{ id: 3, error: { code: -32600 } }]);
  expect(JSON.parse(number).result.content[0].text).toMatch(/^pay did not run: .*too large to keep exactly/);
  expect(echoed).toEqual([...passed, hidden.replaceAll('\r', '')]);
  expect([code, /Goodbye/.test(stderr), /a log line/.test(stderr)]).toEqual([5, true, true]);
});

test('a signal reaches the server, and the proxy ends as the server does', async () => {
  const script = `process.on('SIGINT', () => console.error('interrupted')); console.error('ready'); process.stdin.resume()`;
  const proxy = project().start(await proxyArgs(script));
  await proxy.prints(/ready/);
  proxy.child.kill('SIGINT');
  await proxy.prints(/interrupted/);
  await proxy.stop('SIGTERM');
  expect(proxy.child.signalCode).toBe('SIGTERM');
});

test('a wrong command line is explained on standard error', async () => {
  const { run } = project();
  const [missing, needless] = await Promise.all([
    run(['mcp', '--url', 'http://127.0.0.1:9', '--', 'no-such-server', '--json']),
    run(['mcp', '--url', 'http://127.0.0.1:9', '--allow', 'look']),
  ]);
  expect(missing).toEqual({ code: 1, stdout: '', stderr: expect.stringMatching(/could not be started/) });
  expect(needless).toEqual({ code: 2, stdout: '', stderr: expect.stringMatching(/add -- COMMAND/) });
});
