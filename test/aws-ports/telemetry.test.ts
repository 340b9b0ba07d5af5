import { expect, onTestFinished, test, vi } from 'vitest';
import { PowertoolsTelemetry } from '../../lib/aws/ports/telemetry.js';

test('a problem that names a metric counts in it, and no other does', () => {
  const stdout = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
  vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  onTestFinished(() => void vi.restoreAllMocks());
  const telemetry = new PowertoolsTelemetry('shop');
  telemetry.problem('The gate of a tool failed', new Error('down'), { metric: 'HooksFailed' });
  telemetry.problem('Something else failed', new Error('down'));
  expect(stdout.mock.calls.map(([line]) => JSON.parse(String(line)))).toMatchObject([
    { service: 'shop', HooksFailed: 1, _aws: { CloudWatchMetrics: [{ Namespace: 'Countersign' }] } },
  ]);
});
