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

test.each([
  [undefined, []],
  ['true', [{ CallsApproved: 1, TimeToDecide: 90 }]],
])('with the variable for decision metrics %s, a decision publishes %j', (value, expected) => {
  const stdout = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
  vi.stubEnv('COUNTERSIGN_DECISION_METRICS', value);
  onTestFinished(() => void vi.restoreAllMocks().unstubAllEnvs());
  const times = { requested_at: '2030-01-01T00:00:00Z', at: '2030-01-01T00:01:30Z' };
  const event: any = {
    type: 'approval_decided',
    seq: 4,
    run: 1,
    request: 3,
    votes: [{ outcome: 'approved' }],
    ...times,
  };
  new PowertoolsTelemetry('shop').recorded('s', event);
  const published = stdout.mock.calls.map(([line]) => JSON.parse(String(line))).filter(({ _aws }) => _aws);
  expect(published).toMatchObject(expected);
  for (const { _aws } of published) {
    expect(_aws.CloudWatchMetrics[0].Metrics).toContainEqual({ Name: 'TimeToDecide', Unit: 'Seconds' });
  }
});
