import { Logger } from '@aws-lambda-powertools/logger';
import { Metrics } from '@aws-lambda-powertools/metrics';
import { expect, onTestFinished, test, vi } from 'vitest';
import { CloudWatchTelemetry } from '../../lib/aws/ports/telemetry.js';
import { logLineOf } from '../../lib/core/journal/telemetry.js';

test('a problem that names a metric counts in it, and no other does', () => {
  const stdout = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
  vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  onTestFinished(() => void vi.restoreAllMocks());
  const telemetry = new CloudWatchTelemetry('shop');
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
  new CloudWatchTelemetry('shop').recorded('s', event);
  const published = stdout.mock.calls.map(([line]) => JSON.parse(String(line))).filter(({ _aws }) => _aws);
  expect(published).toMatchObject(expected);
  for (const { _aws } of published) {
    expect(_aws.CloudWatchMetrics[0].Metrics).toContainEqual({ Name: 'TimeToDecide', Unit: 'Seconds' });
  }
});

test.each([
  {},
  { _X_AMZN_TRACE_ID: 'Root=1-5759e988-bd86;Parent=557a;Sampled=1', TZ: ':UTC' },
  { TZ: 'Asia/Kolkata' },
  { TZ: 'America/New_York' },
  { LOG_LEVEL: 'WARN' },
  { LOG_LEVEL: 'SILENT', POWERTOOLS_LOG_LEVEL: 'INFO' },
  { AWS_LAMBDA_LOG_LEVEL: 'FATAL', POWERTOOLS_LOG_LEVEL: 'INFO' },
  { POWERTOOLS_METRICS_DISABLED: 'true' },
])('with the variables %j, the output is that of Powertools, which release 0.1.0 used', (variables) => {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  vi.useFakeTimers({ toFake: ['Date'], now: Date.parse('2030-01-01T00:00:00.120Z') });
  const written: string[] = [];
  for (const name of ['stdout', 'stderr'] as const) {
    vi.spyOn(process[name], 'write').mockImplementation((line) => written.push(`${name} ${line}`) > 0);
  }
  onTestFinished(() => void vi.restoreAllMocks().unstubAllEnvs().useRealTimers());
  const event: any = { type: 'run_started', seq: 1, at: 'then', by: { id: 'ann' }, agent: '', hash: 'abc' };
  const loop: any = { amount: 10n, list: [{ twice: event.by }, { twice: event.by }] };
  loop.self = loop;
  const failure = Object.assign(new TypeError('down', { cause: new Error('why') }), { code: 'E', loop });
  const thrown = [failure, 'text', { odd: null }, undefined];

  const ours = new CloudWatchTelemetry('shop');
  ours.begin({ awsRequestId: 'earlier' } as any, 'run_9_other');
  ours.begin({ awsRequestId: 'r1' } as any, 'run_1_s');
  ours.recorded('s', event);
  for (const error of thrown) ours.problem('It failed', error, { tool: 'pay', reason: null });
  const lines = written.splice(0);

  const logger = new Logger({ serviceName: 'shop' });
  logger.appendKeys({ function_request_id: 'r1', session_id: 's', run_id: 'run_1_s' });
  const { message, ...fields } = logLineOf('s', event);
  logger.info(message, fields);
  const metrics = new Metrics({ namespace: 'Countersign', serviceName: 'shop' });
  metrics.addMetric('RunsStarted', 'Count', 1).publishStoredMetrics();
  for (const error of thrown) logger.error('It failed', { tool: 'pay', reason: null, error });
  expect(lines).toEqual(written);
  expect(lines).not.toEqual([]);
});
