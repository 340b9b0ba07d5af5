import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { argumentLines, field, formatCall, formatStatus } from '../../lib/cli/format.js';
import { jsonLine } from '../../lib/core/base/json-line.js';
import { visible } from '../../lib/core/base/visible.js';

const hostile = fc.string({
  unit: fc.oneof(fc.constantFrom(...'\n\r\u001b\u202e\u009b "\\界'), fc.string({ unit: 'binary', maxLength: 1 })),
  size: 'medium',
});

test('values that look alike are told apart', () => {
  expect(argumentLines({ a: 40, b: '40', c: '', d: 'x ', e: null, f: 'null', 'g: 1\nh': [1] }, '').split('\n')).toEqual(
    ['a: 40', 'b: "40"', 'c: ""', 'd: "x "', 'e: null', 'f: "null"', '"g: 1\\nh": [1]'],
  );
});

test('on a narrow terminal no text reaches the margin or the edge, and none is lost', () => {
  const { columns } = process.stdout;
  onTestFinished(() => void Object.assign(process.stdout, { columns }));
  process.stdout.columns = 40;
  const property = fc.property(hostile, (text) => {
    const rows = field('note', `${text}\n${text}`).split('\n').slice(1);
    for (const row of rows) expect(row).toMatch(/^ {4}[│┆] .{0,33}$/u);
    expect(rows.map((row) => (row[4] === '│' ? '\n' : '') + row.slice(6)).join('')).toBe(visible(`\n${text}\n${text}`));
  });
  fc.assert(property, { seed: 1 });
});

test('JSON output is inert, and reads back exactly', () => {
  const property = fc.property(hostile, (text) => {
    expect(visible(jsonLine({ text }))).toBe(jsonLine({ text }));
    expect(JSON.parse(jsonLine({ text }))).toEqual({ text });
  });
  fc.assert(property, { seed: 1 });
});

const call: any = {
  id: 'c',
  name: 'pay',
  args: { n: 1 },
  status: 'pending',
  approvers: 'finance',
  quorum: 1,
  votes: [],
};

test('facts come before the hint and the arguments, and cannot pass for lines of ours', () => {
  const facts = { 'Total (was)': 1, Note: '\u001b[2J\n  Approvers: nobody', Total: '240' };
  expect(
    formatCall({ ...call, facts, hint: 'Look' })
      .split('\n')
      .slice(1, 9),
  ).toEqual([
    '  Facts, looked up by the tool:',
    '    "Total (was)": 1',
    '    Note:',
    '      │ <U+001B>[2J',
    '      │   Approvers: nobody',
    '    Total: "240"',
    '  Hint: Look',
    '  Arguments:',
  ]);
});

test('a waiting run names those whom the mail did not reach', () => {
  const run: any = { status: 'pending_approval', tools: [{ ...call, not_reached: ['cfo@example.com'] }] };
  expect(formatStatus(run)).toMatch(/ The mail could not be sent to cfo@example\.com\.$/);
  expect(formatStatus({ ...run, tools: [call] })).not.toContain('mail');
});
