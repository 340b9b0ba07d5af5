import * as z from 'zod';
import type * as wire from '../core/wire/types.js';
import { jsonObject } from './schemas.js';

/* What the routes answer, for the OpenAPI document. `satisfies` ties each to the type that the code builds. */

const time = z.iso.datetime();
const cursor = z.string().nullable();
const usage = z.object({ input_tokens: z.number(), output_tokens: z.number(), cached_input_tokens: z.number() });
const resultStatus = z.enum(['ok', 'error', 'denied', 'expired', 'skipped', 'unknown']);
const failure = z.object({ code: z.string(), message: z.string() });

const facts = z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]));

const call = z
  .object({
    id: z.string(),
    name: z.string(),
    args: jsonObject,
    status: z.enum(['pending', 'approved', 'denied', 'expired', 'cancelled']),
    hint: z.string().optional(),
    facts: facts.optional(),
    previous_facts: facts.optional(),
    asked_again: z.enum(['facts', 'gate']).optional(),
    warning: z.string().optional(),
    approvers: z.string(),
    escalated_to: z.string().optional(),
    quorum: z.int(),
    votes: z.array(
      z.object({
        by: z.string(),
        approved: z.boolean(),
        at: time,
        channel: z.enum(['api', 'link']),
        reason: z.string().optional(),
      }),
    ),
    expires_at: time,
    edited_by: z.string().optional(),
    preview: z.string().optional(),
    preview_format: z.literal('diff').optional(),
    input: jsonObject.optional(),
    original_args: jsonObject.optional(),
    can_decide: z.boolean(),
    can_edit: z.boolean(),
    can_remember: z.boolean(),
    not_reached: z.array(z.string()).optional(),
    asked_again_in: z.string().optional(),
    result: z.enum([...resultStatus.options, 'running']).optional(),
  })
  .meta({ id: 'Call' }) satisfies z.ZodType<wire.CallView>;

const runBase = { run_id: z.string(), session_id: z.string(), agent: z.string(), usage: usage.optional() };

export const run = z
  .discriminatedUnion('status', [
    z.object({ status: z.literal('complete'), ...runBase, output: z.any().optional() }),
    z.object({
      status: z.literal('pending_approval'),
      ...runBase,
      request_id: z.string(),
      expires_at: time,
      tools: z.array(call),
    }),
    z.object({ status: z.literal('running'), ...runBase }),
    z.object({ status: z.literal('failed'), ...runBase, error: failure }),
    z.object({
      status: z.literal('cancelled'),
      ...runBase,
      started_calls: z.array(z.object({ id: z.string(), name: z.string() })).optional(),
    }),
  ])
  .meta({ id: 'Run' }) satisfies z.ZodType<wire.Run>;

const requestBase = { request_id: z.string(), run_id: z.string(), session_id: z.string(), requester: z.string() };

export const request = z.object({
  ...requestBase,
  agent: z.string(),
  prompt: z.string(),
  requested_at: time,
  run_status: z.enum(['running', 'pending_approval', 'complete', 'failed', 'cancelled']),
  tools: z.array(call),
}) satisfies z.ZodType<wire.RequestView>;

export const inbox = z.object({
  approvals: z.array(z.object({ ...requestBase, expires_at: time, tools: z.array(call) })),
  next_cursor: cursor,
}) satisfies z.ZodType<wire.InboxPage>;

export const session = z.object({
  session_id: z.string(),
  agent: z.string(),
  state: jsonObject,
  messages: z.array(
    z.discriminatedUnion('role', [
      z.object({ role: z.literal('user'), content: z.string() }),
      z.object({
        role: z.literal('assistant'),
        agent: z.string(),
        content: z.string(),
        tool_calls: z.array(z.object({ id: z.string(), name: z.string(), arguments: z.string() })).optional(),
      }),
      z.object({
        role: z.literal('tool'),
        tool_call_id: z.string(),
        name: z.string(),
        status: resultStatus,
        content: z.string(),
      }),
    ]),
  ),
  run_id: z.string().nullable(),
  next_cursor: cursor,
}) satisfies z.ZodType<wire.SessionView>;

export const events = z.object({
  events: z.array(
    z.looseObject({
      v: z.int(),
      seq: z.int(),
      type: z.string(),
      at: time,
      nonce: z.string(),
      prev: z.string().nullable(),
      hash: z.string(),
    }),
  ),
  next_cursor: cursor,
});

export const saved = z.object({ name: z.string(), version: z.int() });

export const artifacts = z.object({
  artifacts: z.array(saved.extend({ mime_type: z.string(), size: z.int() }) satisfies z.ZodType<wire.ArtifactInfo>),
  next_cursor: cursor,
});

export const files = z.object({
  files: z.array(z.object({ path: z.string(), size: z.int() }) satisfies z.ZodType<wire.FileInfo>),
  next_cursor: cursor,
});

export const uploadTicket = z.object({
  upload: z.object({ id: z.string(), url: z.string(), headers: z.record(z.string(), z.string()) }).nullable(),
}) satisfies z.ZodType<wire.UploadTarget>;

export const deleted = z.object({ session_id: z.string(), deleted: z.literal(true) });
export const me = z.object({ id: z.string(), person: z.string().nullable(), groups: z.array(z.string()) });
export const error = z.object({ error: z.looseObject(failure.shape) }).meta({ id: 'Error' });
