import { setImmediate as settle } from 'node:timers/promises';
import type { Clock } from '../../lib/core/base/clock.js';

/*
 * A seeded scheduler on simulated time. Each turn resumes one task and lets it run until it next calls a port, so
 * `current` always says whose code is running, and a seed always gives the same schedule.
 */

export const START = Date.UTC(2030, 0, 1);
const MOST_TURNS = 20_000;

export const FAULTS = ['crash before', 'crash after', 'fails', 'succeeds but reports failure', 'stalls'] as const;
export type Fault = (typeof FAULTS)[number];

/** A failure that the simulation caused. Any other error is the product's own. */
export class Injected extends Error {}

export interface Process {
  readonly name: string;
  readonly skew: number;
  readonly tasks: Set<Task>;
  dead: boolean;
}

export interface Task {
  readonly name: string;
  readonly process: Process;
  readonly began: number;
  /** The task that invoked this one and waits for its answer. */
  readonly caller?: Task;
  onKilled(): void;
}

interface Turn {
  readonly task?: Task;
  run(): void;
}

export class Kernel {
  now = START;
  turns = 0;
  current: Task | undefined;
  readonly trace: string[] = [];
  readonly seen = new Set<string>();
  /** Says which fault, if any, strikes a port call. */
  faultFor: (port: string) => Fault | undefined = () => undefined;
  private state: number;
  private readonly ready: Turn[] = [];
  private readonly timers: { time: number; fire(): void }[] = [];
  private watcher: { turn: number; wake(): void } | undefined;

  constructor(seed: number) {
    this.state = seed;
  }

  /** A Weyl sequence through MurmurHash3's finalizer. */
  random(): number {
    this.state = (this.state + 0x9e3779b9) | 0;
    let bits = Math.imul(this.state ^ (this.state >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  }

  chance(probability: number): boolean {
    return this.random() < probability;
  }

  below(limit: number): number {
    return Math.floor(this.random() * limit);
  }

  pick<T>(items: readonly T[]): T {
    return items[this.below(items.length)]!;
  }

  log(text: string): void {
    this.trace.push(`${(this.now - START) / 1000}s\t${this.current?.name ?? '-'}\t${text}`);
  }

  /** Logs a situation and counts it as reached. */
  note(situation: string, detail = ''): void {
    this.seen.add(situation);
    this.log(`* ${situation} ${detail}`);
  }

  /** Fires on time, ahead of every task. Returns a function that calls it off. */
  alarm(ms: number, fire: () => void): () => void {
    const timer = { time: this.now + Math.max(0, ms), fire };
    this.timers.splice(this.timers.findLastIndex(({ time }) => time <= timer.time) + 1, 0, timer);
    return () => {
      if (this.timers.includes(timer)) this.timers.splice(this.timers.indexOf(timer), 1);
    };
  }

  /** Gives the running task a turn, no sooner than in `ms`. */
  later(ms: number, run: () => void, task: Task | null = this.current ?? null): () => void {
    let calledOff = false;
    const turn = { task: task ?? undefined, run: () => calledOff || task?.process.dead || run() };
    const cancelTimer = ms > 0 ? this.alarm(ms, () => this.ready.push(turn)) : void this.ready.push(turn);
    return () => {
      calledOff = true;
      cancelTimer?.();
    };
  }

  /** A turn that belongs to no process, and so outlives them all. */
  outside(ms: number, run: () => void): () => void {
    return this.later(ms, run, null);
  }

  sleep(ms: number): Promise<void> {
    return new Promise((resolve) => this.later(ms, resolve));
  }

  /** Resolves after that many turns, or once nothing is ready to run. */
  afterTurns(turns: number): Promise<void> {
    return new Promise((wake) => {
      this.watcher = { turn: this.turns + turns, wake };
    });
  }

  /** The clock of whichever process is running. */
  readonly clock: Clock = {
    now: () => this.now + (this.current?.process.skew ?? 0),
    at: (time, action) => this.later(time - this.clock.now(), action),
  };

  kill(process: Process, why: string): void {
    if (process.dead) return;
    process.dead = true;
    this.log(`${process.name} dies: ${why}`);
    for (const task of process.tasks) task.onKilled();
  }

  /** One call to a port: other tasks may run before it takes effect, and again before its answer arrives. */
  call<T>(port: string, effect: () => T): Promise<T> {
    const task = this.current!;
    const sentAt = this.now;
    return new Promise((resolve, reject) => {
      const perform = (fault?: Fault) => {
        // A request that was already on the wire can land shortly after its sender has died.
        if (task.process.dead && (port === 'tool effect' || this.now > sentAt + 30_000 || this.chance(0.7))) return;
        if (fault) this.note(`${port}: ${fault}`);
        if (fault === 'crash before') return this.kill(task.process, 'crash');
        if (fault === 'fails') return reject(new Injected(`${port} failed`));
        if (fault === 'stalls') return void this.later(this.below(30_000), perform);
        const value = effect();
        if (fault === 'crash after') this.kill(task.process, 'crash');
        if (task.process.dead) return;
        if (fault === 'succeeds but reports failure') reject(new Injected(`${port} lost its answer`));
        else if (this.chance(0.1)) this.later(0, () => resolve(value));
        else resolve(value);
      };
      this.ready.push({ task, run: () => perform(task.process.dead ? undefined : this.faultFor(port)) });
    });
  }

  /** Time passes with every task frozen where it is. */
  jump(ms: number): void {
    const end = this.now + ms;
    while (this.timers[0] && this.timers[0].time <= end) {
      const timer = this.timers.shift()!;
      this.now = timer.time;
      timer.fire();
    }
    this.now = end;
  }

  /** Runs until nothing is left to happen. False if that never comes. */
  async drain(): Promise<boolean> {
    for (; this.turns < MOST_TURNS; this.turns += 1) {
      await settle();
      this.current = undefined;
      const { watcher, ready, timers } = this;
      if (timers[0] && timers[0].time <= this.now + 1) {
        this.jump(timers[0].time - this.now);
      } else if (watcher && (watcher.turn <= this.turns || ready.length === 0)) {
        this.watcher = undefined;
        watcher.wake();
      } else if (ready.length > 0) {
        const [turn] = ready.splice(this.below(ready.length), 1);
        this.now += 1;
        this.current = turn!.task;
        turn!.run();
      } else if (timers[0]) {
        this.jump(timers[0].time - this.now);
      } else {
        return true;
      }
    }
    return false;
  }
}
