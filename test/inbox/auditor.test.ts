import { expect, onTestFinished, test, vi } from 'vitest';
import { LOG_CSV } from '../../lib/core/approval/log-csv.js';
import { SqliteJournal } from '../../lib/local/stores/journal.js';
import { SqliteLog } from '../../lib/local/stores/log-store.js';
import { AUDITOR, CFO, CONTROLLER, HOUR } from './company.js';
import { company } from './support.js';

async function audited() {
  const opened = await company({ auditors: [AUDITOR] });
  onTestFinished(() => void vi.restoreAllMocks());
  const rows = async (): Promise<any[]> =>
    (await (await opened.local.fetch('/agent/log?limit=1000', { headers: { 'x-countersign-user': AUDITOR } })).json())
      .calls;
  return { ...opened, rows };
}

test('the log and its CSV take the same filters, mask what is sensitive, and hold no formula', async () => {
  const { refund, invoice, decide, clock, rows, as } = await audited();
  await decide(CFO, await refund('A1'), false, { reason: '=HYPERLINK("x")' });
  clock.advance(24 * HOUR);
  await decide(CONTROLLER, await refund('A2'), true);
  await invoice('INV-3');
  const auditor = await as(AUDITOR);
  for (const [query, names] of Object.entries({
    'to=2030-03-01': ['A1'],
    'from=2030-03-02&to=2030-03-02': ['A2', 'INV-3'],
    'tool=pay_invoice': ['INV-3'],
    'status=denied&from=': ['A1'],
    'decided_by=Controller@example.com': ['A2'],
  })) {
    for (const path of ['log', 'log.csv']) {
      const { markup } = await auditor.get(`/inbox/${path}?${query}`);
      expect([...new Set(markup.match(/\b(A[12]|INV-3)\b/g))].sort(), `${path} ${query}`).toEqual(names);
      expect(markup).not.toContain('GB00');
    }
  }
  const csv = await auditor.get((await auditor.get('/inbox/log')).link('Export CSV'));
  expect(csv.headers.get('content-disposition')).toBe('attachment; filename="countersign-log.csv"');
  // Reading the reply as text drops its byte order mark.
  expect(`\uFEFF${csv.markup}`).toBe(LOG_CSV.header + (await rows()).map(LOG_CSV.line).join(''));
  expect(csv.markup).toContain(`"'=HYPERLINK`);
  for (const query of ['from=March', 'from=2030-03-02&to=2030-03-01', 'status=fine', 'cursor=x']) {
    expect((await auditor.get(`/inbox/log?${query}`)).status, query).toBe(400);
  }
});

test('the pages of the log, and the parts of an export too large for one reply, hold each row once', async () => {
  const { refund, rows, as } = await audited();
  await refund('A1', 5);
  const [row] = await rows();
  const ids = Array.from({ length: 300 }, (_, n) => `${row.id}${String(n).padStart(3, '0')}`);
  vi.spyOn(SqliteLog.prototype, 'list').mockImplementation(async (_filter, after, limit) => {
    const rest = ids.filter((id) => id > (after ?? ''));
    const page = rest.slice(0, Math.min(limit, 35));
    const args = { note: 'x'.repeat(30_000) };
    return {
      rows: page.map((id) => ({ ...row, id, args })),
      next: page.length < rest.length ? page.at(-1) : undefined,
    };
  });
  const auditor = await as(AUDITOR);
  const listed: string[] = [];
  for (let path: string | undefined = '/inbox/log'; path; ) {
    const page = await auditor.get(path);
    listed.push(...page.markup.match(/(?<=href="\/inbox\/log\/)[^"]+/g)!);
    path = page.link('Later');
  }
  expect(listed).toEqual(ids);

  const files = [];
  let reply = await auditor.get('/inbox/log.csv');
  for (; reply.status === 413; reply = await auditor.get(reply.link('Go on to part'))) {
    files.push(await auditor.get(reply.link('Download part')));
  }
  files.push(reply);
  expect(files.map(({ headers }) => /part.*csv/.exec(headers.get('content-disposition')!)![0])).toEqual([
    'part-1.csv',
    'part-2.csv',
    'part-3-last.csv',
  ]);
  expect(files.flatMap(({ markup }) => markup.match(/(?<=^")\d{14}[^"]+/gm))).toEqual(ids);
  expect(Math.max(...files.map(({ markup }) => markup.length))).toBeLessThan(4 * 1024 * 1024);
});

