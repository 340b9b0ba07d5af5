import * as z from 'zod';
import { type CallRef, WAITING_FLAGS, type WaitingFilter } from '../../core/approval/inbox-views.js';
import { describe, InvalidInputError } from '../../core/base/errors.js';
import { checkLimit } from '../../core/base/limits.js';
import { logStatus } from '../../core/wire/log.js';
import type { LogQuery } from '../../ui/inbox/auditor/log-filters.js';
import { MOST_AT_ONCE, refOf } from '../../ui/inbox/paths.js';
import type { LogFilter } from '../../workflow/ports.js';
import { validate } from '../body.js';
import type { InboxContext } from './replies.js';

/* What the inbox's addresses and forms may hold. */

const DAY_MS = 86_400_000;

const text = z.string().max(300).optional();
const day = z.iso.date('expected a day such as 2026-10-01').optional();
const ordinal = z
  .string()
  .regex(/^[1-9]\d{0,5}$/, 'expected a whole number from 1')
  .transform(Number)
  .default(1);

const waiting = z.object({ q: text, tool: text, group: text, show: z.enum(WAITING_FLAGS).optional(), page: ordinal });
const log = z.object({
  from: day,
  to: day,
  tool: text,
  status: logStatus.optional(),
  decided_by: text,
  session_id: text,
});
const place = z.object({ cursor: text, after: text, through: text, part: ordinal });

/** A form sends its empty fields too, and those are not set. */
function read<Query>(c: InboxContext, schema: z.ZodType<Query>): Query {
  const set = Object.entries(c.req.query()).flatMap(([name, value]) => (value.trim() ? [[name, value.trim()]] : []));
  return validate(schema, Object.fromEntries(set), 'query');
}

export function waitingQuery(c: InboxContext): { filter: WaitingFilter; page: number } {
  const { q, tool, group, show, page } = read(c, waiting);
  return { filter: { search: q, tool, group, flag: show }, page };
}

export function logQuery(c: InboxContext): LogQuery {
  const query = read(c, log);
  if (query.from && query.to && query.from > query.to) {
    throw new InvalidInputError(
      `The range is from ${query.from} to ${query.to}; expected the earlier day first; swap them`,
    );
  }
  return query;
}

export function placeQuery(c: InboxContext): z.infer<typeof place> {
  return read(c, place);
}

export function logFilterOf({ from, to, tool, status, decided_by, session_id }: LogQuery): LogFilter {
  const range = { since: from ? Date.parse(from) : undefined, until: to ? Date.parse(to) + DAY_MS : undefined };
  return { ...range, tool, status, decided_by, session_id };
}

/** The calls that a form or an address names, once each. */
export function refsIn(fields: URLSearchParams): CallRef[] {
  const keys = [...new Set(fields.getAll('call'))];
  checkLimit('The selection', keys.length, MOST_AT_ONCE, 'calls', 'select fewer');
  return keys.map((key) => {
    const ref = refOf(key);
    if (ref) return ref;
    throw new InvalidInputError(`call is ${describe(key)}; expected a call of the list; reload the page`);
  });
}
