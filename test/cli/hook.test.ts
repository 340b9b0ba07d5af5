import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, readdirSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { Command } from 'commander';
import { describe, expect, test, vi } from 'vitest';
import { addHookCommand } from '../../lib/cli/hook/command.js';
import { OPTIONS } from '../../lib/cli/hook/flags.js';
import { CLEAN_ENV, commandIn } from './harness.js';
import { bundledCommand, HOSTS, LEAD, listening, openHook } from './hook-harness.js';

const PUSH = { command: 'git push' };
const LS = { command: 'ls' };
const allowed = (more = {}) => ({
  hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision: 'allow', ...more },
});
const answerOf = ({ code, stdout }) => (code === 0 ? stdout.trim() && JSON.parse(stdout) : `exit ${code}`);
const logs = (hook, rows) =>
  vi.waitFor(async () => expect(await hook.rows()).toMatchObject(rows), { timeout: 10_000, interval: 50 });

describe.each(Object.keys(HOSTS))('%s', (host) => {
  const silence = host === 'cursor' ? { permission: 'allow' } : '';

  test("an approved call runs and is reported, and a free one is left to the host's own prompt", async () => {
    const hook = await openHook(host);
    const approved = await hook.decided(hook.event(PUSH), { approved: true });
    expect(approved.request.tools).toMatchObject([{ args: PUSH, preview: `# in ${hook.root}\ngit push` }]);
    expect(answerOf(approved)).toEqual(host === 'claude' ? allowed() : silence);
    await logs(hook, [{ name: HOSTS[host].shell, status: 'unreported', decided_by: [LEAD] }]);
    expect(await hook.report(PUSH, { tool_response: 'Pushed' })).toEqual({ code: 0, stdout: '', stderr: '' });
    expect(await hook.local.client.getRun(approved.request)).toMatchObject({
      claim: { status: 'ok', value: 'Pushed' },
    });

    expect(answerOf(await hook.start(hook.event(LS)).ended)).toEqual(silence);
    await hook.report(LS, { tool_response: 'secret.txt' });
    await logs(hook, [{ status: 'ok' }, { args: LS, status: 'ok' }]);
    const free = await hook.local.client.getRun((await hook.rows())[1]!);
    expect(JSON.stringify(free)).not.toContain('secret.txt');
  });

  test('a denial by a person or by the rule gives its reason', async () => {
    const hook = await openHook(host);
    const denied = await hook.decided(hook.event(PUSH), { approved: false, reason: 'Not "today"\u001b[2J' });
    expect(hook.denial(denied)).toContain('Not "today"<U+001B>[2J');
    expect(hook.denial(await hook.start(hook.event({ command: 'rm' })).ended)).toContain('Never rm');
  });

  test('an edit replaces the arguments whole, or is denied with the edit in the reason', async () => {
    const hook = await openHook(host);
    const args = { command: 'git push --dry-run' };
    const changed = await hook.decided(hook.event(PUSH), { approved: true, args });
    if (host === 'cursor') expect(hook.denial(changed)).toContain(JSON.stringify(args));
    else if (host === 'gemini') expect(answerOf(changed).hookSpecificOutput.tool_input).toEqual(args);
    else expect(answerOf(changed)).toEqual(allowed({ updatedInput: args }));
    await hook.report(args);

    const shortened = await hook.decided(hook.event({ ...PUSH, background: true }), { approved: true, args });
    if (host === 'claude') expect(answerOf(shortened)).toEqual(allowed({ updatedInput: args }));
    else expect(hook.denial(shortened)).toContain(JSON.stringify(args));
    const statuses = [host === 'cursor' ? 'error' : 'ok', host === 'claude' ? 'unreported' : 'error'];
    await logs(
      hook,
      statuses.map((status) => ({ status })),
    );
  });

  test('wrong flags, bad input and a stack that is not there are denials', async () => {
    const hook = await openHook(host);
    const closed = createServer();
    const nowhere = await listening(closed);
    closed.close();
    const free = hook.event(LS);
    const cases: [string | undefined, string[] | undefined, string][] = [
      [free, [], '--url is missing'],
      [free, ['--url', hook.url, '--aprovers', 'leads'], '--aprovers'],
      [free, ['--url', hook.url, '-h'], "'-h'"],
      [free, ['--url', nowhere], 'No answer from'],
      ['', undefined, 'expected a JSON object'],
      [undefined, ['--url', hook.url, '--timeout', '1'], 'Standard input did not end'],
    ];
    const ended = await Promise.all(cases.map(([input, flags]) => hook.start(input, flags).ended));
    expect(ended.map(hook.denial)).toEqual(cases.map(([, , reason]) => expect.stringContaining(reason)));
    expect(await hook.rows()).toEqual([]);
  });
});

