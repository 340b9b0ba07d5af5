import type { Telemetry } from '../../workflow/ports.js';
import type { LambdaContext } from '../steps.js';

const RESPOND_TIMEOUT_MS = 2_000;

/** Hands Lambda the invocation's result, as its runtime does once a handler returns. */
async function respond({ awsRequestId }: LambdaContext, output: unknown): Promise<void> {
  const address = process.env.AWS_LAMBDA_RUNTIME_API;
  if (!address) throw new Error('AWS_LAMBDA_RUNTIME_API is unset');
  const response = await fetch(`http://${address}/2018-06-01/runtime/invocation/${awsRequestId}/response`, {
    method: 'POST',
    body: JSON.stringify(output),
    signal: AbortSignal.timeout(RESPOND_TIMEOUT_MS),
  });
  if (!response.ok) throw new Error(`Lambda's runtime API answered ${response.status}`);
}

/**
 * Answers the invocation with the result of `work`, and ends the process so that Lambda starts a new one.
 *
 * Returning would let Lambda freeze whatever still runs here, and thaw it in some later invocation. Exiting with no
 * answer would use up one of the step's few retries each time. That remains what happens if `work` failed or Lambda
 * refuses the answer, and it is safe, since a step starts from the journal.
 */
export async function respondAndExit(
  work: Promise<unknown>,
  context: LambdaContext,
  telemetry: Telemetry,
): Promise<never> {
  try {
    await respond(context, await work);
  } catch (error) {
    telemetry.problem('The process ends without an answer', error);
  }
  process.exit(0);
}
