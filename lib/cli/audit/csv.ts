import { visibleLine } from '../../core/base/visible.js';
import { jsonLine } from '../output.js';
import type { AuditEntry } from './entries.js';

const COLUMNS: Readonly<Record<string, (entry: AuditEntry) => string | number | undefined>> = {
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
};

/** Where a formula could begin. A spreadsheet set to a locale with decimal commas starts a cell at each semicolon. */
const FORMULA = /(^|;)(?=[\s"]*[=+\-@＝＋－＠])/g;

function cell(value: string | number = ''): string {
  return `"${visibleLine(String(value)).replace(FORMULA, "$1'").replaceAll('"', '""')}"`;
}

/** RFC 4180, after the byte order mark without which Excel misreads accents. */
export function formatCsv(entries: readonly AuditEntry[]): string {
  const rows = entries.map((entry) => Object.values(COLUMNS).map((read) => cell(read(entry))));
  return `\uFEFF${[Object.keys(COLUMNS), ...rows].map((row) => `${row.join(',')}\r\n`).join('')}`;
}
