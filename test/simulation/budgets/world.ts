import type { LogEntry } from '../../../lib/core/approval/log-rows.js';
import type { CallView } from '../../../lib/core/wire/types.js';
import { Deployment } from '../deployment.js';
import { START, type Task } from '../kernel.js';
import type { ToolName } from './company.js';
import type { Behaviour, BudgetScenario } from './scenario.js';

export type Args = {
  /** Names the call in the whole schedule, and stays through edits. */
  readonly ref: string;
  readonly amount: number;
  readonly account: string;
  readonly memo: string;
  readonly does: Behaviour;
};

export interface Effect {
  readonly tool: ToolName;
  readonly args: Args;
  /** What the call really cost. */
  readonly cost: number;
  readonly task: Task;
  readonly time: number;
}

/** A person's yes to a call, as it was shown to them. */
export interface Approval {
  readonly person: string;
  readonly shown: CallView;
  readonly time: number;
}

/** Everything that could be observed from outside the product in one budget schedule. */
export class BudgetWorld extends Deployment {
  readonly effects: Effect[] = [];
  readonly approvals: Approval[] = [];
  /** The refs of the calls whose tool has been started. */
  readonly started = new Set<string>();
  /** The costs that each task last worked out, by ref. */
  readonly quotes = new Map<Task, Map<string, number>>();
  readonly log = new Map<string, LogEntry>();
  /** Every entry that the log accepted. */
  readonly logWrites: { entry: LogEntry; time: number }[] = [];
  exchangeRate = 1;

  constructor(override readonly scenario: BudgetScenario) {
    super(scenario);
    this.store.budgetHistory = Array.from({ length: scenario.history }, (_, index) => ({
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
