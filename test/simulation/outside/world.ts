import { BudgetWorld } from '../budgets/world.js';
import type { Role } from '../deployment.js';
import type { Task } from '../kernel.js';
import type { OutsideScenario } from './scenario.js';

/** Adds what the callers sent and were told. */
export class OutsideWorld extends BudgetWorld<OutsideScenario> {
  /** Every `POST` about a run, such as a `result` or a `receipt`, whether or not it arrived. */
  readonly sent: { runId: string; what: string; time: number }[] = [];
  /** The results that the client gave to its callers. */
  readonly told: { runId: string; status: string }[] = [];
  /** The replies that are being held back until a run moves on. */
  readonly held: (() => void)[] = [];
  /** A wait step died or failed, perhaps just after it had stored its token. */
  hasBrokenWait = false;

  constructor(scenario: OutsideScenario) {
    super(scenario);
    this.policy = scenario.policy;
  }

  override invoke<T>(role: Role, name: string, work: (deadline: number) => Promise<T>, caller?: Task) {
    const outcome = super.invoke(role, name, work, caller);
    if (name.endsWith('wait')) void outcome.then((done) => (this.hasBrokenWait ||= !done));
    return outcome;
  }

  /** Operators are told of a gate that would fall to an outside agent, and some gates here do. */
  override caught(error: unknown): void {
    if (String(error).includes('would approve its own call')) this.kernel.note('gate fell to its own agent');
    else super.caught(error);
  }
}
