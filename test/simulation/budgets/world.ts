import type { LogEntry } from '../../../lib/core/approval/log-rows.js';
import type { CallView } from '../../../lib/core/wire/types.js';
import { Deployment } from '../deployment.js';
import { START, type Task } from '../kernel.js';
import type { Hazards } from '../scenario.js';
import type { Policy, ToolName } from './company.js';
import type { Behaviour, BudgetScenario } from './scenario.js';

export type Args = {
  /** Names the call in the whole schedule, and stays through edits. */
  readonly ref: string;
  readonly amount: number;
  readonly account: string;
  readonly memo: string;
  readonly does: Behaviour;
};

/** One time that a tool or a guard's action was entered. */
export interface Entry {
  readonly runId: string;
  readonly tool: ToolName;
  readonly args: Args;
  /** The task that let it start. */
  readonly task: Task;
  readonly time: number;
}

export interface Effect extends Entry {
  /** What the call really cost. */
  readonly cost: number;
}

/** A person's yes to a call, as it was shown to them. */
export interface Approval {
  readonly person: string;
  readonly runId: string;
  readonly shown: CallView;
  /** The arguments that they sent in place of those shown. */
  readonly edit?: object;
  readonly time: number;
}

type Setting = Hazards & Partial<Pick<BudgetScenario, 'runs' | 'history'>>;

/** Everything that could be observed from outside the product in one budget schedule. */
export class BudgetWorld<Played extends Setting = Setting> extends Deployment {
  readonly effects: Effect[] = [];
  readonly approvals: Approval[] = [];
  readonly entries: Entry[] = [];
  /** Every answer of a `shifting` gate. */
  readonly rulings: { task: Task; policy: Policy; time: number }[] = [];
  /** The costs that each task last worked out, by ref. */
  readonly quotes = new Map<Task, Map<string, number>>();
  readonly log = new Map<string, LogEntry>();
  /** Every entry that the log accepted. */
  readonly logWrites: { entry: LogEntry; time: number }[] = [];
  exchangeRate = 1;
  policy: Policy = 'ask finance';

  constructor(override readonly scenario: Played) {
    super(scenario);
    this.store.budgetHistory = Array.from({ length: scenario.history ?? 0 }, (_, index) => ({
      v: 2,
      seq: index + 1,
      at: new Date(START - 1_000).toISOString(),
      nonce: `earlier-${index}`,
      type: 'budget_kept',
      reservation: `earlier-${index}`,
      amount: 0,
    }));
  }
}

export function sessionOf(run: number): string {
  return `s${run}`;
}
