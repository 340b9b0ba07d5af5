import { visibleLine } from '../core/base/visible.js';
import type { LogRow } from '../core/wire/types.js';
import { type Columns, csvHeader, csvLine } from './csv.js';
import { field } from './format.js';
import { jsonLine } from './output.js';

/* The log's rows as text, CSV and JSON lines. */

const COLUMNS: Columns<LogRow> = {
  id: (row) => row.id,
  at: (row) => row.at,
  session_id: (row) => row.session_id,
  run_id: (row) => row.run_id,
  kind: (row) => row.kind,
  agent: (row) => row.agent,
  requester: (row) => row.requester,
  name: (row) => row.name,
  args: (row) => jsonLine(row.args),
  input: ({ input }) => input && jsonLine(input),
  args_cut: (row) => row.args_cut,
  gate: (row) => row.gate,
  status: (row) => row.status,
  reason: (row) => row.reason,
  request_id: (row) => row.request_id,
  approvers: (row) => row.approvers.join(', '),
  decided_by: (row) => row.decided_by.join(', '),
  decided_at: (row) => row.decided_at,
  edited_by: (row) => row.edited_by,
  budgets: ({ budgets }) => budgets && jsonLine(budgets),
  late_status: (row) => row.late_status,
  resolved_by: ({ resolution }) => resolution?.by,
  resolved_at: ({ resolution }) => resolution?.at,
  took_effect: ({ resolution }) => resolution?.took_effect,
  note: ({ resolution }) => resolution?.note,
  journal_hash: (row) => row.journal_hash,
  journal_seq: (row) => row.journal_seq,
};

export function effectText(tookEffect: boolean): string {
  return tookEffect ? 'took effect' : 'had no effect';
}

export function formatRow(row: LogRow): string {
  const { resolution } = row;
  const fields = {
    Id: row.id,
    'Asked by': row.requester,
    [row.args_cut ? 'Arguments (cut)' : 'Arguments']: jsonLine(row.args),
    'Edited by': row.edited_by,
    'Decided by': row.decided_by.join(', '),
    Reason: row.reason,
    Reserved: row.budgets?.map(({ name, amount = 'an amount' }) => `${amount} of ${name}`).join(', '),
    'Late result': row.late_status,
    Resolved: resolution && `${resolution.by} found that it ${effectText(resolution.took_effect)}`,
    Note: resolution?.note,
  };
  return [
    visibleLine(`${row.at}  ${row.name} in session ${row.session_id}: ${row.status}`),
    ...Object.entries(fields).flatMap(([label, text]) => (text ? [field(label, text)] : [])),
  ].join('\n');
}

export const LOG_FORMATS = {
  text: { header: '', line: (row: LogRow): string => `${formatRow(row)}\n` },
  csv: { header: csvHeader(COLUMNS), line: (row: LogRow): string => csvLine(COLUMNS, row) },
  jsonl: { header: '', line: (row: LogRow): string => `${jsonLine(row)}\n` },
};
