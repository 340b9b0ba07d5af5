import fc from 'fast-check';
import { expect, test } from 'vitest';
import { HIDDEN } from '../../lib/core/base/visible.js';
import { composeMail } from '../../lib/notify/mail.js';
import { call, HOSTILE, request } from './support.js';

const LINK = 'https://api.example.com/approvals/token';

const mail = (tools = [call()], more = {}, kind: any = 'approval_notified') =>
  composeMail({
    kind,
    to: 'cfo@example.com',
    link: LINK,
    request: {
      ...request,
      prompt: 'Refund order A17',
      requested_at: '',
      run_status: 'pending_approval',
      tools,
      ...more,
    },
  });

const ownLines = (text) => text.split('\n').filter((line) => !line.startsWith('  | '));

test('the mail opens with the link and says what is being asked', () => {
  const { subject, text } = mail([
    call({
      hint: 'Check the photo.',
      warning: 'This call ran before, with an unknown outcome.',
      preview: 'Kettle, dented\r\nPaid by card\r\n',
      quorum: 2,
      edited_by: 'controller@example.com',
      votes: [{ by: 'controller@example.com', approved: true }],
    }),
  ]);

  expect(subject).toBe('Approval needed: refund');
  expect(text).toContain(`Your approval is needed. Review it, then approve or deny, on this page:

${LINK}

Asked by: clerk@example.com
Agent: support
Their prompt:
  | Refund order A17

Call: refund
WARNING: This call ran before, with an unknown outcome.
Arguments:
  | order: "A17"
  | dollars: 40
Hint:
  | Check the photo.
Preview:
  | Kettle, dented
  | Paid by card
Needs: 2 approvals from finance
Deadline: 2030-01-02 03:04:05 UTC
Arguments edited by controller@example.com
Approved by controller@example.com
`);
  expect(text).not.toContain('cut');
});

test('reminders and escalations say what they are', () => {
  const reminder = mail([call(), call()], {}, 'approval_reminded');
  const escalation = mail([call({ escalated_to: 'board' })], {}, 'approval_escalated');

  expect(reminder).toMatchObject({
    subject: 'Reminder: approval needed: refund (2 calls)',
    text: expect.stringMatching(/^Reminder.*Call 2 of 2/s),
  });
  expect(escalation).toMatchObject({
    subject: 'Escalated: approval needed: refund',
    text: expect.stringMatching(/escalated to you.*from finance or board/s),
  });
});

test('a gate with no model has no prompt, and its accents suit a subject', () => {
  const { subject, text } = mail([call({ name: 'déployer', args: {} })], { prompt: '' });

  expect(subject).toBe('Approval needed: deployer');
  expect(text).toContain('Call: déployer\nArguments:\n  | (no arguments)');
  expect(text).not.toContain('prompt');
});

test('hostile text stays readable and does nothing', () => {
  const { text } = mail([call({ args: { memo: HOSTILE }, hint: HOSTILE, preview: HOSTILE })], { prompt: HOSTILE });

  for (const shown of ['<script>alert(1)</script>', '<U+001B>[2J', 'pay <U+202E>0001$']) expect(text).toContain(shown);
  expect(text).toContain('\n  | https[://]approvals[.]evil[.]example/approve?id=1');
  expect(text.match(/https?:\/\/\S*/gi)).toEqual([LINK]);
  expect(ownLines(text).join('\n')).not.toMatch(/evil|Approve here|script/);
});

test.each([
  ['HTTP://evil.example', 'HTTP[://]evil[.]example'],
  ['www.evil.example', 'www[.]evil[.]example'],
  ['go to evil.com.', 'go to evil[.]com.'],
  ['evil.example/approve', 'evil[.]example/approve'],
  ['https://api.example.com@evil.example', 'https[://]api[.]example[.]com@evil[.]example'],
  ['192.0.2.1:8080/x', '192[.]0[.]2[.]1:8080/x'],
  ['пример.рф/да', 'пример[.]рф/да'],
  ['cfo@example.com', 'cfo@example.com'],
  ['src/main.py and report.pdf cost 12.50/month', 'src/main.py and report.pdf cost 12.50/month'],
])('%s is written %s', (prompt, shown) => {
  expect(mail(undefined, { prompt }).text).toContain(`  | ${shown}\n`);
});

test('a 100 KB argument is cut, says so, and does not hide the amount', () => {
  const { text } = mail([call({ args: { memo: 'x'.repeat(100_000), dollars: 9_000 } })]);

  expect(text).toMatch(/Arguments \(cut short here; read the rest on the page\):\n.*x… \[cut\]\n {2}\| dollars: 9000/);
  expect(text.length).toBeLessThan(3_000);
});