test("a call's story has its own steps and none of its neighbour's, and tells of a changed trail", async () => {
  const { ask, decide, rows, as } = await audited();
  const run = await ask([
    ['refund', { order: 'MINE', dollars: 90 }],
    ['refund', { order: 'OTHER', dollars: 30 }],
  ]);
  await decide(CFO, run, true, { args: { order: 'MINE', dollars: 45 }, reason: 'Half of it' });
  await decide(CONTROLLER, { ...run, tools: [run.tools[1]] }, false, { reason: 'Not this one' });
  const auditor = await as(AUDITOR);
  const path = `/inbox/log/${(await rows())[0].id}`;
  const { text } = await auditor.get(path);
  expect(text).toMatch(
    /proposed refund.*asked finance.*90.*mailed.*cfo@example.com edited and approved refund through the API.*45.*Half of it.*started refund.*result of refund: ok.*run ended/,
  );
  expect(text).not.toMatch(/OTHER|Not this one|does not match/);

  const { read } = SqliteJournal.prototype;
  vi.spyOn(SqliteJournal.prototype, 'read').mockImplementation(async function (this: any, ...query) {
    return JSON.parse(JSON.stringify(await read.apply(this, query)).replace('"value":"done"', '"value":"undone"'));
  });
  expect((await auditor.get(path)).text).toContain('The trail does not match the log');
  expect((await auditor.get('/inbox/log/nothing')).status).toBe(404);
});

test('the charts count by day, sum budgets exactly, and say when they are partial', async () => {
  const { refund, decide, clock, rows, as } = await audited();
  const decided = async (order: string, dollars: number, minutes: number, approved: boolean) => {
    const run = await refund(order, dollars);
    clock.advance(60 * minutes);
    await decide(CFO, run, approved);
  };
  await refund('FREE-1', 0.1);
  await refund('FREE-2', 0.2);
  await refund('EXPIRES');
  clock.advance(24 * HOUR);
  await decided('A1', 100, 10, true);
  await decided('BAD-2', 700, 20, true);
  await decided('A3', 900, 90, false);
  await refund('OPEN');
  expect((await rows()).map(({ decision }) => decision).filter(Boolean)).toEqual([
    'expired',
    'approved',
    'approved',
    'denied',
  ]);

  const auditor = await as(AUDITOR);
  const page = await auditor.get('/inbox/charts?from=2030-02-27');
  expect(page.text).toContain('Calls 7 Approval rate 50% Median time to decide 20 min 9 in 10 decided within 1.5 h');
  expect(page.rows.filter((row) => row.includes('Mar'))).toEqual([
    ...['1 Mar 2 0 0 1 0', '2 Mar 0 2 1 0 1'],
    ...['1 Mar 0%', '2 Mar 66.7%'],
    ...['1 Mar none none', '2 Mar 20 min 1.5 h'],
    ...['1 Mar 0.3', '2 Mar 100'],
  ]);
  expect(page.text).toMatch(/100\.3 used in this range\. The limit is 5,?000 per day/);
  expect(page.text).not.toContain('too large');
  expect((await auditor.get('/inbox/charts?from=1999-01-01')).text).toContain('longer than five years');

  const [row] = await rows();
  const endless = { rows: Array(500).fill(row), next: row.id };
  vi.spyOn(SqliteLog.prototype, 'list').mockResolvedValue(endless);
  expect((await auditor.get('/inbox/charts')).text).toMatch(/too large to read whole.*up to 1 Mar 2030, 09:00 UTC/);
});
