export interface Clock {
  /** Milliseconds since the epoch. */
  now(): number;
  /** Calls `action` once `time` has come. Returns a function that calls it off. */
  at(time: number, action: () => void): () => void;
}

/** How far two functions' clocks are allowed to differ. */
export const CLOCK_SKEW_MS = 5_000;

/** Timers stand still while a laptop sleeps and overflow past 24 days, so a long wait looks at the clock again. */
const LONGEST_TIMER_MS = 60_000;

export const systemClock: Clock = {
  now: () => Date.now(),
  at(time, action): () => void {
    const arm = (): NodeJS.Timeout =>
      setTimeout(
        () => {
          if (Date.now() >= time) action();
          else timer = arm();
        },
        Math.max(0, Math.min(time - Date.now(), LONGEST_TIMER_MS)),
      );
    let timer = arm();
    return () => clearTimeout(timer);
  },
};
