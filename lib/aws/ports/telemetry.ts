import { Logger } from '@aws-lambda-powertools/logger';
import { Metrics, MetricUnit } from '@aws-lambda-powertools/metrics';
import { parseId } from '../../core/base/ids.js';
import type { JsonObject } from '../../core/base/json.js';
import type { JournalEvent } from '../../core/journal/events.js';
import { DECISION_METRICS, logLineOf, metricsOf } from '../../core/journal/telemetry.js';
import type { Telemetry } from '../../workflow/ports.js';
import { DECISION_METRICS_VARIABLE, METRICS_NAMESPACE } from '../layout.js';
import type { LambdaContext } from '../steps.js';

/** JSON log lines, and metrics embedded in them, which need no call to CloudWatch. */
export class PowertoolsTelemetry implements Telemetry {
  private readonly logger: Logger;
  private readonly metrics: Metrics;
  private readonly unpublished: readonly string[];

  constructor(serviceName: string) {
    this.logger = new Logger({ serviceName });
    this.metrics = new Metrics({ namespace: METRICS_NAMESPACE, serviceName });
    this.unpublished = process.env[DECISION_METRICS_VARIABLE] === 'true' ? [] : DECISION_METRICS;
  }

  /** Puts the invocation's ids on every line until the next one begins. */
  begin(context: LambdaContext, runId?: string): void {
    this.logger.resetKeys();
    this.logger.appendKeys({
      function_request_id: context.awsRequestId,
      ...(runId && { session_id: parseId('run', runId)?.sessionId, run_id: runId }),
    });
  }

  recorded(sessionId: string, event: JournalEvent): void {
    const { message, ...fields } = logLineOf(sessionId, event);
    this.logger.info(message, fields);
    const values = metricsOf(event).filter(([name]) => !this.unpublished.includes(name));
    for (const [name, value] of values) {
      this.metrics.addMetric(name, name === 'TimeToDecide' ? MetricUnit.Seconds : MetricUnit.Count, value);
    }
    if (values.length > 0) this.metrics.publishStoredMetrics();
  }

  /** A `metric` among the fields names a metric in which the problem counts. */
  problem(message: string, error: unknown, fields: JsonObject = {}): void {
    this.logger.error(message, { ...fields, error });
    if (typeof fields.metric !== 'string') return;
    this.metrics.addMetric(fields.metric, MetricUnit.Count, 1).publishStoredMetrics();
  }
}
