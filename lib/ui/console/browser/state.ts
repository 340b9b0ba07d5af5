import type { JsonObject } from '../../../core/base/json.js';
import type { JournalEvent } from '../../../core/journal/events.js';
import type {
  ArtifactInfo,
  EventPage,
  FileInfo,
  InboxPage,
  RequestView,
  SessionView,
} from '../../../core/wire/types.js';
import type { FormState } from '../../forms/form-state.js';
import { get, isMissing } from './api.js';

const SESSION_KEY = 'session ';

/** The user who has this session open in this tab, if any. */
export function userOf(sessionId: string): string | undefined {
  const keys = Object.keys(sessionStorage).filter((key) => key.startsWith(SESSION_KEY));
  return keys.find((key) => sessionStorage.getItem(key) === sessionId)?.slice(SESSION_KEY.length);
}

function mayChange(request: RequestView | undefined): boolean {
  return !request || request.run_status === 'running' || request.run_status === 'pending_approval';
}

/** What one user sees: their session and their inbox. Switching user or session makes a new state. */
export class ConsoleState {
  readonly user: string;
  readonly sessionId: string;
  readonly events: JournalEvent[] = [];
  /** The requests of this session, by the `seq` of their event. */
  readonly requests = new Map<number, RequestView>();
  /** Other sessions' requests. Decided ones stay until the user switches, to show what came of them. */
  readonly inbox = new Map<string, RequestView>();
  /** The form that each card shows, by the card's id. */
  readonly forms = new Map<string, FormState>();
  /** Why a request's last form was refused, by request id. */
  readonly refusals = new Map<string, string>();
  inboxHasMore = false;
  /** What tools have stored with `ctx.state`. */
  sessionValues: JsonObject = {};
  artifacts: readonly ArtifactInfo[] = [];
  files: readonly FileInfo[] = [];
  runId: string | null = null;
  private exists: boolean;
  /** The last event for which the requests, values and files were read. */
  private detailsSeq = 0;

  constructor(user: string, newSession = false) {
    this.user = user;
    if (newSession) sessionStorage.removeItem(this.key);
    const kept = sessionStorage.getItem(this.key);
    this.exists = kept !== null;
    this.sessionId = kept ?? `console-${crypto.randomUUID().slice(0, 8)}`;
  }

  private get key(): string {
    return SESSION_KEY + this.user;
  }

  get path(): string {
    return `/agent/sessions/${this.sessionId}`;
  }

  get isBusy(): boolean {
    return (
      this.events.findLast(({ type }) => type === 'run_started' || type === 'run_finished')?.type === 'run_started'
    );
  }

  /** A session exists from its first prompt or upload. */
  rememberSession(): void {
    this.exists = true;
    sessionStorage.setItem(this.key, this.sessionId);
  }

  async refresh(): Promise<void> {
    const session = this.readSession().catch((error) => {
      // Deleted, or the server now has another data folder.
      if (!isMissing(error)) throw error;
      this.forget();
    });
    await Promise.all([session, this.readInbox()]);
  }

  private forget(): void {
    Object.assign(this, { exists: false, detailsSeq: 0, sessionValues: {}, artifacts: [], files: [], runId: null });
    this.events.length = 0;
    this.requests.clear();
    sessionStorage.removeItem(this.key);
  }

  private readRequest(id: string): Promise<RequestView> {
    return get(this.user, `/agent/approvals/${id}`);
  }

  private async readSession(): Promise<void> {
    if (!this.exists) return;
    for (let more = true; more; ) {
      const page = await get<EventPage>(this.user, `${this.path}/events?cursor=${this.events.at(-1)?.seq ?? 0}`);
      this.events.push(...page.events);
      more = page.next_cursor !== null;
    }
    const seq = this.events.at(-1)?.seq ?? 0;
    if (seq === this.detailsSeq) return;
    const stale = this.events.filter(
      (each) => each.type === 'approval_requested' && mayChange(this.requests.get(each.seq)),
    );
    const [session, { artifacts }, { files }] = await Promise.all([
      get<SessionView>(this.user, `${this.path}?limit=1`),
      get<{ artifacts: ArtifactInfo[] }>(this.user, `${this.path}/artifacts`),
      get<{ files: FileInfo[] }>(this.user, `${this.path}/files`),
      ...stale.map(async (each) =>
        this.requests.set(each.seq, await this.readRequest(`req_${each.seq}_${this.sessionId}`)),
      ),
    ]);
    Object.assign(this, { sessionValues: session.state, runId: session.run_id, artifacts, files, detailsSeq: seq });
  }

  private async readInbox(): Promise<void> {
    const page = await get<InboxPage>(this.user, '/agent/approvals?limit=20');
    const waiting = page.approvals.filter((entry) => entry.session_id !== this.sessionId);
    const ids = new Set([...this.inbox.keys(), ...waiting.map((entry) => entry.request_id)]);
    this.inboxHasMore = page.next_cursor !== null;
    for (const id of ids) {
      if (!mayChange(this.inbox.get(id))) continue;
      await this.readRequest(id).then(
        (request) => this.inbox.set(id, request),
        (error) => (isMissing(error) ? this.inbox.delete(id) : Promise.reject(error)),
      );
    }
  }
}
