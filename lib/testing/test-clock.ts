import type { Clock } from '../core/base/clock.js';

export interface TestClock extends Clock {
  /** Moves time on and fires what has come due. Follow it with `client.wait(run)`. */
  advance(seconds: number): void;
}

/** A clock that stands still until a test advances it. Pass it to `startLocal` as `clock`. */
export function testClock(start: Date | string | number = Date.now()): TestClock {
  let now = new Date(start).getTime();
  const timers = new Set<{ time: number; action(): void }>();

  function fireDue(): void {
    for (const timer of [...timers].filter(({ time }) => time <= now).sort((a, b) => a.time - b.time)) {
      if (timers.delete(timer)) timer.action();
    }
  }

  return {
    now: () => now,
    at(time, action): () => void {
      const timer = { time, action };
      timers.add(timer);
      if (time <= now) queueMicrotask(fireDue);
      return () => void timers.delete(timer);
    },
    advance(seconds): void {
      now += seconds * 1000;
      fireDue();
    },
  };
}
