import { expect, test } from 'vitest';
import { ApproverDirectory } from '../../lib/core/agent/people.js';

test.each([
  ['risk@example.com', 'RISK@Example.com', 'ris\u212a@example.com'],
  ['\u00e5sa@example.com', '\u00c5sa@example.com', '\u212bsa@example.com'],
  ['\u03c9@example.com', '\u03a9@example.com', '\u2126@example.com'],
])('%s is known in capitals, and not by a sign that looks like one', (member, capitals, lookalike) => {
  const directory = new ApproverDirectory({ finance: [member] });
  const groupsOf = (email: string) => directory.groupsOf(directory.personOf({ id: 'someone', email }));
  expect([groupsOf(capitals), groupsOf(lookalike)]).toEqual([['finance'], []]);
});
