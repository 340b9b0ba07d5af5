import { describe, InvalidInputError } from '../core/base/errors.js';
import { jsonBytes } from '../core/base/json.js';

/** Well under Lambda's 6 MB reply, which holds the body as a JSON string. */
export const PAGE_BYTES = 2 * 1024 * 1024;

export interface PageQuery {
  readonly cursor?: string;
  readonly limit?: number;
}

export function badCursor(cursor: string): InvalidInputError {
  return new InvalidInputError(
    `cursor is ${describe(cursor)}; expected a next_cursor from this route; start without one`,
  );
}

export function numericCursor(cursor: string | undefined): number {
  if (cursor !== undefined && !/^\d{1,12}$/.test(cursor)) throw badCursor(cursor);
  return Number(cursor ?? 0);
}

/** The first items that fit one reply, and always at least one. */
export function takePage<T>(items: readonly T[]): T[] {
  let bytes = 0;
  const end = items.findIndex((item, index) => {
    bytes += jsonBytes(item);
    return index > 0 && bytes > PAGE_BYTES;
  });
  return items.slice(0, end < 0 ? undefined : end);
}

/** A page of a list that is held whole, where the cursor is a place in it. */
export function pageOf<T>(list: readonly T[], query: PageQuery): { items: T[]; next_cursor: string | null } {
  const start = numericCursor(query.cursor);
  const items = takePage(list.slice(start, query.limit && start + query.limit));
  return { items, next_cursor: start + items.length < list.length ? String(start + items.length) : null };
}
