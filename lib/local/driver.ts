import { setImmediate, setTimeout } from 'node:timers/promises';
import { messageOf } from '../core/base/errors.js';
import { positionOf } from '../core/base/ids.js';
import type { NextStep, Scheduler } from '../workflow/ports.js';
import type { ControlServices, ModelServices, ToolServices } from '../workflow/services.js';
import { failStep } from '../workflow/steps/fail.js';
import { modelStep } from '../workflow/steps/model.js';
import { toolsStep } from '../workflow/steps/tools.js';
import { expireStep, waitStep } from '../workflow/steps/wait.js';
import { RETRY_STORE_MS } from './stores/database.js';
import type { Timetable } from './timetable.js';

export type StepServices = ModelServices & ToolServices & ControlServices;

interface Drive {
  /** Something happened that the step now running may have missed. */
  nudged: boolean;
  /** Only a timer or a restart asked for this drive, so it takes its turn for the model. */
  queuesForModel: boolean;
  done?: Promise<void>;
}

interface Nudge extends Partial<Pick<Drive, 'queuesForModel'>> {
  /** The step that the run most likely needs. Either one passes it on if it needs another. */
  readonly first?: 'model' | 'tools';
}

const NO_DEADLINE = { deadline: Number.POSITIVE_INFINITY };
const RETRY_DELAYS_MS = [50, 250, 1_000];
/** Many runs can come due together, as after a long stop. This many of them go on to their model at a time. */
const MOST_MODEL_WORKERS = 64;
/** Fewer steps than this that wait for their turn are not worth putting off a flush for. */
const SHORTEST_QUEUE = 4;

/** Calls the steps in a loop, one loop for each run that has work. A paused run is a row, and costs no memory. */
export class Driver implements Scheduler {
  private readonly timetable: Timetable;
  private readonly services: () => StepServices;
  private readonly drives = new Map<string, Drive>();
  /** Runs that are due or were interrupted. None of these ever waits for another run's model or tool. */
  private due: string[] = [];
  private isStartingDue = false;
  /** Runs that were due, and now need nothing but their model. */
  private readonly modelQueue: string[] = [];
  private modelWorkers = 0;
  private timer?: { readonly at: number; cancelTimer(): void };
  private stopped = false;
  private lastTurn: Promise<void> = Promise.resolve();
  private waitingForTurn = 0;

  /** `services` is asked before each step, so that a reloaded agent takes effect as a deploy would. */
  constructor(timetable: Timetable, services: () => StepServices) {
    this.timetable = timetable;
    this.services = services;
  }

  get hasSeveralRuns(): boolean {
    return this.drives.size > 1;
  }

  get hasQueue(): boolean {
    return this.waitingForTurn >= SHORTEST_QUEUE;
  }

  /** Takes up what the last process left. */
  recover(): void {
    this.due = this.timetable.interrupted();
    this.takeDue();
  }

  /** Makes sure that the run is looked at after this moment. */
  nudge(runId: string, { queuesForModel = false, first = 'tools' }: Nudge = {}): Promise<void> | undefined {
    const running = this.drives.get(runId);
    if (running) {
      running.nudged = true;
      running.queuesForModel &&= queuesForModel;
    }
    if (running || this.stopped) return undefined;
    const drive: Drive = { nudged: false, queuesForModel };
    this.drives.set(runId, drive);
    drive.done = this.drive({ runId, hops: 0, next: first }, drive);
    return drive.done;
  }

  async start({ runId }: NextStep): Promise<void> {
    void this.nudge(runId);
  }

  /** There are no tokens here: storing a decision nudges its run. */
  async resume(): Promise<void> {}

  /** Nothing stops a local run but the process ending, and the next one takes it up. */
  async status(): Promise<'running'> {
    return 'running';
  }

  /** Starts no further step, and resolves when those under way have ended. */
  async stop(): Promise<void> {
    this.stopped = true;
    this.timer?.cancelTimer();
    await Promise.all([...this.drives.values()].map((drive) => drive.done));
  }

  /**
   * One step starts in each turn of the event loop. Node accepts one connection a turn, so turns that stepped every
   * busy run would keep new callers waiting for seconds.
   */
  private takeTurn(): Promise<void> {
    this.waitingForTurn += 1;
    this.lastTurn = this.lastTurn.then(async () => {
      await setImmediate();
      this.waitingForTurn -= 1;
    });
    return this.lastTurn;
  }

