import * as z from 'zod';

/* The list of a caller's sessions. */

export const sessionKind = z.enum(['agent', 'call', 'gate']);

export const sessionEntry = z
  .strictObject({
    session_id: z.string(),
    kind: sessionKind.describe('The kind of the latest run. An upload counts as `agent`.'),
    title: z
      .string()
      .describe(
        "The start of the first prompt, a call's title or name, or before any prompt the uploaded file's name.",
      ),
    status: z
      .enum(['running', 'pending_approval', 'complete', 'failed', 'cancelled', 'idle'])
      .describe("The latest run's status, or `idle` if no run has followed the latest upload."),
    run_id: z.string().nullable().describe('The run that `status` is about.'),
    at: z.iso.datetime().describe('When that run started, or the upload was stored. The list is in this order.'),
  })
  .meta({ id: 'SessionEntry' });

export const sessionPage = z.strictObject({
  sessions: z.array(sessionEntry),
  next_cursor: z.string().nullable().describe('Set while more sessions may follow, even after a short or empty page.'),
});
