import { claimableGateInput, claimMethods, type GuardRequest } from '../../client/claims.js';
import { guardResultOf } from '../../client/guard.js';
import { startRun } from '../../client/runs.js';
import type { Transport } from '../../client/transport.js';
import { hasEnded, poll, runPath } from '../../client/waiting.js';
import { ApiError, CountersignError } from '../../core/base/errors.js';
import type { GateOutput, Run } from '../../core/wire/types.js';

/** Loading `node:crypto` would take a tenth of the time that a hook has. */
function randomId(): string {
  if (process.platform === 'win32') return crypto.randomUUID();
  const { closeSync, openSync, readSync } = process.getBuiltinModule('node:fs');
  const [bytes, source] = [Buffer.alloc(16), openSync('/dev/urandom', 'r')];
  readSync(source, bytes);
  closeSync(source);
  return bytes.toString('hex');
}

/** People, or the stack's rule, said no. */
export class Refusal extends Error {}

/** The answers to a claim which mean that the run has moved on, so that reading it again tells what to do. */
const MOVED_ON = ['lapsed', 'not_approved'];

/** The output of a run that is claimed and has no result yet. */
function claimedOutput(run: Run): GateOutput | undefined {
  return run.status === 'complete' && run.claim?.status === 'running' ? (run.output as GateOutput) : undefined;
}

/** One gate run, from its opening to its claim. It is `client.guard` without the action, which the host performs. */
export class Approval {
  readonly claimId = randomId();
  private readonly opening: Promise<Run>;

  constructor(
    private readonly api: Transport,
    request: GuardRequest,
  ) {
    const input = { ...claimableGateInput(request), report_optional: true, claim_id: this.claimId };
    // No signal: only its answer names the run to withdraw.
    this.opening = startRun(api, '/agent/gates', input, { idempotencyKey: randomId() });
  }

  /** Waits for the decision and uses the approval up. Throws unless the call may run. */
  async claim(signal: AbortSignal): Promise<{ runId: string; output: GateOutput }> {
    const claims = claimMethods(this.api);
    let run = await this.opening;
    for (;;) {
      if (!run.run_id) throw new CountersignError('bad_reply', "The reply is not Countersign's; check the URL");
      run = await poll(this.api, run, hasEnded, { until: 'end' }, signal);
      const result = guardResultOf(run);
      if (result) throw new Refusal('reason' in result && result.reason ? result.reason : 'No reason was given');
      try {
        // The opening has claimed a run that nobody decided. Any other claim may be that of another process.
        if (claimedOutput(run)?.decided_by.length !== 0) run = await claims.claim(run, this.claimId, { signal });
        const output = claimedOutput(run);
        if (output) return { runId: run.run_id, output };
      } catch (error) {
        if (!(error instanceof ApiError && MOVED_ON.includes(error.code))) throw error;
        // The stack asks its rule again at the claim, which may deny the call or send it back to people.
        run = await this.api.json<Run>('GET', runPath(run), { signal });
      }
    }
  }

  /** Tells the stack that the call will not run: withdraws the request, or closes a claim that was already stored. */
  async abandon(reason: string): Promise<void> {
    const run = await this.api.json<Run>('POST', runPath(await this.opening, '/cancel'));
    if (claimedOutput(run))
      await claimMethods(this.api).report(run, { claim_id: this.claimId, status: 'error', reason });
  }
}