  private async drive(first: NextStep, drive: Drive): Promise<void> {
    const { runId } = first;
    let payload = first;
    const release = this.services().journals.hold(positionOf('run', runId).sessionId);
    try {
      while (payload.next !== 'done') {
        // Lets requests and other runs in, and lets the transaction that caused this drive commit.
        await this.takeTurn();
        if (this.stopped) return;
        // A wait goes by what the step before it read, so a nudge since then still counts.
        if (payload.next !== 'wait') drive.nudged = false;
        const next: NextStep = await this.stepOrFail(payload);
        // Nothing may be awaited between this test and the end of the drive, or a nudge could fall between.
        if (payload.next === 'wait' && next.next === 'tools' && !drive.nudged) return this.park(runId, payload.dueAt);
        if (next.next === 'model' && drive.queuesForModel) return this.queueForModel(runId);
        payload = next;
      }
    } catch (error) {
      if (this.stopped) return;
      const { telemetry, clock } = this.services();
      telemetry.problem('A run could be neither advanced nor failed, and will be tried again', error, {
        run_id: runId,
      });
      clock.at(clock.now() + RETRY_STORE_MS, () => void this.nudge(runId, drive));
    } finally {
      release();
      this.drives.delete(runId);
    }
  }

  private async stepOrFail(payload: NextStep): Promise<NextStep> {
    for (let attempt = 0; ; attempt += 1) {
      try {
        return await this.step(payload);
      } catch (error) {
        if (this.stopped) throw error;
        this.services().telemetry.problem('A step failed', error, { run_id: payload.runId, step: payload.next });
        const delay = RETRY_DELAYS_MS[attempt];
        if (delay === undefined)
          return failStep(this.services(), payload, { code: 'step_failed', message: messageOf(error) });
        await setTimeout(delay);
      }
    }
  }

  private async step(payload: NextStep): Promise<NextStep> {
    const services = this.services();
    switch (payload.next) {
      case 'model':
        return modelStep(services, payload, NO_DEADLINE);
      case 'expire':
        return expireStep(services, payload);
      case 'wait':
        if (!(await waitStep(services, payload))) void this.nudge(payload.runId);
        return { runId: payload.runId, hops: payload.hops, next: 'tools' };
      default:
        // There are no sleeps here: no lease outlives the process that holds the folder.
        return toolsStep(services, payload, NO_DEADLINE);
    }
  }

  private park(runId: string, until: number): void {
    this.timetable.park(runId, until);
    this.armTimer(until);
  }

  private armTimer(at: number | undefined): void {
    if (at === undefined || this.stopped || (this.timer && this.timer.at <= at)) return;
    this.timer?.cancelTimer();
    this.timer = { at, cancelTimer: this.services().clock.at(at, () => this.takeDue()) };
  }

  /** A timer calls this, where an exception would end the process. */
  private takeDue(): void {
    const { clock, telemetry } = this.services();
    this.timer = undefined;
    try {
      this.due = this.due.concat(this.timetable.takeDue(clock.now()));
      this.armTimer(this.timetable.nextDue());
    } catch (error) {
      telemetry.problem('The runs that are due could not be taken up, and will be tried again', error);
      this.armTimer(clock.now() + RETRY_STORE_MS);
    }
    if (!this.isStartingDue) void this.startDue();
  }

  /** Starts one run a turn, so that a caller's step does not queue behind thousands that came due together. */
  private async startDue(): Promise<void> {
    this.isStartingDue = true;
    for (let runId = this.due.pop(); runId && !this.stopped; runId = this.due.pop()) {
      void this.nudge(runId, { queuesForModel: true });
      await this.takeTurn();
    }
    this.isStartingDue = false;
  }

  private queueForModel(runId: string): void {
    this.modelQueue.push(runId);
    if (this.modelWorkers < MOST_MODEL_WORKERS) void this.workOnModelQueue();
  }

  private async workOnModelQueue(): Promise<void> {
    this.modelWorkers += 1;
    // The drive that queued the run has to end first, or it would swallow the nudge.
    await this.takeTurn();
    for (let runId = this.modelQueue.shift(); runId; runId = this.modelQueue.shift()) await this.nudge(runId);
    this.modelWorkers -= 1;
  }
}
