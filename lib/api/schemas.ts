import * as z from 'zod';
import { SESSION_ID } from '../core/base/ids.js';
import { isObject, type JsonObject } from '../core/base/json.js';
import { LIMITS } from '../core/base/limits.js';
import type { Decision, GateInput, RunInput } from '../core/wire/types.js';

/* What the routes accept. Unknown fields are refused: a misspelt `quorum` must not quietly become 1. */

/** Passed on untouched, since zod's records drop a `__proto__` key. */
export const jsonObject = z.custom<JsonObject>(isObject, 'expected a JSON object').meta({ type: 'object' });

const sessionId = z.string().regex(SESSION_ID, 'expected 1-128 of A-Z a-z 0-9 . _ - starting with a letter or digit');
const delay = z.number().positive().max(LIMITS.approvalTimeoutSeconds);

/** `null` means "not given", as clients in many languages write it. */
function optional<T extends z.ZodType>(
  schema: T,
): z.ZodOptional<z.ZodPipe<z.ZodNullable<T>, z.ZodTransform<z.output<T> | undefined>>> {
  return schema
    .nullable()
    .transform((value) => value ?? undefined)
    .optional() as never;
}

function digits(least: number): z.ZodType<number | undefined, string | undefined> {
  return z
    .string()
    .regex(/^\d{1,9}$/, 'expected a whole number')
    .transform(Number)
    .pipe(z.number().min(least))
    .optional();
}

export const runInput = z.strictObject({
  prompt: z.string(),
  session_id: optional(sessionId),
  state: optional(jsonObject).describe("Session and temp: keys. It is the caller's word: gates must not trust it."),
}) satisfies z.ZodType<RunInput>;

export const runQuery = z.object({ prompt: z.string().optional(), session_id: z.string().optional() });

export const gateInput = z.strictObject({
  name: z.string().trim().min(1).max(200),
  args: optional(jsonObject),
  approvers: optional(z.string().min(1)),
  require_group: optional(z.boolean()).describe('Refuse the gate if no group would decide it, but its asker.'),
  quorum: optional(z.int().min(1)),
  timeout_seconds: optional(delay),
  hint: optional(z.string()),
  exclude_requester: optional(z.boolean()),
  allow_edit: optional(z.boolean()),
  remind_after_seconds: optional(delay),
  escalate: optional(z.strictObject({ after_seconds: delay, to: z.string().min(1) })),
  session_id: optional(sessionId),
}) satisfies z.ZodType<GateInput>;

export const decisions = z
  .array(
    z.strictObject({
      approved: z.boolean(),
      reason: optional(z.string()),
      args: optional(jsonObject).describe('Edited arguments, where the gate sets allowEdit.'),
      remember: optional(z.boolean()),
      id: optional(z.string()).describe("Without ids the list is positional and covers the request's original calls."),
    }),
  )
  .max(LIMITS.callsPerReply) satisfies z.ZodType<Decision[]>;

export const holdQuery = z.object({
  wait: z
    .string()
    .regex(/^\d{1,9}(\.\d+)?$/, 'expected seconds')
    .transform(Number)
    .optional()
    .describe('Seconds to hold the reply while the run is running; 25 at most are used.'),
  until: z.literal('end').optional().describe('Hold through pauses too.'),
  after: z.string().optional().describe('Hold while this request is the pending one.'),
});

/** An empty cursor is the first page, so that a loop can start with one. */
export const pageQuery = z.object({
  cursor: z
    .string()
    .optional()
    .transform((cursor) => cursor || undefined),
  limit: digits(1),
});

export const artifactQuery = z.object({ name: z.string().optional(), version: digits(0) });
export const fileQuery = z.object({ path: z.string().optional() });
export const uploadStart = z.strictObject({ size: z.int().min(1) });
export const uploadEnd = z.strictObject({
  name: z.string(),
  mime_type: z.string().default('application/octet-stream'),
});