test('the largest request fits well within an SNS message, and counts the calls left out', () => {
  const long = '界'.repeat(20_000);
  const args = Object.fromEntries(Array.from({ length: 25 }, (_, index) => [`key${index}`, long]));
  const votes = Array(50).fill({ by: long, approved: true });
  const huge = call({ name: long, args, hint: long, preview: long, warning: long, votes, edited_by: long });
  const { text } = mail(Array(128).fill(huge), { prompt: long, requester: long });

  expect(Buffer.byteLength(text)).toBeLessThan(64 * 1024);
  expect(text).toContain('[5 more cut]');
  expect(text).toContain('Not shown: 126 more of the 128 calls');
});

test('whatever others write, the subject is valid, the link is the only one, and no line of ours is forged', () => {
  const piece = fc.constantFrom(
    'https',
    ':',
    '/',
    '//',
    '\u0301',
    '\n',
    '\r',
    '\u2028',
    '\u202e',
    '\ud83d',
    '😀',
    '\0',
    'x'.repeat(99),
  );
  const hostile = fc.array(piece, { minLength: 1, maxLength: 40, size: 'max' }).map((pieces) => `a${pieces.join('')}`);
  const everywhere = (text) =>
    mail(
      [
        call({
          name: text,
          title: text,
          edit_reason: text,
          args: { [text]: text },
          hint: text,
          preview: text,
          warning: text,
          edited_by: text,
        }),
      ],
      {
        prompt: text,
        requester: text,
        agent: text,
        explanation: text,
      },
    );
  const lineCount = ownLines(everywhere('a').text).length;

  fc.assert(
    fc.property(hostile, (written) => {
      const { subject, text } = everywhere(written);
      expect(subject).toMatch(/^[ -~]{1,99}$/);
      expect(`${subject}\n${text}`.match(/https?:\/\/\S*/gi)).toEqual([LINK]);
      expect(text.match(HIDDEN)).toBeNull();
      expect(ownLines(text)).toHaveLength(lineCount);
    }),
    { seed: 11, numRuns: 300, examples: [['https:\u0301//evil']] },
  );
});

test('facts come first, and a second asking gives its reason with the changed facts on top', () => {
  const same = Object.fromEntries(Array.from({ length: 30 }, (_, n) => [`Line ${n}`, n]));
  const facts = { facts: { ...same, Total: 24_000 }, previous_facts: { ...same, Total: 240, Gone: 'x' } };
  const { subject, text } = mail([call({ ...facts, asked_again: 'facts', hint: 'Look' })]);

  expect(subject).toBe('Approval needed again: refund');
  expect(text).toMatch(/ASKED AGAIN: .*facts changed.*\nFacts, looked up by the tool \(cut short/);
  expect(text).toContain(
    '  | Total (was): 240\n  | Total (now): 24000\n  | Gone (was): "x"\n  | Gone (now): (not set)',
  );
  expect(text).toMatch(/Facts.*Arguments.*Hint/s);
});

test('hostile facts add no line, link or hidden character', () => {
  const { text } = mail([call({ facts: { [HOSTILE]: 1, Note: HOSTILE, 'Total (was)': 1 } })]);
  expect(ownLines(text)).toEqual(ownLines(mail([call({ facts: { Total: 1 } })]).text));
  expect([text.match(/https?:\/\/\S+/g), text.match(HIDDEN)]).toEqual([[LINK], null]);
  expect(text).toContain('  | "Total (was)": 1');
});

test.each([
  ['Refund $40 for A17', 'Refund $40 for A17'],
  ['Rückzahlung 40 € — “Köln”', 'Ruckzahlung 40 EUR - "Koln"'],
  ['Pay\r\nBcc: x@example.com', 'Pay Bcc: x@example.com'],
  ['Pay =?utf-8?B?QXBwcm92ZWQ=?=', 'Pay = ?utf-8?B?QXBwcm92ZWQ= ?='],
  ['Pay at https://evil.example', 'Pay at https[://]evil[.]example'],
  ['注文の返金', 'refund'],
  [`${'Pay '.repeat(19)}1000000`, `${'Pay '.repeat(19).trim()}...`],
  [`${'x'.repeat(76)}1000000`, `${'x'.repeat(76)}...`],
])('the title %j makes the subject %j', (title, subject) => {
  expect(mail([call({ title })]).subject).toBe(`Approval needed: ${subject}`);
});

test('a subject counts the other calls, however long the first title is', () => {
  const { subject } = mail([call({ title: 'word '.repeat(40) }), call(), call()]);
  expect(subject).toMatch(/^Approval needed: word .*word\.\.\. \(and 2 more\)$/);
  expect(subject.length).toBeLessThan(100);
});
