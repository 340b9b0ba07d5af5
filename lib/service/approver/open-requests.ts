import { LRUCache } from 'lru-cache';
import type { Viewer } from '../../core/approval/access.js';
import { requesterName } from '../../core/approval/views.js';
import type { Json } from '../../core/base/json.js';
import type { AskedCall } from '../../core/journal/events.js';
import { type CallApproval, pendingApprovals } from '../../core/journal/request.js';
import type { PartialRun } from '../../core/journal/run.js';
import { requestIdOfRow, voteSeqOfRow } from '../../workflow/approvals/inbox-rows.js';
import type { ApiServices } from '../../workflow/services.js';
import type { JournalCache } from '../../workflow/store/journal-cache.js';
import type { FoundRequest } from '../find.js';
import { followRow, type InboxRow } from '../inbox.js';

/*
 * Sorting and searching need something of every open request, and a row has only an id. So a process keeps an outline
 * of each request that it has read, for as long as the request's rows stay as they were. An outline only picks the calls
 * for a page. What a page shows, and what a decision is checked against, is read from the journal.
 */

export interface CallOutline {
  /** With the call's terms and votes, and without its content. */
  readonly approval: CallApproval;
  /** In epoch milliseconds. */
  readonly deadline: number;
  /** What a search looks through, in lower case. */
  readonly text: string;
}

export interface RequestOutline {
  readonly id: string;
  readonly run: PartialRun;
  readonly calls: readonly CallOutline[];
  /** The rows that were there before the request was read, each as its inbox and its value. */
  readonly readAfter: ReadonlySet<string>;
}

const SEARCHED_CHARS = 4_000;
/** One long value must leave room for the others. */
const VALUE_CHARS = 500;
const OUTLINE_BYTES = 1_500;
const CACHE_BYTES = 64 * 1024 * 1024;

const caches = new WeakMap<JournalCache, LRUCache<string, RequestOutline>>();

function cacheOf({ journals }: ApiServices): LRUCache<string, RequestOutline> {
  const cache =
    caches.get(journals) ??
    new LRUCache<string, RequestOutline>({
      maxSize: CACHE_BYTES,
      sizeCalculation: ({ calls }) => calls.reduce((bytes, { text }) => bytes + OUTLINE_BYTES + 2 * text.length, 1),
    });
  caches.set(journals, cache);
  return cache;
}

function valuesIn(value: Json | undefined): string[] {
  if (value === undefined || value === null) return [];
  return typeof value === 'object' ? Object.values(value).flatMap(valuesIn) : [String(value).slice(0, VALUE_CHARS)];
}

export function foldCase(text: string): string {
  return text.normalize('NFKC').toLowerCase();
}

function termsOf(call: AskedCall): AskedCall {
  const { id, name, approvers, quorum, excluded, require_sign_in, expires_at, escalate, budgets } = call;
  const again = call.again && { ...call.again, facts: undefined };
  return { id, name, args: {}, approvers, quorum, excluded, require_sign_in, expires_at, escalate, budgets, again };
}

function outlineCalls(services: ApiServices, { run, request }: FoundRequest): CallOutline[] {
  const origin = [requesterName(services.directory, run), run.agent, request.id];
  return pendingApprovals(request).map((approval) => {
    const { name, title, facts, args, hint } = approval.asked;
    const words = [name, title, ...origin, ...valuesIn(args), ...valuesIn(facts), hint, request.event.prompt];
    const asked = termsOf(approval.asked);
    const votes = approval.votes.map((vote) => ({ ...vote, reason: undefined }));
    return {
      approval: { ...approval, asked, original: asked, edits: [], votes, mailed: new Set(approval.mailed) },
      deadline: Date.parse(asked.expires_at),
      text: foldCase(words.join('\n').slice(0, SEARCHED_CHARS)),
    };
  });
}

/** The outline of a row's request, if this process has one that is as new as the row. */
export function keptOutline(services: ApiServices, row: InboxRow): RequestOutline | undefined {
  const outline = cacheOf(services).get(requestIdOfRow(row.key));
  return [...row.values].every((entry) => outline?.readAfter.has(entry.join(' '))) ? outline : undefined;
}

/** Reads a row's request from the journal, and keeps its outline. `undefined` if the request is not open. */
export async function readOutline(
  services: ApiServices,
  viewer: Viewer,
  row: InboxRow,
): Promise<{ outline: RequestOutline; found: FoundRequest } | undefined> {
  const cache = cacheOf(services);
  const id = requestIdOfRow(row.key);
  const earlier = cache.get(id)?.readAfter ?? [];
  const found = await followRow(services, viewer, row);
  if (!found) {
    cache.delete(id);
    return undefined;
  }
  // A row is written before its vote. Until the journal has come that far, the request has to be read each time.
  const reached = [...row.values].filter(([, value]) => voteSeqOfRow(value) <= found.journal.head.seq);
  const outline = {
    id,
    run: { ...found.run, requests: [], approvalByCall: new Map(), claim: undefined },
    calls: outlineCalls(services, found),
    readAfter: new Set([...earlier, ...reached.map((entry) => entry.join(' '))]),
  };
  cache.set(id, outline);
  return { outline, found };
}
