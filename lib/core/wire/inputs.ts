import * as z from 'zod';
import { SESSION_ID } from '../base/ids.js';
import { LIMITS } from '../base/limits.js';
import { jsonObject } from './fields.js';

/* The bodies that the routes accept. Unknown fields are refused: a misspelt `quorum` must not quietly become 1. */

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

/** The OpenAPI generator copies the type of a custom schema as written, so this one has to name `null` itself. */
const optionalJsonObject = optional(jsonObject).meta({ type: ['object', 'null'] });

export const runInput = z.strictObject({
  prompt: z.string(),
  session_id: optional(sessionId),
  state: optionalJsonObject.describe("Session and temp: keys. It is the caller's word: gates must not trust it."),
});

export const gateInput = z.strictObject({
  name: z.string().trim().min(1).max(200),
  args: optionalJsonObject,
  approvers: optional(z.string().min(1)),
  require_group: optional(z.boolean()).describe('Refuses the gate if its asker would decide it, and not a group.'),
  quorum: optional(z.int().min(1)),
  timeout_seconds: optional(delay),
  hint: optional(z.string()),
  exclude_requester: optional(z.boolean()),
  allow_edit: optional(z.boolean()),
  remind_after_seconds: optional(delay),
  escalate: optional(z.strictObject({ after_seconds: delay, to: z.string().min(1) })),
  session_id: optional(sessionId),
});

export const decision = z.strictObject({
  approved: z.boolean(),
  reason: optional(z.string()),
  args: optionalJsonObject.describe('Edited arguments, where the gate sets allowEdit.'),
  remember: optional(z.boolean()),
  id: optional(z.string()).describe("Without ids the list is positional and covers the request's original calls."),
});

export const decisions = z.array(decision).max(LIMITS.callsPerReply);

export const uploadStart = z.strictObject({ size: z.int().min(1) });

export const uploadEnd = z.strictObject({
  name: z.string(),
  mime_type: z.string().default('application/octet-stream'),
});