test('input that is not exactly a call is denied', async () => {
  const hook = await openHook('codex');
  const cases = [
    ['{"hook_event_name":', 'expected a JSON object'],
    ['[]', 'expected a JSON object'],
    [hook.event(LS, { hook_event_name: 'BeforeTool' }), 'check that the host is Codex'],
    [hook.event(LS, { tool_name: 7 }), 'tool_name is 7'],
    [hook.event(null), 'tool_input is null'],
    [hook.event({ ...LS, id: 1 }).replace(':1}', ':9007199254740993}'), 'too many digits'],
    [hook.event({ ...LS, text: 'x'.repeat(600_000) }), 'the limit is'],
    [' '.repeat(65 * 1024 * 1024), 'Standard input is over'],
  ];
  for (const [input, reason] of cases) expect(hook.denial(await hook.start(input).ended)).toContain(reason);
});

test("without a rule --approvers decides, and the agent's own credentials never do", async () => {
  const hook = await openHook('claude');
  const input = hook.event({}, { tool_name: 'Unruled' });
  expect(hook.denial(await hook.start(input).ended)).toMatch(/^Countersign denied this call: .*approvers/);
  const { ended } = hook.start(input, ['--approvers', 'leads'], { COUNTERSIGN_URL: hook.url });
  const request = await hook.asked();
  await expect(hook.local.client.decide(request, [{ approved: true }])).rejects.toMatchObject({ status: 403 });
  await hook.lead.decide(request, [{ approved: true }]);
  expect(answerOf(await ended)).toEqual(allowed());
});

describe('a wait that ends undecided denies and withdraws its request', () => {
  const isWithdrawn = (hook, request) =>
    vi.waitFor(
      async () => expect(await hook.local.client.getRun(request)).toMatchObject({ status: 'cancelled' }),
      15_000,
    );

  test('at its timeout', async () => {
    const hook = await openHook('gemini');
    const ended = await hook.start(hook.event(PUSH), ['--url', hook.url, '--timeout', '2']).ended;
    expect(hook.denial(ended)).toContain('No decision came within 2 seconds');
    await logs(hook, [{ args: PUSH }]);
    await isWithdrawn(hook, (await hook.rows())[0]);
  });

  test.each(['SIGTERM', 'SIGINT', 'SIGHUP'] as const)('on %s', async (signal) => {
    const hook = await openHook('codex');
    const waiting = hook.start(hook.event(PUSH));
    const request = await hook.asked();
    expect(hook.denial(await waiting.stop(signal))).toContain(signal);
    await isWithdrawn(hook, request);
  });

  test.each(['throw new Error("Boom")', 'Promise.reject(new Error("Boom"))'])('on %s', async (fault) => {
    const hook = await openHook('cursor', { 'fault.cjs': `process.on('SIGUSR2', () => { ${fault} });` });
    const waiting = hook.start(hook.event(PUSH), undefined, { NODE_OPTIONS: '--require ./fault.cjs' });
    const request = await hook.asked();
    expect(hook.denial(await waiting.stop('SIGUSR2'))).toContain('Boom');
    await isWithdrawn(hook, request);
  });

  test('when the shell that started it is stopped', async () => {
    const hook = await openHook('gemini');
    const words = [process.execPath, await bundledCommand(), 'hook', 'gemini', '--url', hook.url];
    const shell = spawn('sh', ['-c', '"$@" || exit 2', 'sh', ...words], { env: CLEAN_ENV });
    shell.stdin.end(hook.event(PUSH));
    const answer = text(shell.stdout);
    const request = await hook.asked();
    shell.kill();
    expect(await answer).toContain('The host has stopped waiting');
    await isWithdrawn(hook, request);
  });

  test('when the host has gone', async () => {
    const hook = await openHook('claude');
    const { child, ended } = hook.start(hook.event(PUSH));
    const request = await hook.asked();
    child.stdout.destroy();
    expect((await ended).code).toBe(2);
    await isWithdrawn(hook, request);
  });
});

