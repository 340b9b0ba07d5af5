import * as z from 'zod';
import { jsonObject } from './fields.js';

/* The log across sessions: its rows, its filters, and the resolving of an unknown outcome. */

const time = z.iso.datetime();

export const logStatus = z.enum([
  'pending',
  'running',
  'ok',
  'error',
  'denied',
  'expired',
  'skipped',
  'unknown',
  'unreported',
]);

export const logRow = z
  .strictObject({
    id: z.string().describe('Rows are in the order of their ids, which is the order of `at`.'),
    at: time.describe('When the call was proposed.'),
    session_id: z.string(),
    run_id: z.string(),
    kind: z.enum(['agent', 'call', 'gate']).describe("The kind of the call's run."),
    claimable: z.boolean().optional().describe('Set for a gate run whose approval had to be claimed.'),
    agent: z.string(),
    requester: z.string(),
    user_id: z.string().describe('The requester as a tool sees them, in `ctx.userId`.'),
    name: z.string(),
    title: z.string().optional().describe('Set where people were asked. It is made from the masked arguments.'),
    args: jsonObject.describe('The arguments that ran, or were last put to people. Sensitive ones are masked.'),
    input: jsonObject.optional().describe('What the model wrote, where a schema or an edit made `args` differ.'),
    args_cut: z.boolean().optional().describe('The arguments were too large for a row. The trail has them whole.'),
    gate: z
      .enum(['free', 'ask', 'deny', 'approve'])
      .optional()
      .describe("What the tool's gate and budgets first made of the call. Absent if they were not asked."),
    status: logStatus,
    reason: z.string().optional().describe('Why the call did not succeed. Absent for a tool with sensitive arguments.'),
    request_id: z.string().optional().describe('The latest request that held the call.'),
    approvers: z.array(z.string()).describe('The groups that were asked.'),
    decision: z
      .enum(['approved', 'denied', 'expired'])
      .optional()
      .describe('How the latest request for the call ended. A call that people approved can still be denied later.'),
    decided_by: z.array(z.string()),
    decided_at: time.optional(),
    edited_by: z.string().optional(),
    budgets: z
      .array(z.strictObject({ name: z.string(), key: z.string(), amount: z.number().optional() }))
      .optional()
      .describe('What the call reserved. `key` is a hash. A tool with sensitive arguments has no `amount` here.'),
    late_status: logStatus.optional().describe('What the tool gave after its call had been closed.'),
    resolution: z
      .strictObject({ by: z.string(), at: time, took_effect: z.boolean(), note: z.string() })
      .optional()
      .describe(
        'What a person found out about an unknown outcome. `status` stays `unknown`. For a tool with sensitive arguments, `note` is empty if it was stored in the trail.',
      ),
    journal_hash: z.string().describe('The hash of the latest event about this call.'),
    journal_seq: z.int(),
  })
  .meta({ id: 'LogRow' });

export const logPage = z.strictObject({
  calls: z.array(logRow),
  next_cursor: z.string().nullable().describe('Set while more rows may follow, even after a short or empty page.'),
});

export const resolution = z.strictObject({
  took_effect: z.boolean(),
  note: z.string().describe('How you found out.'),
});
