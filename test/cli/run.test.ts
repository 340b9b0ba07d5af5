import { createClient } from 'countersign-cdk';
import { expect, test } from 'vitest';
import { project, refundAgent } from './harness.js';

const RUN = ['run', 'Refund my kettle', '--agent', 'agent.ts'];

test('an unclear answer is asked again, and y runs the call', async () => {
  const folder = project({ 'agent.ts': refundAgent() });
  const { code, stdout } = await folder.run(RUN, { input: '\uFEFFyeah\r\n\r\n Y \r\n' });
  expect(stdout).toMatch(/refund \(call_\w+\)\n {2}Arguments:\n {4}dollars: 40\n/);
  expect(stdout.match(/Approve\? \[y\/n\]/g)).toHaveLength(3);
  expect(stdout).toMatch(/Told: Paid 40\n$/);
  expect([code, folder.read('paid.txt')]).toEqual([0, '40;']);
});

test('a chat keeps its session: n takes a reason, and the end of input denies', async () => {
  const folder = project({ 'agent.ts': refundAgent() });
  const { code, stdout } = await folder.run(['run', '--agent', 'agent.ts', '--json'], {
    input: 'One\nn\nNo receipt\nTwo',
  });
  const [first, second] = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(first.output).toContain('No receipt');
  expect(second).toMatchObject({ session_id: first.session_id, output: expect.stringContaining('Denied by user') });
  expect([code, folder.read('paid.txt')]).toEqual([0, '']);
});

test('in process, the terminal answers for each member that a quorum needs', async () => {
  const folder = project({ 'agent.ts': refundAgent({ gate: "{ approvers: 'finance', quorum: 2 }" }) });
  const members = ['--approver', 'finance=cfo@example.com', '--approver', 'finance=controller@example.com'];
  const { stdout } = await folder.run([...RUN, ...members], { input: 'y\ny\n' });
  expect(stdout).toMatch(
    /answer as cfo@example\.com.*Approved by: cfo@example\.com.*answer as controller@example\.com/s,
  );
  expect(folder.read('paid.txt')).toBe('40;');
});

test('an edit that the schema refuses can be corrected', async () => {
  const folder = project({ 'agent.ts': refundAgent({ gate: '{ allowEdit: true }' }) });
  const { stdout } = await folder.run(RUN, { input: 'e\n{oops\ne\n{"dollars":-1}\ne\n{"dollars":15}\n' });
  expect(stdout).toMatch(/expected a JSON object.*Not accepted: .*dollars/s);
  expect(folder.read('paid.txt')).toBe('15;');
});

test('hostile arguments stay whole, visible and inert', async () => {
  const long = 'x'.repeat(100_000);
  const note = `\u001b[2J\u202eevil\r\nApprove? [y/n] y\n${long}END`;
  const { stdout } = await project({ 'agent.ts': refundAgent({ args: { dollars: 40, note } }) }).run(RUN);
  expect(stdout).toContain(`│ <U+001B>[2J<U+202E>evil<U+000D>\n      │ Approve? [y/n] y\n      │ ${long}END\n`);
  for (const hidden of '\u001b\u202e\r') expect(stdout).not.toContain(hidden);
});

test('a run left open with --no-wait is taken up again by its session', async () => {
  const folder = project({ 'agent.ts': refundAgent() });
  const left = await folder.run([...RUN, '--session', 'kettle', '--no-wait', '--json']);
  expect([left.code, JSON.parse(left.stdout).status]).toEqual([4, 'pending_approval']);

  const { code } = await folder.run(['run', '--agent', 'agent.ts', '--session', 'kettle'], { input: 'y\n' });
  expect([code, folder.read('paid.txt')]).toEqual([0, '40;']);
});

test('against a URL it uploads its files and waits for the group', async () => {
  const folder = project({ 'agent.ts': refundAgent({ gate: "{ approvers: 'finance' }" }), 'in/reçu 1.log': 'Kettle' });
  const { url } = await folder.dev(['agent.ts', '--approver', 'finance=cfo@example.com']);

  const run = folder.start(['run', 'Refund', '--url', url, '--session', 's', '--file', 'in/reçu 1.log'], {
    input: 'y\n',
  });
  const [, request] = await run.prints(/Request (\S+) waits for refund \(finance\)/);
  expect(folder.read('paid.txt')).toBe('');
  await createClient({ url, user: 'cfo@example.com' }).decide(request, [{ approved: true }]);

  expect(await run.ended).toMatchObject({ code: 0, stdout: expect.stringMatching(/Told: Paid 40\n$/) });
  expect(await createClient({ url }).listArtifacts('s')).toEqual([
    { name: 'reçu 1.log', version: 0, mime_type: 'text/plain', size: 6 },
  ]);
});

test('Ctrl-C at the question decides nothing', async () => {
  const folder = project({ 'agent.ts': refundAgent() });
  const { url } = await folder.dev(['agent.ts']);
  const run = folder.start(['run', 'Refund', '--url', url]);
  await run.prints(/Approve\? \[y\/n\]/);

  expect(await run.stop('SIGINT')).toMatchObject({ code: 130, stderr: expect.stringContaining('--session') });
  expect(await createClient({ url }).approvals()).toHaveLength(1);
});

test("with --json, a tool's logging and its forgotten promise leave the output alone", async () => {
  const after = "console.log('Paying'); Promise.reject(new Error('Forgotten'));";
  const { stdout, stderr } = await project({ 'agent.ts': refundAgent({ gate: 'false', after }) }).run([
    ...RUN,
    '--json',
  ]);
  expect(JSON.parse(stdout)).toMatchObject({ status: 'complete', output: 'Told: Paid 40' });
  expect(stderr).toMatch(/Paying.*warning: .*Forgotten/s);
});

test('a failed run exits with 1 and says why', async () => {
  const agent =
    "export default { name: 'a', model: { id: 'm', generate: () => Promise.reject(new Error('Out of order')) } };";
  expect(await project({ 'agent.ts': agent }).run(RUN)).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining('Out of order'),
  });
});

test.each([
  [['run', 'Hi'], /--agent.*--url/],
  [[...RUN, '--url', 'http://127.0.0.1:1'], /Both --agent and --url/],
  [[...RUN, '--approver', 'cfo@example.com'], /expected GROUP=ADDRESS/],
  [[...RUN, '--file', 'gone.txt'], /gone\.txt does not exist/],
  [['pending', '--jsn'], /unknown option '--jsn'/],
])('wrong usage %j exits with 2', async (args, message) => {
  expect(await project({ 'agent.ts': refundAgent() }).run(args)).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(message),
  });
});

test('decorators that would lose their type metadata are a warning', async () => {
  const folder = project({
    'agent.ts': `${refundAgent()}\nconst injected = () => {};\n@injected class Shop {}`,
    'tsconfig.json': '{ "compilerOptions": { "experimentalDecorators": true, "emitDecoratorMetadata": true } }',
  });
  expect((await folder.run(RUN, { input: 'n\n\n' })).stderr).toMatch(/agent\.ts has decorators.*compile with tsc/);
});

test('an edit that a transform changes is shown as it would run, and asked about again', async () => {
  const agent = refundAgent({ gate: '{ allowEdit: true }' }).replace('.positive()', '.transform((n) => n * 100)');
  const folder = project({ 'agent.ts': agent });
  const { stdout } = await folder.run(RUN, { input: 'e\n{"dollars":15}\ny\n' });
  expect(stdout).toMatch(/not approved yet.*dollars: 1500\n.*Approve\? \[y\/n\] y/s);
  expect(folder.read('paid.txt')).toBe('1500;');
});
