import * as z from 'zod';

/* The query strings that the routes accept. Unknown parameters are ignored. */

function wholeNumber(least: number): z.ZodType<number | undefined, string | undefined> {
  return z
    .string()
    .regex(/^\d{1,9}$/, 'expected a whole number')
    .transform(Number)
    .pipe(z.number().min(least))
    .optional();
}

export const wait = z.object({
  wait: z
    .string()
    .regex(/^\d{1,9}(\.\d+)?$/, 'expected seconds')
    .transform(Number)
    .optional()
    .describe('Seconds to hold the reply while the run is running; 25 at most are used.'),
});

export const startRun = z.object({ prompt: z.string().optional(), session_id: z.string().optional(), ...wait.shape });

export const getRun = wait.extend({
  until: z.literal('end').optional().describe('Hold through pauses too.'),
  after: z.string().optional().describe('Hold while this request is the pending one.'),
});

/** An empty cursor is the first page, so that a loop can start with one. */
export const page = z.object({
  cursor: z
    .string()
    .optional()
    .transform((cursor) => cursor || undefined),
  limit: wholeNumber(1),
});

export const artifact = z.object({ name: z.string().optional(), version: wholeNumber(0) });

export const file = z.object({ path: z.string().optional() });
