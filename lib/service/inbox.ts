import { type Caller, OWNER } from '../core/agent/people.js';
import { apiViewer, type Viewer } from '../core/approval/access.js';
import { expiresAt, requesterName, visibleCalls } from '../core/approval/views.js';
import { isOpen, pendingApprovals } from '../core/journal/request.js';
import type { InboxEntry, InboxPage } from '../core/wire/types.js';
import { inboxOf, requestIdOfRow, writtenAtOfRow } from '../workflow/approvals/inbox-rows.js';
import type { ApiServices } from '../workflow/services.js';
import { type FoundRequest, locateRequest } from './find.js';
import { badCursor, type PageQuery, takePage } from './pagination.js';

const DEFAULT_PAGE = 25;
const LARGEST_PAGE = 100;
/** Rows that the caller cannot decide are passed over, but only for so many rounds in one request. */
const MOST_ROUNDS = 8;
/** A row is written just before its event. One this old that still has none never will. */
export const ORPHAN_AFTER_MS = 3_600_000;

export interface InboxRow {
  readonly key: string;
  /** The row's value in each of the viewer's inboxes that has it. */
  readonly values: Map<string, string>;
}

/** The rows of all the viewer's inboxes together: all of them, or the first `limit` after `after`. */
export async function inboxRows(
  { records, directory }: ApiServices,
  { caller, person }: Viewer,
  after?: string,
  limit?: number,
): Promise<InboxRow[]> {
  const groups = [...(caller ? [OWNER] : []), ...directory.groupsOf(person)];
  const inboxes = groups.map((group) => inboxOf(group, caller?.id ?? ''));
  const rows = new Map<string, InboxRow>();
  await Promise.all(
    inboxes.map(async (inbox) => {
      for (const { key, value } of await records.list(inbox, { after, limit })) {
        rows.set(key, { key, values: (rows.get(key)?.values ?? new Map()).set(inbox, value) });
      }
    }),
  );
  return [...rows.values()].sort((a, b) => (a.key < b.key ? -1 : 1)).slice(0, limit);
}

/** The request that a row points to, if it is open. A row that is of no more use is removed. */
export async function followRow(
  services: ApiServices,
  viewer: Viewer,
  row: InboxRow,
): Promise<FoundRequest | undefined> {
  const found = await locateRequest(services, viewer, requestIdOfRow(row.key));
  if (found && isOpen(found.request)) return found;
  const writtenAt = Math.max(...[...row.values.values()].map(writtenAtOfRow));
  if (found || services.clock.now() - writtenAt > ORPHAN_AFTER_MS) {
    await Promise.all([...row.values.keys()].map((inbox) => services.records.remove(inbox, row.key)));
  }
  return undefined;
}

async function entryFor(services: ApiServices, viewer: Viewer, row: InboxRow): Promise<InboxEntry | undefined> {
  const found = await followRow(services, viewer, row);
  if (!found) return undefined;
  const { run, request } = found;
  const tools = visibleCalls(found.access(), pendingApprovals(request));
  if (!tools.some((call) => call.can_decide)) return undefined;
  return {
    request_id: request.id,
    run_id: run.id,
    session_id: run.sessionId,
    requester: requesterName(services.directory, run),
    expires_at: expiresAt(request),
    tools,
  };
}

function readCursor(cursor: string | undefined): string | undefined {
  if (cursor === undefined) return undefined;
  const key = Buffer.from(cursor, 'base64url').toString();
  if (/^[\dTZ:.-]{24} req_[\w.-]{1,150}$/.test(key)) return key;
  throw badCursor(cursor);
}

/** The open requests in which the caller may decide something, oldest run first. */
export async function listInbox(services: ApiServices, caller: Caller, query: PageQuery): Promise<InboxPage> {
  const viewer = apiViewer(services.directory, caller);
  const limit = Math.min(query.limit ?? DEFAULT_PAGE, LARGEST_PAGE);
  const found: { key: string; entry: InboxEntry }[] = [];
  let after = readCursor(query.cursor);
  let more = true;
  for (let round = 0; more && found.length < limit && round < MOST_ROUNDS; round += 1) {
    const wanted = limit - found.length;
    const rows = await inboxRows(services, viewer, after, wanted);
    const entries = await Promise.all(
      rows.map(async (row) => ({ key: row.key, entry: await entryFor(services, viewer, row) })),
    );
    found.push(...entries.flatMap(({ key, entry }) => (entry ? [{ key, entry }] : [])));
    after = rows.at(-1)?.key;
    more = rows.length === wanted;
  }
  const page = takePage(found);
  const last = page.length < found.length ? page.at(-1)?.key : more ? after : undefined;
  return {
    approvals: page.map(({ entry }) => entry),
    next_cursor: last ? Buffer.from(last).toString('base64url') : null,
  };
}
