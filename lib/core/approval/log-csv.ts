import { type Columns, csvHeader, csvLine } from '../base/csv.js';
import { jsonLine } from '../base/json-line.js';
import type { LogRow } from '../wire/types.js';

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

/** The log as a spreadsheet, for `countersign log` and for the inbox's export. */
export const LOG_CSV = { header: csvHeader(COLUMNS), line: (row: LogRow): string => csvLine(COLUMNS, row) };
