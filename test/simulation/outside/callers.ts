import { claimableGateInput, claimMethods } from '../../../lib/client/claims.js';
import { guardMethods } from '../../../lib/client/guard.js';
import { runMethods, startRun } from '../../../lib/client/runs.js';
import { sessionMethods } from '../../../lib/client/sessions.js';
import { saysOutcomeUnknown } from '../../../lib/core/base/errors.js';
import type { CallOutput, GateOutput } from '../../../lib/core/wire/types.js';
import { execute } from '../budgets/agent.js';
import type { ToolName } from '../budgets/company.js';
import type { Args } from '../budgets/world.js';
import type { Services } from '../machine.js';
import { Line, never } from './line.js';
import type { OutsideWorld } from './world.js';

/** How a caller can fail with no fault of the product's: its session was deleted, or its run was cancelled or failed. */
const EXPECTED_CODES = ['not_found', 'cancelled', 'execution_aborted', 'step_failed'];
const WITHDRAWN = new Error('Withdrawn');

/** The processes that propose calls. Each runs the real client. */
export class Callers {
  private proposed = 0;
  private processes = 0;
  private readonly acting = new Set<string>();
  private readonly guards: AbortController[] = [];

  constructor(
    private readonly world: OutsideWorld,
    private readonly services: Services,
  ) {}

  propose(): void {
    this.start(this.proposed++ % this.world.scenario.proposals.length);
  }

  repeat(): void {
    this.start(this.world.kernel.below(Math.min(this.proposed, this.world.scenario.proposals.length)));
  }

  /** Aborts the signal of the newest `guard`. */
  withdraw(): void {
    this.guards.pop()?.abort(WITHDRAWN);
    for (const release of this.world.held.splice(0)) release();
  }

  private start(index: number): void {
    this.run(index, `caller${this.processes++}`).catch((error) => {
      if (error === WITHDRAWN) this.world.kernel.note('guard withdrew');
      else if (!EXPECTED_CODES.includes(error.code)) this.world.caught(error);
    });
  }

  /** Runs the action in a process of its own. If that dies, so does its caller. */
  private async act(runId: string, tool: ToolName, args: Args): Promise<string> {
    const { world } = this;
    const allowing = world.store.written.find(
      ({ sessionId, event }) =>
        (event.type === 'call_started' || event.type === 'run_finished') && runId === `run_${event.run}_${sessionId}`,
    );
    const ended = await world.invoke('action', 'action', () =>
      execute(world, { runId, tool, args, task: allowing?.task ?? world.kernel.current! }).catch(
        (error: Error) => error,
      ),
    );
    if (ended?.value instanceof Error) throw ended.value;
    return ended?.value ?? never();
  }

  private async run(index: number, processName: string): Promise<void> {
    const { world } = this;
    const { way, tool: name, amount, does, approvers, reportOptional, ...terms } = world.scenario.proposals[index]!;
    const line = new Line(world, this.services, processName);
    const claims = claimMethods(line);
    const client = { ...claims, ...guardMethods(line, claims), ...runMethods(line, sessionMethods(line)) };
    const args: Args = { ref: String(index), amount, account: 'a', memo: '', does };
    const key = { idempotencyKey: `key-${index}` };
    const gate = { name, args, approvers, allowEdit: true, timeoutSeconds: 900 };
    const action = (approved: Args) => this.act(line.runId, name, approved);
    let status: string | undefined;
    if (way === 'call' || way === 'joined call') {
      const run = await client.wait(await client.call(name, args, way === 'call' ? key : { join: 'client' }));
      status = run.status === 'complete' ? (run.output as CallOutput).status : run.status;
    } else if (way === 'guard') {
      const { signal } = this.guards[this.guards.push(new AbortController()) - 1]!;
      ({ status } = await client.guard({ ...gate, ...terms, ...key, signal }, action));
    } else if (way === 'tryGuard') {
      ({ status } = await client.tryGuard({ ...gate, ...terms, ...key }, action));
    } else if (way === 'joined gate') {
      const input = { ...claimableGateInput({ ...gate, ...terms }), join: 'client', report_optional: reportOptional };
      const run = await client.waitToAct(await startRun(line, '/agent/gates', input, {}));
      ({ status } = await client.tryGuard(run.run_id, action));
    } else if (way === 'early claim') {
      const input = { ...claimableGateInput({ ...gate, ...terms }), claim_id: processName };
      const opened = await startRun(line, '/agent/gates', input, { idempotencyKey: processName });
      const run = await client.wait(opened);
      if (run.status === 'complete' && run.claim?.status === 'running') {
        const result = await action((run.output as GateOutput).args as Args).then(
          () => ({ status: 'ok' as const }),
          (error) => ({ status: saysOutcomeUnknown(error) ? ('unknown' as const) : ('error' as const) }),
        );
        await client.report(run, { claim_id: processName, ...result });
      }
      ({ status } = await client.tryGuard(run.run_id, action));
    } else {
      const answer = await client.requestApproval({ ...gate, ...key });
      // Such an approval is never used up, so it is the callers who see to it that only one of them acts.
      if (answer.approved && !this.acting.has(line.runId)) {
        this.acting.add(line.runId);
        await action(answer.args as Args).catch(() => {});
      }
      status = answer.approved ? 'approved' : 'denied';
    }
    world.told.push({ runId: line.runId, status });
    world.kernel.note(`${way} told ${status}`, processName);
    if (!way.startsWith('joined') || status === 'pending' || world.kernel.chance(0.25)) return;
    await client.confirmReceipt(line.runId).catch((error) => {
      // The action has ended, and its report never arrived.
      if (error.code !== 'no_result') throw error;
    });
  }
}