test('a stack that hangs, fails or is something else is a denial, and never disturbs the host after a call', async () => {
  const hook = await openHook('claude');
  const replies = {
    hang: () => {},
    fail: (response) => response.writeHead(500).end('Oops'),
    page: (response) => response.end('<html>'),
    empty: (response) => response.end('{}'),
    drop: (response) => response.destroy(),
    pass: async (response, request) => {
      const init = { method: 'POST', body: await text(request), headers: { 'content-type': 'application/json' } };
      response.end(await (await hook.local.fetch(request.url.slice('/pass'.length), init)).text());
    },
  };
  const url = await listening(
    createServer((request, response) => replies[request.url!.split('/')[1]!](response, request)),
  );
  const reasons = {
    hang: 'No decision',
    fail: 'answered 500',
    page: 'check the URL',
    empty: 'check the URL',
    drop: 'No answer',
  };
  const flags = (name) => ['--url', `${url}/${name}`, '--timeout', name === 'hang' ? '1' : '60'];
  const ended = await Promise.all(Object.keys(reasons).map((name) => hook.start(hook.event(LS), flags(name)).ended));
  expect(ended.map(hook.denial)).toEqual(Object.values(reasons).map((reason) => expect.stringContaining(reason)));

  expect(answerOf(await hook.start(hook.event(LS), flags('pass')).ended)).toBe('');
  replies.pass = async () => {};
  for (const given of [flags('pass'), ['--wrong']]) {
    const after = await hook.report(LS, {}, given);
    expect(after).toEqual({ code: 0, stdout: '', stderr: expect.stringContaining('could not report') });
  }
});

test('an unknown host, or a module that does not load, exits with 2 and a reason', async () => {
  const hook = await openHook('claude', { 'bin/hook.js': 'not JavaScript' });
  expect(await hook.run(['hook', 'toString'])).toMatchObject({ code: 2, stderr: expect.stringContaining('gemini') });
  cpSync(await bundledCommand(), join(hook.root, 'bin/cli.js'));
  const broken = await commandIn(hook.root, ['bin/cli.js']).run(['hook', 'claude', '--url', hook.url]);
  expect(broken).toMatchObject({ code: 2, stderr: expect.stringContaining('could not start: SyntaxError') });
});

test('a failed command has run, a failed edit has not, and an interrupted call stays unreported', async () => {
  const hook = await openHook('claude');
  const failure = { hook_event_name: 'PostToolUseFailure', error: 'It broke' };
  const calls = [
    { tool_use_id: 'a' },
    { tool_use_id: 'b', tool_name: 'Edit' },
    { tool_use_id: 'c' },
    { tool_use_id: 'd' },
  ];
  for (const call of calls) await hook.start(hook.event(LS, call)).ended;
  await hook.report(PUSH, calls[3]);
  await hook.report(LS, { ...calls[2], ...failure, is_interrupt: true });
  await hook.report(LS, { ...calls[1], ...failure });
  await hook.report(LS, { ...calls[0], ...failure });
  await logs(hook, [
    { status: 'ok', reason: 'The host says that the call failed.' },
    { status: 'error' },
    { status: 'unreported' },
    { status: 'ok', reason: expect.stringContaining('other arguments') },
  ]);
});

test('old claim files are removed, and a folder that cannot be written costs only the report', async () => {
  const hook = await openHook('codex', { 'state/countersign/hooks/100/old': '', file: '' });
  await hook.start(hook.event(LS)).ended;
  expect(readdirSync(join(hook.root, 'state/countersign/hooks'))).toEqual([expect.stringMatching(/^\d{5}$/)]);
  const ended = await hook.start(hook.event(LS), undefined, { XDG_STATE_HOME: join(hook.root, 'file') }).ended;
  expect(ended).toEqual({ code: 0, stdout: '', stderr: expect.stringContaining('cannot report') });
});

test("Cursor's events for the shell and for MCP are calls too", async () => {
  const hook = await openHook('cursor');
  const events = (when) => [
    `\uFEFF${JSON.stringify({ hook_event_name: `${when}ShellExecution`, ...LS })}`,
    JSON.stringify({
      hook_event_name: `${when}MCPExecution`,
      tool_name: 'list',
      tool_input: JSON.stringify(LS),
      command: 'rm',
    }),
  ];
  for (const input of events('before'))
    expect(answerOf(await hook.start(input).ended)).toEqual({ permission: 'allow' });
  for (const input of events('after')) await hook.start(input).ended;
  await logs(
    hook,
    ['Shell', 'list'].map((name) => ({ name, args: LS, status: 'ok' })),
  );
});

test('a token, a user or a signature says who is calling', async () => {
  const hook = await openHook('claude');
  const seen: any[] = [];
  const url = await listening(
    createServer(({ headers }, response) => {
      seen.push(headers);
      response.writeHead(403).end();
    }),
  );
  // The client signs for every address but its own spellings of loopback, and this is loopback written as IPv6.
  const signed = url.replace('127.0.0.1', '[::ffff:127.0.0.1]');
  for (const [flags, env] of [
    [['--url', url], { COUNTERSIGN_TOKEN: 'a.b.c' }],
    [['--url', url, '--user', 'zoë'], {}],
    [['--url', signed, '--region', 'eu-west-1'], {}],
  ] as any)
    expect(hook.denial(await hook.start(hook.event(LS), flags, env).ended)).toContain('answered 403');
  expect(seen).toMatchObject([
    { authorization: 'Bearer a.b.c' },
    { 'x-countersign-user': 'zo%C3%AB' },
    { authorization: expect.stringMatching(/^AWS4-HMAC-SHA256 Credential=testing\/\d+\/eu-west-1\/execute-api/) },
  ]);
});

