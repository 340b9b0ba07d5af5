import type { AuditEntry } from '../../core/approval/trail-entries.js';
import { visibleLine } from '../../core/base/visible.js';
import { argumentLines, budgetLines, factsSection, field } from '../format.js';

const INDENT = '      ';

export function formatEntry({
  event,
  actor,
  principal,
  action,
  tool,
  call,
  channel,
  outcome,
  args,
  facts,
  previous_facts,
  budgets,
  detail,
}: AuditEntry): string {
  const words = [actor, principal && `(${principal})`, action, tool, call && `(${call})`, channel && `via ${channel}`];
  const headline = visibleLine(`${words.filter(Boolean).join(' ')}${outcome ? `: ${outcome}` : ''}`);
  return [
    `${String(event.seq).padStart(4)}  ${event.at}  ${headline}`,
    ...factsSection({ facts, previous_facts }, INDENT),
    ...budgetLines({ budgets }, INDENT),
    ...(args ? [`${INDENT}Arguments:`, argumentLines(args, `${INDENT}  `)] : []),
    ...(detail?.[1] ? [field(detail[0], detail[1], INDENT)] : []),
  ].join('\n');
}
