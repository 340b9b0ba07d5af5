import { parseId } from '../../core/base/ids.js';
import type { JsonObject } from '../../core/base/json.js';
import type { JournalEvent } from '../../core/journal/events.js';
import { DECISION_METRICS, logLineOf, metricsOf } from '../../core/journal/telemetry.js';
import type { Telemetry } from '../../workflow/ports.js';
import { DECISION_METRICS_VARIABLE } from '../layout.js';
import type { LambdaContext } from '../steps.js';
import { areMetricsOn, isLogged, type Level, logLine, metricsLine } from './log-format.js';

/** JSON log lines, and metrics embedded in them, which need no call to CloudWatch. */
export class CloudWatchTelemetry implements Telemetry {
  private readonly unpublished: readonly string[];
  private ids: Record<string, string | undefined> = {};

  constructor(private readonly service: string) {
    this.unpublished = process.env[DECISION_METRICS_VARIABLE] === 'true' ? [] : DECISION_METRICS;
  }

  /** Puts the invocation's ids on every line until the next one begins. */
  begin(context: LambdaContext, runId?: string): void {
    this.ids = {
      function_request_id: context.awsRequestId,
      ...(runId && { session_id: parseId('run', runId)?.sessionId, run_id: runId }),
    };
  }

  recorded(sessionId: string, event: JournalEvent): void {
    const { message, ...fields } = logLineOf(sessionId, event);
    this.log('INFO', message, fields);
    this.publish(metricsOf(event).filter(([name]) => !this.unpublished.includes(name)));
  }

  /** A `metric` among the fields names a metric in which the problem counts. */
  problem(message: string, error: unknown, fields: JsonObject = {}): void {
    this.log('ERROR', message, { ...fields, error });
    if (typeof fields.metric === 'string') this.publish([[fields.metric, 1]]);
  }

  /** Not through `console`, to whose lines Lambda adds a prefix or a wrapper. */
  private log(level: Level, message: string, fields: Record<string, unknown>): void {
    if (!isLogged(level)) return;
    const output = level === 'ERROR' ? process.stderr : process.stdout;
    output.write(`${logLine(level, message, this.service, { ...this.ids, ...fields })}\n`);
  }

  private publish(values: readonly (readonly [name: string, value: number])[]): void {
    if (values.length > 0 && areMetricsOn()) process.stdout.write(`${metricsLine(this.service, values)}\n`);
  }
}
