import { setTimeout as sleep } from 'node:timers/promises';
import { duration, median, size, timed, times } from '../support/numbers.mjs';
import { repeat, startServer } from '../support/server.mjs';

const PAUSED = 10_000;
const DECISIONS = 200;
const IDLE_MS = 10_000;

/** V8 collects the garbage of a start once, at a time of its choosing, so one window is not like the others. */
const IDLE_WINDOWS = 5;

export async function measure() {
  const first = await startServer();
  const runs = await repeat(PAUSED, 8, () => first.pause());
  const fillingBytes = first.peakBytes();
  await first.kill();

  const crowded = await startServer(first.folder);
  const idle = await repeat(IDLE_WINDOWS, 1, async () => {
    const before = crowded.cpuMs();
    await sleep(IDLE_MS);
    return crowded.cpuMs() - before;
  });
  const restartedBytes = crowded.peakBytes();

  const empty = await startServer();
  for (const server of [crowded, empty]) await repeat(DECISIONS, 1, () => server.cycle());
  const pairs = await repeat(DECISIONS, 1, async (index) => {
    const only = await empty.pause();
    // Both servers pause a run, so that neither meets its decision from a longer sleep than the other.
    await crowded.pause();
    const old = runs[index * (PAUSED / DECISIONS)];
    return [await timed(() => empty.approve(only)), await timed(() => crowded.approve(old))];
  });
  await Promise.all([crowded.kill(), empty.kill()]);
  return {
    fillingBytes,
    restartedBytes,
    readyMs: crowded.readyMs,
    emptyReadyMs: empty.readyMs,
    idleCpuMs: median(idle),
    busiestCpuMs: Math.max(...idle),
    aloneMs: median(pairs.map(([alone]) => alone)),
    crowdedMs: median(pairs.map(([, among]) => among)),
  };
}

export const table = (result) => [
  ['', 'Measured'],
  ['Peak memory while the runs are started', size(result.fillingBytes)],
  ['Peak memory after the restart', size(result.restartedBytes)],
  ['From the restart to the first answer', duration(result.readyMs)],
  ['The same with an empty store', duration(result.emptyReadyMs)],
  [`CPU time in ${duration(IDLE_MS)} of idling, median of ${IDLE_WINDOWS}`, duration(result.idleCpuMs)],
  ['The most of those', duration(result.busiestCpuMs)],
  [`Deciding a run from before the restart, median of ${DECISIONS}`, duration(result.crowdedMs)],
  ['Deciding the only paused run of another server', duration(result.aloneMs)],
];

export const targets = ({ fillingBytes, restartedBytes, readyMs, idleCpuMs, crowdedMs, aloneMs }) => [
  { what: '10,000 paused, memory', value: Math.max(fillingBytes, restartedBytes), most: 250e6, unit: size },
  { what: '10,000 paused, ready after a restart', value: readyMs, most: 2_000, unit: duration },
  { what: `10,000 paused, CPU time in ${duration(IDLE_MS)}`, value: idleCpuMs, most: 10, unit: duration },
  { what: '10,000 paused, time to decide against none', value: crowdedMs / aloneMs, most: 1.2, unit: times },
];
