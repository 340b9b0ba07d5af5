import { LOG_CSV } from '../core/approval/log-csv.js';
import { effectText } from '../core/approval/trail-entries.js';
import { jsonLine } from '../core/base/json-line.js';
import { visibleLine } from '../core/base/visible.js';
import type { LogRow } from '../core/wire/types.js';
import { field } from './format.js';

/* The log's rows as text, CSV and JSON lines. */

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
  csv: LOG_CSV,
  jsonl: { header: '', line: (row: LogRow): string => `${jsonLine(row)}\n` },
};
