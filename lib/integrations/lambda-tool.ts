import type { InvokeCommandOutput } from '@aws-sdk/client-lambda';
import * as z from 'zod/mini';
import type { ToolContext } from '../core/agent/context.js';
import { defineTool, type Tool } from '../core/agent/tool.js';
import { CountersignError, describe, messageOf, OutcomeUnknownError } from '../core/base/errors.js';
import { isObject, toJson } from '../core/base/json.js';
import { checkOptions, expected, type ShapeOf, textMatching } from '../core/base/options.js';

export interface LambdaToolOptions<Args> extends Omit<Tool<Args>, 'execute' | 'uses'> {
  /** The function's name or ARN, with or without `:alias` or `:version`. */
  readonly function: string;
}

const FUNCTION = /^(?:(?:arn:aws[a-z-]*:lambda:(?<region>[a-z0-9-]+):)?\d{12}:function:)?[\w-]{1,64}(?::[\w$.-]+)?$/;
/** Errors of a connection that was never made. */
const NOT_CONNECTED: readonly unknown[] = ['ECONNREFUSED', 'ENOTFOUND', 'EAI_AGAIN'];
/** Lambda's own reports of a function that was cut short, or whose answer was dropped. */
const CUT_SHORT = /^(Sandbox\.|Runtime\.(ExitError|OutOfMemory|Unhandled)|Function\.ResponseSizeTooLarge)/;

/** The options that `lambdaTool` adds to a tool's. `defineTool` checks the others. */
const LAMBDA_OPTIONS = z.strictObject({
  function: textMatching(FUNCTION, expected("a Lambda function's name or ARN", 'give one that is known at synth')),
} satisfies ShapeOf<Omit<LambdaToolOptions<unknown>, keyof Tool>>);

/** A tool that invokes an existing Lambda function, at most once, with the arguments as its event. */
export function lambdaTool<Args>({ function: target, ...tool }: LambdaToolOptions<Args>): Tool<Args> {
  checkOptions(`Tool ${describe(tool.name)}`, LAMBDA_OPTIONS, { function: target });
  return defineTool({
    ...tool,
    uses: { lambda: target },
    execute: async (args, ctx) => readLambdaResult(target, await invoke(target, args, ctx)),
  });
}

async function invoke(target: string, args: unknown, ctx: ToolContext): Promise<InvokeCommandOutput> {
  const { InvokeCommand, LambdaClient } = await import('@aws-sdk/client-lambda');
  const command = new InvokeCommand({
    FunctionName: target,
    Payload: JSON.stringify(toJson(args, 'The arguments')),
    ClientContext: clientContextOf(ctx),
  });
  // A client for each call: a kept connection may have died while this process was frozen, and there is no retry.
  const client = new LambdaClient({ maxAttempts: 1, region: FUNCTION.exec(target)?.groups?.region });
  let mayBeSent = false;
  try {
    await client.config.region();
    await client.config.credentials();
    mayBeSent = true;
    return await client.send(command, { abortSignal: ctx.signal });
  } catch (cause) {
    const { name, code, $metadata } = cause as Error & { code?: string; $metadata?: { httpStatusCode?: number } };
    const status = $metadata?.httpStatusCode ?? 0;
    const why = `${name}: ${messageOf(cause) || code}`;
    if (!mayBeSent || NOT_CONNECTED.includes(code) || (status >= 400 && status < 500 && status !== 408)) {
      throw new CountersignError('lambda_not_invoked', `The function ${target} was not run (${why})`, { cause });
    }
    throw new OutcomeUnknownError(`The function ${target} was invoked, but no answer came (${why})`, { cause });
  } finally {
    client.destroy();
  }
}

/** Ids of fixed length alone, since Lambda allows 3,583 bytes and CloudTrail may log them. */
function clientContextOf({ idempotencyKey, sessionId, runId }: ToolContext): string {
  return Buffer.from(JSON.stringify({ custom: { idempotencyKey, sessionId, runId } })).toString('base64');
}

function readLambdaResult(target: string, { FunctionError, Payload }: InvokeCommandOutput): unknown {
  const text = Payload?.transformToString() ?? '';
  let payload: unknown;
  try {
    payload = JSON.parse(text || 'null');
  } catch {
    // A custom runtime may answer with any text.
    payload = text;
  }
  if (!FunctionError) return payload;
  const { errorType = 'Error', errorMessage = text } = isObject(payload) ? payload : {};
  const why = `${errorType}: ${errorMessage}`;
  if (CUT_SHORT.test(why) || /Task timed out after|Process exited before completing/.test(why)) {
    throw new OutcomeUnknownError(`The function ${target} was cut short (${why})`);
  }
  throw new CountersignError('lambda_failed', `The function ${target} failed with ${why}`);
}
