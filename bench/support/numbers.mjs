export function percentile(values, share) {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1];
}

export const median = (values) => percentile(values, 0.5);

export async function timed(work) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

/** Three significant digits, which is already more than a second run would repeat. */
export const figure = (value) => value.toLocaleString('en-US', { maximumSignificantDigits: 3 });
export const duration = (ms) => (ms < 1_000 ? `${figure(ms)} ms` : `${figure(ms / 1_000)} s`);
export const size = (bytes) => (bytes < 1e6 ? `${figure(bytes / 1e3)} kB` : `${figure(bytes / 1e6)} MB`);
export const times = (ratio) => `${figure(ratio)}×`;
