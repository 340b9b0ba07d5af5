import { METRICS_NAMESPACE } from '../layout.js';

/*
 * Log lines and embedded metrics, exactly as Powertools for AWS Lambda writes them, since people's queries and alarms
 * go by that form. The library itself would add some 4% to a cold import. test/aws-ports/telemetry.test.ts compares the two.
 */

export type Level = 'INFO' | 'ERROR';

/** The settings of the log's level at which a line of each level is left out. */
const SILENCED_BY: Record<Level, readonly string[]> = {
  INFO: ['WARN', 'ERROR', 'CRITICAL', 'FATAL', 'SILENT'],
  ERROR: ['CRITICAL', 'FATAL', 'SILENT'],
};

/** What Lambda's runtime puts in the global scope. */
interface LambdaGlobals {
  readonly awslambda?: { readonly InvokeStore?: { getXRayTraceId(): string | undefined } };
}

export function isLogged(level: Level): boolean {
  const { AWS_LAMBDA_LOG_LEVEL, POWERTOOLS_LOG_LEVEL, LOG_LEVEL } = process.env;
  return !SILENCED_BY[level].includes(AWS_LAMBDA_LOG_LEVEL || POWERTOOLS_LOG_LEVEL || LOG_LEVEL || '');
}

export function areMetricsOn(): boolean {
  return !/^(?:1|y|yes|t|true|on)$/i.test(process.env.POWERTOOLS_METRICS_DISABLED ?? '');
}

/** In UTC, unless `TZ` names another zone. */
function timestampOf(now: Date): string {
  const { TZ } = process.env;
  if (!TZ || TZ.includes('UTC')) return now.toISOString();
  const offsetMs = -now.getTimezoneOffset() * 60_000;
  const offset = new Date(Math.abs(offsetMs)).toISOString().slice(11, 16);
  return new Date(now.getTime() + offsetMs).toISOString().replace('Z', `${offsetMs < 0 ? '-' : '+'}${offset}`);
}

function traceId(): string | undefined {
  const header = (globalThis as LambdaGlobals).awslambda?.InvokeStore?.getXRayTraceId() ?? process.env._X_AMZN_TRACE_ID;
  return header?.includes('=') ? /(?:^|;)Root=([^;]*)/.exec(header)?.[1] : header;
}

function fieldsOfError(error: Error): object {
  const { name, message, stack, cause, ...others } = error;
  const location = /\(([^()\n]*?:\d+):\d+\)$/m.exec(stack ?? '')?.[1] ?? '';
  return { name, location, message, stack, cause, ...others };
}

/** JSON of anything that may be thrown. What contains itself is left out there. */
function jsonOf(line: object): string {
  const ancestors: { readonly given: unknown; readonly written: object }[] = [];
  return JSON.stringify(line, function (this: unknown, _key, given: unknown) {
    if (typeof given === 'bigint') return String(given);
    if (typeof given !== 'object' || given === null) return given;
    ancestors.length = ancestors.findLastIndex(({ written }) => written === this) + 1;
    if (ancestors.some((ancestor) => ancestor.given === given)) return undefined;
    const written = given instanceof Error ? fieldsOfError(given) : given;
    ancestors.push({ given, written });
    return written;
  });
}

export function logLine(level: Level, message: string, service: string, fields: Record<string, unknown>): string {
  const line = {
    level,
    message,
    timestamp: timestampOf(new Date()),
    service,
    function_request_id: undefined,
    sampling_rate: 0,
    xray_trace_id: traceId(),
    ...fields,
  };
  return jsonOf(Object.fromEntries(Object.entries(line).filter(([, value]) => value !== '' && value !== null)));
}

/** In CloudWatch's embedded metric format. */
export function metricsLine(service: string, values: readonly (readonly [name: string, value: number])[]): string {
  const Metrics = values.map(([Name]) => ({ Name, Unit: Name === 'TimeToDecide' ? 'Seconds' : 'Count' }));
  const CloudWatchMetrics = [{ Namespace: METRICS_NAMESPACE, Dimensions: [['service']], Metrics }];
  return JSON.stringify({ _aws: { Timestamp: Date.now(), CloudWatchMetrics }, service, ...Object.fromEntries(values) });
}
