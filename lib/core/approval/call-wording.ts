import Big from 'big.js';
import type { Facts } from '../agent/facts.js';
import type { BudgetView, CallSummary, CallView } from '../wire/types.js';

/* What the page, the console, mail, Slack and the terminal all say about a call. Nothing here may need Node. */

export const FACTS_TITLE = 'Facts, looked up by the tool';

export const EXPLANATION_TITLE = "The model's own explanation, which nobody has checked";

/** What a call goes by: its title, or else its tool's name. */
export function headingOf({ title, name }: { readonly title?: string; readonly name: string }): string {
  return title ?? name;
}

/** A number with its thousands set apart, and every digit kept. Four digits stay together, as in a year. */
export function numberText(value: number): string {
  return String(value).replace(/^-?\d{5,}/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ','));
}

/** Why a call that was approved is put to people again. */
export const ASKED_AGAIN: Readonly<Record<NonNullable<CallSummary['asked_again']>, string>> = {
  facts: 'This call was approved before, but its facts changed before it could run.',
  gate: 'This call was approved before, but its gate now asks for other approvers or more approvals.',
  repeat: 'This call was approved before, but the same call has since ended with an unknown outcome.',
  budget: 'This call was approved before, but it would pass a budget, which needs an approval of its own.',
};

export interface FactRow {
  readonly label: string;
  readonly isChanged: boolean;
  /** `undefined` where the label was absent. */
  readonly was?: Facts[string];
  readonly now?: Facts[string];
}

type WithFacts = Pick<CallSummary, 'facts' | 'previous_facts'>;

/** A call's facts with the changed ones first, so that cutting a long list never hides a change behind the rest. */
export function factRows({ facts = {}, previous_facts = facts }: WithFacts): FactRow[] {
  const [before, after] = [new Map(Object.entries(previous_facts)), new Map(Object.entries(facts))];
  return [...new Set([...after.keys(), ...before.keys()])]
    .map((label) => ({ label, was: before.get(label), now: after.get(label) }))
    .map((row) => ({ ...row, isChanged: row.was !== row.now }))
    .sort((a, b) => Number(b.isChanged) - Number(a.isChanged));
}

/** The facts for plain text, where a changed one takes two lines. A label that could imitate `(was)` is quoted. */
export function factLines(call: WithFacts): [label: string, value: Facts[string] | undefined][] {
  return factRows(call).flatMap(({ label, isChanged, was, now }): ReturnType<typeof factLines> => {
    const name = /^[\p{L}\p{N}_.-]+( [\p{L}\p{N}_.-]+)*$/u.test(label) ? label : JSON.stringify(label);
    if (!isChanged) return [[name, now]];
    return [
      [`${name} (was)`, was],
      [`${name} (now)`, now],
    ];
  });
}

/** Whether the call was edited, is still open, and has no vote from its editor. */
export function lacksEditorsVote({ status, edited_by, votes }: CallSummary): boolean {
  return status === 'pending' && edited_by !== undefined && !votes.some(({ by }) => by === edited_by);
}

/** Whether `person` made an edit that was stored with no vote, and can still confirm it. */
export function awaitsConfirmation(call: CallView, person: string): boolean {
  return call.can_decide && call.edited_by?.toLowerCase() === person.toLowerCase();
}

function windowText(seconds: number): string {
  const units = [
    [86_400, 'day'],
    [3_600, 'hour'],
    [60, 'minute'],
    [1, 'second'],
  ] as const;
  const [size, unit] = units.find(([length]) => seconds % length === 0) ?? units[3];
  return seconds === size ? unit : `${seconds / size} ${unit}s`;
}

/** Such as `500 per day`, or `500 in all`. */
export function limitText({ max, window_seconds }: BudgetView): string {
  return `${numberText(max)} ${window_seconds === undefined ? 'in all' : `per ${windowText(window_seconds)}`}`;
}

/** What approving means for a call that does not fit its budget. `undefined` if it fits. */
export function excessNotice({ spent, asked, max, excess }: BudgetView): string | undefined {
  if (excess) return 'Approving this call lets it pass the limit.';
  return new Big(spent).plus(asked).gt(max) ? 'Passing the limit needs an approval of its own.' : undefined;
}

export function budgetSentence(budget: BudgetView): string {
  const { name, spent, asked } = budget;
  const numbers = `spent ${numberText(spent)}, asked ${numberText(asked)}, limit ${limitText(budget)}`;
  const notice = excessNotice(budget);
  return notice ? `OVER BUDGET ${name}: ${numbers}. ${notice}` : `Budget ${name}: ${numbers}`;
}
