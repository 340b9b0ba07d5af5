import { messageOf } from '../../../core/base/errors.js';
import type { ConsoleInfo, ConsoleMail } from '../info.js';
import { get } from './api.js';
import { ConsoleState } from './state.js';

const POLL_MS = 700;

/** Holds all that the console shows, keeps it up to date, and runs what the user asks for. */
export class ConsoleController {
  state = new ConsoleState(sessionStorage.getItem('user') ?? 'local');
  info: ConsoleInfo;
  mails: readonly ConsoleMail[] = [];
  /** Shows the console anew. Call it after changing `state`. */
  readonly render: () => void;
  private actionProblem?: string;
  private refreshProblem?: string;
  private queue: Promise<void> = Promise.resolve();

  constructor(info: ConsoleInfo, render: () => void) {
    this.info = info;
    this.render = render;
  }

  /** Why the last action failed, or else the last refresh. */
  get problem(): string | undefined {
    return this.actionProblem ?? this.refreshProblem;
  }

  /** Runs `action` as whoever was the user when the button was pressed, and then refreshes. */
  act(action: (state: ConsoleState) => unknown): void {
    const { state } = this;
    void this.enqueue(async () => {
      try {
        await action(state);
        this.actionProblem = undefined;
      } catch (error) {
        this.actionProblem = messageOf(error);
      }
      await this.refresh();
    });
  }

  switchUser(user: string, { newSession = false } = {}): void {
    this.state = new ConsoleState(user, newSession);
    sessionStorage.setItem('user', user);
    window.scrollTo(0, 0);
    this.render();
    this.act(() => undefined);
  }

  async poll(): Promise<void> {
    if (!document.hidden) await this.enqueue(() => this.refresh());
    setTimeout(() => this.poll(), POLL_MS);
  }

  private async refresh(): Promise<void> {
    try {
      [this.info, { mails: this.mails }] = await Promise.all([
        get<ConsoleInfo>('local', '/console/info'),
        get<{ mails: ConsoleMail[] }>('local', '/console/outbox'),
        this.state.refresh(),
      ]);
      this.refreshProblem = undefined;
    } catch (error) {
      this.refreshProblem = messageOf(error);
    }
    this.render();
  }

  /** One thing at a time, so that two refreshes never read the same events. */
  private enqueue(work: () => Promise<void>): Promise<void> {
    this.queue = this.queue.then(work).catch(reportError);
    return this.queue;
  }
}

/** The props of each component that reads or changes the console. */
export interface ConsoleProps {
  readonly controller: ConsoleController;
}
