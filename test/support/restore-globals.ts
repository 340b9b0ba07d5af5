import { afterAll, vi } from 'vitest';

const environment = { ...process.env };

// The files of `npm test` share a process, so what one file has replaced is put back before the next file starts.
afterAll(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
  vi.unstubAllGlobals();
  vi.unstubAllEnvs();
  // The product sets variables too, when it loads an agent's secrets.
  for (const name of Object.keys(process.env)) if (!(name in environment)) delete process.env[name];
  Object.assign(process.env, environment);
});
