import { Access, groupsOf, type Viewer } from '../../core/approval/access.js';
import {
  type ShownCall,
  SOON_HOURS,
  type WaitingFilter,
  type WaitingFlag,
  type WaitingList,
} from '../../core/approval/inbox-views.js';
import { requestView } from '../../core/approval/views.js';
import { sha256 } from '../../core/base/hash.js';
import type { CallApproval } from '../../core/journal/request.js';
import type { RequestView } from '../../core/wire/types.js';
import type { ApiServices } from '../../workflow/services.js';
import { type InboxRow, inboxRows } from '../inbox.js';
import { type CallOutline, foldCase, keptOutline, type RequestOutline, readOutline } from './open-requests.js';
import { forEachOf } from './several.js';

const PAGE_SIZE = 25;
const READS_AT_ONCE = 32;
/** Well within the 29 seconds that the Api function has. What is left unread is read by the next request. */
const READING_MS = 12_000;
/** How often a page is filled up again after some of its calls turned out to be settled. */
const MOST_ROUNDS = 4;

const FLAGS: Record<WaitingFlag, (approval: CallApproval, now: number) => boolean> = {
  soon: ({ asked }, now) => Date.parse(asked.expires_at) - now <= SOON_HOURS * 3_600_000,
  budget: ({ asked }) => asked.budgets?.some(({ excess }) => excess) ?? false,
  again: ({ asked }) => asked.again !== undefined,
  second: ({ votes }) => votes.length > 0,
};

interface WaitingCall extends CallOutline {
  readonly row: InboxRow;
}

/** The calls that one person can decide, across all of their groups. */
export class Waiting {
  private readonly outlines = new Map<InboxRow, RequestOutline | undefined>();
  private readonly now: number;
  private unread = 0;
  private sorted?: WaitingCall[];

  private constructor(
    private readonly services: ApiServices,
    private readonly viewer: Viewer,
  ) {
    this.now = services.clock.now();
  }

  /** Reads the rows, and the requests that this process has no current outline of. */
  static async read(services: ApiServices, viewer: Viewer): Promise<Waiting> {
    const waiting = new Waiting(services, viewer);
    const rows = await inboxRows(services, viewer);
    for (const row of rows) waiting.outlines.set(row, keptOutline(services, row));
    const until = performance.now() + READING_MS;
    waiting.unread = await forEachOf(
      rows.filter((row) => !waiting.outlines.get(row)),
      READS_AT_ONCE,
      async (row) => void (await waiting.readAgain(row)),
      () => performance.now() > until,
    );
    return waiting;
  }

  private async readAgain(row: InboxRow): Promise<RequestView | undefined> {
    const read = await readOutline(this.services, this.viewer, row);
    this.outlines.set(row, read?.outline);
    this.sorted = undefined;
    return read && requestView(read.found.access(), read.found.request);
  }

  /** Soonest deadline first. The sort is stable, so calls with one deadline stay oldest first. */
  private calls(): WaitingCall[] {
    if (this.sorted) return this.sorted;
    const calls = [...this.outlines].flatMap(([row, outline]) => {
      if (!outline) return [];
      const access = new Access(this.services.directory, outline.run, this.viewer, this.now);
      return outline.calls.filter(({ approval }) => access.canDecide(approval)).map((call) => ({ ...call, row }));
    });
    this.sorted = calls.sort((a, b) => a.deadline - b.deadline);
    return this.sorted;
  }

  private matching(calls: WaitingCall[], { search = '', tool, group, flag }: WaitingFilter): WaitingCall[] {
    const words = foldCase(search).split(/\s+/);
    return calls.filter(
      ({ approval, text }) =>
        (tool === undefined || approval.asked.name === tool) &&
        (group === undefined || groupsOf(approval, approval.asked, this.now).includes(group)) &&
        (flag === undefined || FLAGS[flag](approval, this.now)) &&
        words.every((word) => text.includes(word)),
    );
  }

  /** Changes when a call comes, goes, gets a vote or becomes due soon. */
  get version(): string {
    const states = this.calls().map(({ row, approval }) => [
      row.key,
      approval.asked.id,
      approval.votes.length,
      FLAGS.soon(approval, this.now),
    ]);
    return sha256(JSON.stringify([states, this.unread])).slice(0, 32);
  }

  /** One page, whose calls are read from the journal. A page past the end is the last one. */
  async page(filter: WaitingFilter, wanted: number): Promise<WaitingList> {
    const views = new Map<InboxRow, RequestView | undefined>();
    for (let round = 0; ; round += 1) {
      const all = this.calls();
      const matching = this.matching(all, filter);
      const page = Math.max(1, Math.min(wanted, Math.ceil(matching.length / PAGE_SIZE)));
      const chosen = matching.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE);
      const unchecked = [...new Set(chosen.map(({ row }) => row))].filter((row) => !views.has(row));
      if (unchecked.length > 0 && round < MOST_ROUNDS) {
        await Promise.all(unchecked.map(async (row) => views.set(row, await this.readAgain(row))));
        continue;
      }
      const calls = chosen.flatMap(({ row, approval }): ShownCall[] => {
        const request = views.get(row);
        const call = request?.tools.find(({ id, can_decide }) => can_decide && id === approval.asked.id);
        return request && call ? [{ request, call }] : [];
      });
      return {
        calls,
        page,
        pageSize: PAGE_SIZE,
        matching: matching.length,
        total: all.length,
        dueSoon: this.matching(all, { flag: 'soon' }).length,
        unread: this.unread,
        tools: [...new Set(all.map(({ approval }) => approval.asked.name))].sort(),
        version: this.version,
      };
    }
  }
}
