import { DefinitionError } from '../core/base/errors.js';
import type { LogPage, LogRow, Resolution } from '../core/wire/types.js';
import type { Transport } from './transport.js';
import type { CallOptions } from './types.js';

export interface LogQuery extends CallOptions {
  /** From this time on. A date with no time means its start, in UTC. */
  readonly since?: Date | string;
  /** Before this time. */
  readonly until?: Date | string;
  readonly tool?: string;
  readonly status?: LogRow['status'];
  readonly decidedBy?: string;
  readonly sessionId?: string;
  /** Only the unknown outcomes that nobody has resolved. */
  readonly unresolved?: boolean;
}

export interface LogMethods {
  /** For auditors: the log's rows, oldest first. Pages are fetched as they are needed. */
  log(query?: LogQuery): AsyncGenerator<LogRow>;
  /** One page of the same. A page can be short or empty while `next_cursor` is set. */
  logPage(query?: LogQuery & { cursor?: string; limit?: number }): Promise<LogPage>;
  /** Records whether a call with an unknown outcome took effect, and answers its row. */
  resolve(row: string | { readonly id: string }, resolution: Resolution, options?: CallOptions): Promise<LogRow>;
}

const ROWS_PER_PAGE = 1_000;

function timeText(time: Date | string | undefined): string | undefined {
  return time instanceof Date ? time.toISOString() : time;
}

export function logMethods(api: Transport): LogMethods {
  const logPage: LogMethods['logPage'] = async (options = {}) => {
    const { since, until, tool, status, decidedBy, sessionId, unresolved, cursor, limit, signal, ...others } = options;
    // A misspelt filter would silently widen an export.
    const [unknown] = Object.keys(others);
    if (unknown !== undefined) {
      const known = 'since, until, tool, status, decidedBy, sessionId, unresolved';
      throw new DefinitionError(`The log has no filter "${unknown}"; expected one of ${known}; correct the name`);
    }
    const filter = {
      tool,
      status,
      decided_by: decidedBy,
      session_id: sessionId,
      unresolved: unresolved ? 'true' : undefined,
    };
    const query = { since: timeText(since), until: timeText(until), ...filter, cursor, limit };
    return api.json('GET', '/agent/log', { query, signal });
  };
  return {
    logPage,
    async *log(query): AsyncGenerator<LogRow> {
      let cursor: string | undefined;
      do {
        const page = await logPage({ ...query, cursor, limit: ROWS_PER_PAGE });
        yield* page.calls;
        cursor = page.next_cursor ?? undefined;
      } while (cursor);
    },
    resolve: (row, json, { signal } = {}) => {
      const id = encodeURIComponent(typeof row === 'string' ? row : row.id);
      return api.json('POST', `/agent/log/${id}/resolve`, { json, signal });
    },
  };
}
