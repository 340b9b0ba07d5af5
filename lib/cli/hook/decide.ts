import { sleep } from '../../client/transport.js';
import { messageOf } from '../../core/base/errors.js';
import { sameJson } from '../../core/base/json.js';
import { Approval, Refusal } from './approval.js';
import { digestOf, keepClaim } from './claim-files.js';
import { connect } from './connection.js';
import type { ToolCall } from './event.js';
import type { HookFlags } from './flags.js';
import type { Consent, Host } from './hosts.js';
import { previewOf } from './preview.js';
import type { Watchdog } from './watchdog.js';

/* The hook before a call, which asks whether the call may run. */

/** A waiting hook claims at once, so an approval that is still unclaimed after this has lost its hook. */
const CLAIM_WITHIN_SECONDS = 120;
/** The host may still ask its own user before it runs the call. */
const REPORT_WITHIN_SECONDS = 3_600;
/** How long a denial is held up for telling the stack. */
const ABANDON_MS = 3_000;

/** Returns once the call has been claimed. Anything else throws, and leaves no open request behind. */
export async function decide(host: Host, call: ToolCall, flags: HookFlags, watchdog: Watchdog): Promise<Consent> {
  const { approvers, timeout = host.defaultSeconds } = flags;
  const approval = new Approval(connect(flags), {
    name: call.name,
    args: call.args,
    preview: await previewOf(call),
    ...(approvers === undefined ? {} : { approvers }),
    outsideAgent: true,
    allowEdit: true,
    timeoutSeconds: timeout,
    claimWithinSeconds: CLAIM_WITHIN_SECONDS,
    actionTimeoutSeconds: REPORT_WITHIN_SECONDS,
  });
  const stopWatching = watchdog.watchHost();
  try {
    // The host's clock started with the process.
    const left = timeout - process.uptime();
    const late = `No decision came within ${timeout} seconds`;
    const { runId, output } = await watchdog.within(left, late, approval.claim(watchdog.signal));
    const { args, decided_by } = output;
    const edited = sameJson(args, call.args) ? undefined : args;
    if (edited && !host.canReplace(call, edited)) {
      throw new Error(
        `The approver changed the arguments, and ${host.title} cannot take that change from a hook. ` +
          `To go on, call ${call.name} again with exactly these arguments: ${JSON.stringify(edited)}`,
      );
    }
    const byPeople = decided_by.length > 0 || edited !== undefined;
    try {
      keepClaim(
        flags.url,
        { ...call, args },
        { runId, claimId: approval.claimId, byPeople, argsDigest: digestOf(args) },
      );
    } catch (error) {
      process.stderr.write(`Countersign cannot report this call's result: ${messageOf(error)}\n`);
    }
    return { byPeople, edited };
  } catch (error) {
    if (error instanceof Refusal) throw error;
    await Promise.race([approval.abandon(messageOf(error)).catch(() => undefined), sleep(ABANDON_MS)]);
    throw error;
  } finally {
    stopWatching();
  }
}
