import { join } from 'node:path';
import { afterEach, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { DynamoLog } from '../../lib/aws/ports/log.js';
import { Table } from '../../lib/aws/ports/table.js';
import { runProgram } from '../../lib/cli/program.js';
import { logContract } from '../contract/log.js';
import { measureCycle } from './cycle.js';
import type { Call } from './harness/calls.js';
import { type Cloud, startCloud } from './harness/cloud.js';
import { userArn } from './harness/gateway.js';
import { serve } from './harness/loopback.js';
import { sdkEnvironment } from './harness/moto.js';

const CFO = 'cfo@example.com';
const AUDITOR = 'audit@example.com';
const MARKER = 'DE89MARKER0532013000';

const member = (email: string) => ({ email, principals: [userArn(email)] });
const unaudited = () => ({
  entry: join(import.meta.dirname, 'budget-agent.ts'),
  approvers: { finance: [member(CFO)] },
});
const audited = () => ({ ...unaudited(), auditors: [member(AUDITOR)] });

let cloud: Cloud;

beforeAll(async () => {
  cloud = await startCloud(audited);
  for (const [name, value] of Object.entries(sdkEnvironment(cloud.motoUrl))) vi.stubEnv(name, value);
  return cloud.close;
});

afterEach(() => cloud.settle());

const ask = (tool: string, args: object, sessionId?: string) =>
  cloud.clientFor('customer').run(`${tool} ${JSON.stringify(args)}`, { sessionId });
const approve = (run: any) => cloud.clientFor(CFO).decide(run, [{ approved: true }]);
const partitionOf = ({ input }: Call): string =>
  ((input.Item ?? input.Key)?.pk ?? input.ExpressionAttributeValues?.[':pk'])?.S ?? '';
const isBudgetWrite = (call: Call) => Boolean(call.input.Item) && partitionOf(call).startsWith('journal/budget:');
const functionLogs = () => cloud.lambdas.invocations.map(({ log }) => log).join('');

async function rows(query = {}) {
  await cloud.settle();
  const found: any[] = [];
  for await (const row of cloud.clientFor(AUDITOR).log(query)) found.push(row);
  return found;
}

/** Runs the command. moto holds neither the functions' code nor the resources' metadata, so the harness answers for those. */
async function backfill() {
  const resources = Object.entries<any>(cloud.assembly.template.Resources);
  const server = await serve(async ({ url }, body) => {
    if (url!.includes('/functions/')) {
      return { status: 200, body: (await cloud.lambdas.invoke(url!.split('/')[3]!, String(body))).output };
    }
    const { Action, LogicalResourceId } = Object.fromEntries(new URLSearchParams(String(body)));
    const summaries = resources.map(
      ([id, { Type }], index) =>
        `<member><LogicalResourceId>${id}</LogicalResourceId><ResourceType>${Type}</ResourceType>` +
        `<PhysicalResourceId>${cloud.stack.resources[index]!.ref}</PhysicalResourceId></member>`,
    );
    const result = LogicalResourceId
      ? `<StackResourceDetail><Metadata>${JSON.stringify(new Map(resources).get(LogicalResourceId).Metadata)}</Metadata></StackResourceDetail>`
      : `<StackResourceSummaries>${summaries.join('')}</StackResourceSummaries>`;
    return { status: 200, body: `<${Action}Response><${Action}Result>${result}</${Action}Result></${Action}Response>` };
  });
  onTestFinished(server.close);
  for (const service of ['LAMBDA', 'CLOUDFORMATION']) vi.stubEnv(`AWS_ENDPOINT_URL_${service}`, server.url);
  const stdout = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
  try {
    const code = await runProgram(['node', 'countersign', 'backfill-log', '--stack', 'Shop', '--json']);
    return { code, ...JSON.parse(String(stdout.mock.lastCall![0])) };
  } finally {
    stdout.mockRestore();
  }
}

test('the log adds to a cycle what docs/cost.md says, and a backfill takes in the cycle from before it', async () => {
  cloud.deploy(unaudited);
  const before = (await measureCycle(cloud)).counts;
  cloud.deploy(audited);
  const after = (await measureCycle(cloud)).counts;
  expect({
    writeUnits: after.writeUnits - before.writeUnits,
    readUnits: after.readUnits - before.readUnits,
    relayRecords: after.invocations.Relay,
  }).toEqual({ writeUnits: 9, readUnits: 17, relayRecords: 6 });

  expect(await rows()).toHaveLength(1);
  expect(await backfill()).toEqual({ code: 0, logged: 2, failed: [] });
  const filled = await rows();
  expect(filled).toMatchObject(Array(2).fill({ name: 'refund', status: 'ok', decided_by: [CFO] }));
  expect(await backfill()).toEqual({ code: 0, logged: 2, failed: [] });
  expect(await rows()).toEqual(filled);
});

test('of forty sessions that race for a budget, exactly those that fit are paid', async () => {
  // The first writers wait for each other, so that they race on any machine.
  let release: (value: undefined) => void;
  const together = new Promise<undefined>((resolve) => {
    release = resolve;
  });
  let arrived = 0;
  const hold = (call: Call) => {
    if (!isBudgetWrite(call)) return undefined;
    if (++arrived === 5) release(undefined);
    return together;
  };
  cloud.interceptors.add(hold);
  onTestFinished(() => void cloud.interceptors.delete(hold));
  await Promise.all(Array.from({ length: 40 }, () => ask('pay', { dollars: 99 })));

  const statuses = (await rows({ tool: 'pay' })).map(({ status }) => status).sort();
  expect(statuses).toEqual([...Array(35).fill('denied'), ...Array(5).fill('ok')]);
  const writes = cloud.calls.filter(isBudgetWrite);
  const refused = writes.filter(({ output }) => !output).length;
  console.info(`Conditional writes to the budget: ${writes.length}, of which ${refused} lost a race`);
  expect([writes.length - refused, refused >= 4]).toEqual([5, true]);
  expect(functionLogs().match(/"BudgetRefusals":1/g)).toHaveLength(35);
}, 600_000);

test('a call that fits a budget makes the requests that docs/cost.md says, and an excess runs once approved', async () => {
  await ask('credit', { dollars: 300 }, 'credits');
  const start = cloud.calls.length;
  expect((await ask('credit', { dollars: 100 }, 'credits')).status).toBe('complete');
  const added = cloud.calls
    .slice(start)
    .filter((call) => partitionOf(call).startsWith('journal/budget:') || call.input.Item?.type?.S === 'call_reserving');
  expect(added.map(({ operation }) => operation.split(':')[1]).join(' ')).toBe('Query Query PutItem Query PutItem');

  const run = await ask('credit', { dollars: 200 }, 'credits');
  expect(run.status).toBe('pending_approval');
  expect((await approve(run)).status).toBe('complete');
  expect(await rows({ sessionId: 'credits', decidedBy: CFO })).toMatchObject([
    { status: 'ok', gate: 'ask', budgets: [{ name: 'credits', amount: 200 }] },
  ]);
});

test("a deleted session's rows stay, even those that the relay had not yet written", async () => {
  cloud.triggers.state.isHeld = true;
  await ask('pay', { dollars: 5 }, 'deleted');
  await cloud.clientFor('customer').deleteSession('deleted');
  cloud.triggers.state.isHeld = false;
  expect(await rows({ sessionId: 'deleted' })).toMatchObject([{ name: 'pay', status: 'ok', args: { dollars: 5 } }]);
  await expect(cloud.clientFor(CFO).logPage()).rejects.toMatchObject({ status: 403 });
});

test('an unknown outcome is announced, mailed and resolved, which frees its budget, and no output shows its sensitive argument', async () => {
  const wire = () => ask('wire', { dollars: 400, iban: MARKER });
  await approve(await wire());
  const [row] = await rows({ unresolved: true });
  expect(row).toMatchObject({ name: 'wire', status: 'unknown', args: { dollars: 400 } });
  expect((await cloud.mails()).at(-1)).toMatchObject({ to: CFO, subject: 'Outcome unknown: wire' });
  expect((await wire()).status).toBe('complete');

  await cloud.clientFor(CFO).resolve(row, { took_effect: false, note: 'Asked the bank' });
  expect(await rows({ unresolved: true })).toEqual([]);
  expect((await wire()).status).toBe('pending_approval');
  await cloud.settle();
  const published = await cloud.published();
  const types = published
    .filter(({ topic }) => topic === cloud.stack.at('Events').ref)
    .map(({ message }) => JSON.parse(message).type);
  expect(types.filter((type) => type.startsWith('call.'))).toEqual(['call.unknown', 'call.resolved']);

  const items = await cloud.items();
  const stored = (prefix: string) => JSON.stringify(items.filter(({ pk }) => pk.S.startsWith(prefix)));
  expect(stored('journal/')).toContain(MARKER);
  for (const output of [JSON.stringify(published), functionLogs(), stored('log/')]) {
    expect([output.includes('wire'), output.includes(MARKER)]).toEqual([true, false]);
  }
  // Of all the results, only this one was marked for a relay that keeps no log.
  expect(items.filter(({ relayed }) => relayed).map(({ event }) => JSON.parse(event.S).status)).toEqual(['unknown']);
});

test("every call was allowed by its caller's role, and the roles that run your code could not write the log", async () => {
  expect(cloud.refusedCalls()).toEqual([]);
  const write = cloud.calls.find((call) => call.input.Item && partitionOf(call).startsWith('log/rows/'))!;
  for (const by of ['Tools', 'Model', 'Control']) expect(cloud.refusedCalls([{ ...write, by }])).toHaveLength(1);
  expect(functionLogs()).not.toMatch(/"level":"ERROR"|CallsApproved/);
  expect(await cloud.triggers.deadLetters()).toEqual([]);
});

// Last, since it puts rows of its own in the stack's table.
describe('the contract', () =>
  logContract((clock, keepDays) => new DynamoLog(new Table(cloud.table), clock, keepDays)));
