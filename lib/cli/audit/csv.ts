import { budgetSentence } from '../../core/approval/call-wording.js';
import type { AuditEntry } from '../../core/approval/trail-entries.js';
import { type Columns, csvHeader, csvLine } from '../../core/base/csv.js';
import { jsonLine } from '../../core/base/json-line.js';

const COLUMNS: Columns<AuditEntry> = {
  seq: ({ event }) => event.seq,
  at: ({ event }) => event.at,
  type: ({ event }) => event.type,
  actor: (entry) => entry.actor,
  principal: (entry) => entry.principal,
  channel: (entry) => entry.channel,
  action: (entry) => entry.action,
  tool: (entry) => entry.tool,
  call: (entry) => entry.call,
  arguments: ({ args }) => args && jsonLine(args),
  outcome: (entry) => entry.outcome,
  detail: ({ detail }) => detail?.[1],
  hash: ({ event }) => event.hash,
  // After `hash`, so that programs which read the columns by position keep working.
  facts: ({ facts }) => facts && jsonLine(facts),
  previous_facts: ({ previous_facts }) => previous_facts && jsonLine(previous_facts),
  budgets: ({ budgets }) => budgets?.map(budgetSentence).join(' | '),
};

export function formatCsv(entries: readonly AuditEntry[]): string {
  return csvHeader(COLUMNS) + entries.map((entry) => csvLine(COLUMNS, entry)).join('');
}
