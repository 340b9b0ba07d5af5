import {
  ASKED_AGAIN,
  budgetSentence,
  EXPLANATION_TITLE,
  FACTS_TITLE,
  factLines,
  headingOf,
  lacksEditorsVote,
} from '../core/approval/call-wording.js';
import { whoDecides } from '../core/approval/trail-entries.js';
import type { Json } from '../core/base/json.js';
import { visible, visibleLine } from '../core/base/visible.js';
import type { BudgetView, CallView, RequestView, Run } from '../core/wire/types.js';
import type { RemoteFlags } from './connect.js';

/* Calls and runs as a person reads them. Nothing is cut short, and no line of others' text can pass for one of ours. */

const INDENT = '    ';
const NOT_SET = '(not set)';

/** Breaks a line before the terminal does, which would start the rest at the margin. Errs towards narrow. */
function wrap(line: string, columns: number): string[] {
  const rows: string[] = [];
  let row = '';
  let used = 0;
  for (const character of line) {
    const width = character === '\t' ? 8 : character < '\u1100' ? 1 : 2;
    if (used + width > columns) {
      rows.push(row);
      row = '';
      used = 0;
    }
    row += character;
    used += width;
  }
  return [...rows, row];
}

/** `label: text`, or where that needs more than a line, the text behind a bar: `│` starts a line and `┆` goes on. */
export function field(label: string, text: string, indent = '  '): string {
  const columns = Math.max((process.stdout.columns || process.stderr.columns || Infinity) - indent.length - 5, 20);
  const shown = visible(text);
  const inline = `${label}: ${shown}`;
  if (!shown.includes('\n') && wrap(inline, columns).length === 1) return `${indent}${inline}`;
  const barred = (line: string): string[] =>
    wrap(line, columns).map((row, at) => `${indent}  ${at ? '┆' : '│'} ${row}`);
  return [`${indent}${wrap(`${label}:`, columns).join(`\n${indent}┆ `)}`, ...shown.split('\n').flatMap(barred)].join(
    '\n',
  );
}

/** Text stands bare, unless it could be taken for another value or has spaces that would not show. */
function valueText(value: Json): string {
  if (typeof value !== 'string') {
    const compact = JSON.stringify(value);
    return compact.length > 60 ? JSON.stringify(value, null, 2) : compact;
  }
  const unclear = /^$|^\s|\s$|^["[{]|^(true|false|null|-?[\d.]+([eE][+-]?\d+)?)$/.test(value);
  return unclear && !value.includes('\n') ? JSON.stringify(value) : value;
}

export function argumentLines(args: CallView['args'], indent = INDENT): string {
  const label = (key: string): string => visibleLine(/^[\p{L}\p{N}_.-]+$/u.test(key) ? key : JSON.stringify(key));
  const lines = Object.entries(args).map(([key, value]) => field(label(key), valueText(value), indent));
  return lines.join('\n') || `${indent}(none)`;
}

/** The facts under their title, or no lines for a call that has none. */
export function factsSection(call: Pick<CallView, 'facts' | 'previous_facts'>, indent = '  '): string[] {
  const lines = factLines(call).map(([label, value]) => {
    // `valueText` leaves this phrase bare, so a fact with that very text is quoted here.
    const text = value === undefined ? NOT_SET : value === NOT_SET ? JSON.stringify(value) : valueText(value);
    return field(visibleLine(label), text, `${indent}  `);
  });
  return lines.length > 0 ? [`${indent}${FACTS_TITLE}:`, ...lines] : [];
}

export function budgetLines({ budgets = [] }: { budgets?: readonly BudgetView[] }, indent = '  '): string[] {
  return budgets.map((budget) => `${indent}${visibleLine(budgetSentence(budget))}`);
}

/** For commands that people will copy into a shell. */
export function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** The command that approves exactly these calls, on the server and as the user that `flags` name. */
export function approveCommand(requestId: string, calls: readonly CallView[], flags: RemoteFlags): string {
  const reach = (['url', 'user', 'region'] as const).flatMap((name) => (flags[name] ? [`--${name}`, flags[name]] : []));
  const words = [requestId, ...calls.flatMap((call) => ['--call', call.id]), ...reach];
  return `countersign approve ${words.map(shellWord).join(' ')}`;
}

/** What became of a call that is no longer open. */
export function outcomeOf(call: CallView): string {
  if (call.asked_again_in !== undefined) return `approved, then asked again in ${call.asked_again_in}`;
  if (call.exit_code !== undefined) return `approved, and ended with exit code ${call.exit_code}`;
  return call.result === 'denied' ? 'approved, but not run' : call.status;
}

export function formatCall(call: CallView): string {
  const optional = (label: string, text?: string): string[] => (text ? [field(label, text)] : []);
  return [
    `${visibleLine(call.name)} (${call.id})${call.status === 'pending' ? '' : `: ${outcomeOf(call)}`}`,
    ...optional('Title', call.title),
    ...optional('Warning', call.warning),
    ...optional('Asked again', call.asked_again && ASKED_AGAIN[call.asked_again]),
    ...budgetLines(call),
    ...factsSection(call),
    ...optional('Hint', call.hint),
    ...optional('Edited by', call.edited_by),
    ...optional("The editor's reason", call.edit_reason),
    ...(lacksEditorsVote(call) ? ['  The edit is not approved yet. This is what would run.'] : []),
    '  Arguments:',
    argumentLines(call.args),
    ...optional('Preview', call.preview),
    ...(call.void_votes ?? []).map((vote) => field('Void since the edit: approved by', vote.by)),
    ...call.votes.map((vote) => field(vote.approved ? 'Approved by' : 'Denied by', vote.by)),
    `  Approvers: ${whoDecides(call)}`,
    `  Expires: ${call.expires_at}`,
  ].join('\n');
}

/** The model's explanation of a request, or no lines. It goes after the calls, so that their facts come first. */
export function explanationLines({ explanation }: Pick<RequestView, 'explanation'>): string[] {
  return explanation ? [field(EXPLANATION_TITLE, explanation, '')] : [];
}

/** One line on where a run stands. */
export function formatStatus(run: Run): string {
  switch (run.status) {
    case 'pending_approval': {
      const calls = run.tools.map((call) => `${visibleLine(headingOf(call))} (${whoDecides(call)})`).join(', ');
      const missed = visibleLine([...new Set(run.tools.flatMap((call) => call.not_reached ?? []))].join(', '));
      const mail = missed && ` The mail could not be sent to ${missed}.`;
      return `Request ${run.request_id} waits for ${calls || 'other people'} until ${run.expires_at}.${mail}`;
    }
    case 'failed':
      return `Run ${run.run_id} failed: ${visibleLine(run.error.message)}`;
    case 'cancelled': {
      const started = (run.started_calls ?? []).map((call) => visibleLine(call.name)).join(', ');
      return `Run ${run.run_id} is cancelled.${started && ` These had started and may have taken effect: ${started}.`}`;
    }
    case 'complete':
    case 'running':
      return `Run ${run.run_id} is ${run.status}.`;
  }
}
