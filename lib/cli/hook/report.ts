import { claimMethods } from '../../client/claims.js';
import { isObject, type JsonObject } from '../../core/base/json.js';
import { clip, LIMITS } from '../../core/base/limits.js';
import type { ReportInput } from '../../core/wire/types.js';
import { digestOf, type KeptClaim, takeClaim } from './claim-files.js';
import { connect } from './connection.js';
import { callOf, type ToolCall, textOf } from './event.js';
import type { HookFlags } from './flags.js';
import { isCommand } from './preview.js';

/* The hook after a call, which tells the stack what came of it. */

/** Why the host says that the call failed, if it does. */
function failureOf(event: JsonObject): string | undefined {
  const { hook_event_name, error, error_message, tool_response: response } = event;
  const unexplained = 'The host gave no reason';
  if (textOf(hook_event_name).endsWith('Failure')) return textOf(error ?? error_message) || unexplained;
  if (!isObject(response)) return undefined;
  if (isObject(response.error)) return textOf(response.error.message) || unexplained;
  return response.isError === true ? JSON.stringify(response.content ?? unexplained) : undefined;
}

function outputOf({ tool_response, tool_output, output, result_json }: JsonObject): string {
  const given = tool_response ?? tool_output ?? output ?? result_json ?? '';
  const value = (isObject(given) && given.llmContent) || given;
  return typeof value === 'string' ? value : JSON.stringify(value);
}

function reportOf(event: JsonObject, call: ToolCall, claim: KeptClaim): ReportInput {
  const failure = failureOf(event);
  // `error` says that nothing happened, and gives budgets back. A command that fails has still run.
  const hasRun = failure === undefined || (isCommand(call) && event.failure_type !== 'permission_denied');
  const notes = [
    digestOf(call.args) !== claim.argsDigest && 'The host reports other arguments than those that were approved.',
    // What a call prints is often a file's text. It leaves the machine only for calls that people were asked about.
    failure !== undefined && (claim.byPeople ? failure : 'The host says that the call failed.'),
  ];
  return {
    claim_id: claim.claimId,
    status: hasRun ? 'ok' : 'error',
    reason: clip(notes.filter(Boolean).join(' '), LIMITS.reasonChars) || undefined,
    value: claim.byPeople && failure === undefined ? clip(outputOf(event), LIMITS.reasonChars) : undefined,
  };
}

export async function reportResult(event: JsonObject, flags: HookFlags): Promise<void> {
  const call = callOf(event);
  const claim = takeClaim(flags.url, call);
  // The host does not know what came of a call that was cut off. Its claim stays unreported, which raises no alarm.
  if (!claim || event.is_interrupt === true || event.failure_type === 'timeout') return;
  await claimMethods(connect(flags)).report(claim.runId, reportOf(event, call, claim));
}
