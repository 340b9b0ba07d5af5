import type { SessionEntry, SessionPage } from '../../../core/wire/types.js';
import { get } from './api.js';

const PAGE = 20;

/** One user's sessions, as far down the list as they have asked to see. */
export class SessionList {
  /** Missing until the first reading. */
  entries?: readonly SessionEntry[];
  hasMore = false;
  private wanted = PAGE;

  constructor(
    readonly user: string,
    /** Empty for all kinds. */
    public kind: SessionEntry['kind'] | '',
  ) {}

  showKind(kind: SessionList['kind']): void {
    this.kind = kind;
    this.wanted = PAGE;
  }

  showMore(): void {
    this.wanted += PAGE;
  }

  async refresh(): Promise<void> {
    const { kind, wanted } = this;
    const entries: SessionEntry[] = [];
    let cursor: string | null = '';
    while (cursor !== null && entries.length < wanted) {
      const query: URLSearchParams = new URLSearchParams({
        cursor,
        limit: String(wanted - entries.length),
        ...(kind && { kind }),
      });
      const page: SessionPage = await get(this.user, `/agent/sessions?${query}`);
      entries.push(...page.sessions);
      cursor = page.next_cursor;
    }
    this.entries = entries;
    this.hasMore = cursor !== null;
  }
}