test('a call that is let through loads one file, and none of what is slow to load', async () => {
  const list = 'console.error(JSON.stringify([Object.keys(require.cache), process.moduleLoadList]))';
  const hook = await openHook('claude', { 'list.cjs': `process.on('exit', () => ${list});` });
  const { stdout, stderr } = await hook.start(hook.event(LS), undefined, { NODE_OPTIONS: '--require ./list.cjs' })
    .ended;
  const [files, builtIn] = JSON.parse(stderr);
  const bin = dirname(await bundledCommand());
  expect([stdout.trim(), ...files.slice(1)]).toEqual(['', join(bin, 'cli.js'), join(bin, 'hook.js')]);
  expect(builtIn).toContain('NativeModule net');
  expect(builtIn.filter((name) => /undici|^NativeModule (crypto|http)$/.test(name))).toEqual([]);
});

describe('the printed settings', () => {
  async function inShell(command, cwd, input, env) {
    const child = spawn('sh', ['-c', command], { cwd, env: { ...CLEAN_ENV, ...env } });
    child.stdin.on('error', () => {}).end(input);
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
    return { code, stdout, stderr };
  }

  test.each([
    ['claude', { timeout: 130, onFailure: 'block' }, ['PostToolUse', 'PostToolUseFailure']],
    ['codex', { timeout: 130 }, ['PostToolUse']],
    ['gemini', { timeout: 130_000 }, ['AfterTool']],
    ['cursor', { timeout: 130, failClosed: true }, ['postToolUse', 'postToolUseFailure']],
  ])('for %s work in a shell, and deny even when Node does not start', async (host, terms, afterEvents) => {
    const hook = await openHook(host);
    const user = "it's $HOME `touch made` $(touch made);";
    const flags = ['--url', hook.url, '--user', user, '--timeout', '100', '--print-settings'];
    const { stdout } = await hook.start('', flags, { COUNTERSIGN_TOKEN: 'a.secret.token' }).ended;
    expect(stdout).not.toMatch(/secret|\$HOME/);
    const { hooks } = JSON.parse(stdout);
    expect(Object.keys(hooks)).toEqual([HOSTS[host].before, ...afterEvents]);
    const [before, after] = Object.values<any>(hooks).map(([entry]) => entry.hooks?.[0] ?? entry);
    expect(before).toMatchObject(terms);

    const run = ({ command }, input, env = {}) => inShell(command, hook.root, input, { ...hook.env, ...env });
    expect((await run(before, hook.event(LS))).code).toBe(0);
    await run(after, hook.event(LS, { hook_event_name: afterEvents[0] }));
    await logs(hook, [{ status: 'ok', requester: user.toLowerCase() }]);
    expect(existsSync(join(hook.root, 'made'))).toBe(false);

    const broken = { NODE_OPTIONS: '--no-such-option' };
    expect(await run(before, hook.event(LS), broken)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('not run'),
    });
    expect(await run(after, '', broken)).toMatchObject({ code: 0, stdout: '' });
    expect(await run(after, 'not JSON')).toMatchObject({ code: 0, stdout: '' });
  });
});

test('the help lists the flags that the hook reads', () => {
  const program = new Command();
  addHookCommand(program);
  const listed = program.commands[0]!.options.map((option) => option.name());
  expect([...listed, 'json'].sort()).toEqual(Object.keys(OPTIONS).sort());
});

test('an approval that another process has claimed does not let the call run too', async () => {
  const hook = await openHook('claude');
  const slowRelay = createServer(async (request, response) => {
    if (request.method === 'GET') {
      const approved = await hook.lead.decide(await hook.asked(), [{ approved: true }]);
      await hook.local.client.claim(await hook.local.client.wait(approved.run_id), 'another');
    }
    const body = (await text(request)) || undefined;
    const reply = await hook.local.fetch(request.url!, { method: request.method, body });
    response.writeHead(reply.status).end(await reply.text());
  });
  const { ended } = hook.start(hook.event(PUSH), ['--url', await listening(slowRelay)]);
  expect(hook.denial(await ended)).toMatch(/was claimed .* with another claim_id/);
});
