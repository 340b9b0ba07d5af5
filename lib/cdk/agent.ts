import { resolve } from 'node:path';
import { Annotations, CfnOutput, Names, RemovalPolicy, Stack } from 'aws-cdk-lib';
import type { DomainName, HttpApi } from 'aws-cdk-lib/aws-apigatewayv2';
import { type Alarm, type Dashboard, type Metric, type MetricOptions, Stats } from 'aws-cdk-lib/aws-cloudwatch';
import type { ITable } from 'aws-cdk-lib/aws-dynamodb';
import type { Connections, IConnectable } from 'aws-cdk-lib/aws-ec2';
import type { Grant, IGrantable, IPrincipal } from 'aws-cdk-lib/aws-iam';
import type { Function as LambdaFunction } from 'aws-cdk-lib/aws-lambda';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import type { ISecret } from 'aws-cdk-lib/aws-secretsmanager';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import type { StateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import { Construct } from 'constructs';
import { DECISION_METRICS_VARIABLE } from '../aws/layout.js';
import type { TreeReport } from '../core/agent/inspect.js';
import { DefinitionError } from '../core/base/errors.js';
import { sha256 } from '../core/base/hash.js';
import type { DECISION_METRICS } from '../core/journal/telemetry.js';
import { modelFunction, toolsFunction } from './agent-functions.js';
import { inspectAgent } from './bundling/inspect.js';
import { withSharedPeers } from './bundling/packages.js';
import type { AgentSource } from './bundling/source.js';
import { checkProps } from './check-props.js';
import { backendGrantee } from './customers.js';
import { acknowledge, allowLogs, type StackSettings } from './deployment.js';
import { Gateway } from './http-api.js';
import { addAlarms, addDashboard, agentMetric } from './monitoring.js';
import { Notifications } from './notifications.js';
import type { CountersignAgentProps } from './props.js';
import { RelayQueues } from './relay.js';
import { apiFunction, controlFunction, relayFunction, type ServiceParts } from './service-functions.js';
import { generatedSecret, Storage } from './storage.js';
import { addStreams, type Streams } from './streaming.js';
import { workflow } from './workflow.js';

/** Checks the props and the agent. A stack may hold several, so a message starts with the construct's path. */
function examine(scope: Construct, props: CountersignAgentProps): { source: AgentSource; report: TreeReport } {
  try {
    checkProps(props);
    const entry = props.entry === undefined ? undefined : resolve(props.entry);
    const nodeModules = withSharedPeers({ ...props.bundling, entry });
    const source = { ...props.bundling, entry, nodeModules, inspectOnly: !Stack.of(scope).bundlingRequired };
    const report = inspectAgent(source, props, Stack.of(scope).region);
    for (const warning of report.warnings) {
      Annotations.of(scope).addWarningV2(`countersign:${sha256(warning).slice(0, 8)}`, warning);
    }
    return { source, report };
  } catch (error) {
    throw error instanceof DefinitionError ? new DefinitionError(`${scope.node.path}: ${error.message}`) : error;
  }
}

/**
 * An agent whose gated calls wait for people: an HTTP API, a state machine, a journal and a mail topic for each
 * approver. What is granted to it, or connected to it, reaches the tools' function alone.
 */
export class CountersignAgent extends Construct implements IGrantable, IConnectable {
  /** The API's URL, with no trailing slash. */
  readonly url: string;
  /** With `customers`: the API's URL for those who hold a customer's token. */
  readonly customerUrl?: string;
  /** With `streaming`: serves what `url` does under `/agent`, to the same callers, and streams. */
  readonly streamUrl?: string;
  /** With `streaming` and `customers`: the same for `customerUrl`. */
  readonly customerStreamUrl?: string;
  /** Gets every announcement that webhooks get, with the message attributes `type` and `id`. */
  readonly events: ITopic;
  /** Signs the webhooks that have no secret of their own, if there are any. */
  readonly webhookSecret?: ISecret;
  /** Signs mailed links and the inbox's cookies. Its current and previous versions both verify. */
  readonly linkKey: ISecret;
  readonly table: ITable;
  readonly bucket: IBucket;
  readonly deadLetters: IQueue;
  readonly stateMachine: StateMachine;
  readonly httpApi: HttpApi;
  readonly domainName?: DomainName;
  readonly apiFunction: LambdaFunction;
  /** Absent where there is no model. */
  readonly modelFunction?: LambdaFunction;
  readonly toolsFunction: LambdaFunction;
  readonly controlFunction: LambdaFunction;
  readonly relayFunction: LambdaFunction;
  readonly streamFunction?: LambdaFunction;
  readonly customerStreamFunction?: LambdaFunction;
  readonly alarms: readonly Alarm[];
  readonly dashboard?: Dashboard;
  readonly grantPrincipal: IPrincipal;

  private readonly serviceName: string;
  private readonly gateway: Gateway;
  private readonly streams?: Streams;

  constructor(scope: Construct, id: string, props: CountersignAgentProps = {}) {
    super(scope, id);
    const { source, report } = examine(this, props);
    const name = Names.uniqueResourceName(this, { maxLength: 100, separator: '-', allowedSpecialCharacters: '-_' });
    const deployment: StackSettings = { ...props, name, removalPolicy: props.removalPolicy ?? RemovalPolicy.RETAIN };
    this.serviceName = name;
    allowLogs(this, deployment);

    const storage = new Storage(this, deployment);
    this.table = storage.table;
    this.bucket = storage.bucket;
    this.linkKey = generatedSecret(this, 'LinkKey', 'Signs Countersign approval links', deployment);
    acknowledge(
      this.linkKey,
      'SMG4',
      'Rotated by storing a new value, which breaks no link. It never leaves the stack.',
    );
    const notifications = new Notifications(this, deployment);
    this.events = notifications.events;
    this.webhookSecret = notifications.webhookSecret;
    const queues = new RelayQueues(this);
    this.deadLetters = queues.deadLetters;
    this.gateway = new Gateway(this, deployment);
    this.url = this.gateway.url;
    this.customerUrl = this.gateway.customerUrl;
    this.httpApi = this.gateway.api;
    this.domainName = this.gateway.domainName;

    const parts: ServiceParts = {
      scope: this,
      deployment,
      source,
      report,
      storage,
      notifications,
      queues,
      gateway: this.gateway,
      linkKey: this.linkKey,
      settings: {
        name,
        table: storage.table.tableName,
        bucket: storage.bucket.bucketName,
        hasDrafts: props.streaming ? true : undefined,
      },
    };
    const model = report.offers.prompts ? modelFunction(parts) : undefined;
    const tools = toolsFunction(parts);
    const control = controlFunction(parts);
    this.modelFunction = model;
    this.toolsFunction = tools;
    this.controlFunction = control;
    this.stateMachine = workflow(this, deployment, { model, tools, control });
    const routeParts = { ...parts, machine: this.stateMachine, tools };
    this.apiFunction = apiFunction(routeParts);
    this.relayFunction = relayFunction(parts, this.stateMachine, control);
    this.grantPrincipal = tools.grantPrincipal;
    this.streams = addStreams(routeParts, model, this.relayFunction);
    this.streamUrl = this.streams?.staff.url;
    this.streamFunction = this.streams?.staff.lambda;
    this.customerStreamUrl = this.streams?.customers?.url;
    this.customerStreamFunction = this.streams?.customers?.lambda;
    const backends = backendGrantee(this, props);
    if (backends) {
      this.grantInvoke(backends);
      acknowledge(backends, 'IAM5', 'A backend may call any route under /agent. The function checks what it asks.');
    }

    this.alarms = props.alarms ? addAlarms(this, props.alarms === true ? undefined : props.alarms.topic) : [];
    this.dashboard = props.dashboard ? addDashboard(this) : undefined;
    this.addOutputs();
  }

  private addOutputs(): void {
    const output = (id: string, value: string | undefined, description: string): void => {
      if (value !== undefined) new CfnOutput(this, id, { value, description });
    };
    output('ApiUrl', this.url, `The API of ${this.node.path}`);
    output('InboxUrl', `${this.url}/inbox`, 'Where approvers and auditors sign in');
    output('LinkKeyArn', this.linkKey.secretArn, 'The secret that signs links');
    output('CustomerUrl', this.customerUrl, "The API, for customers' tokens");
    output('StreamUrl', this.streamUrl, 'The API, with streaming');
    output('CustomerStreamUrl', this.customerStreamUrl, "The API, with streaming, for customers' tokens");
  }

  /** The tools' function's. Needs `vpc`. */
  get connections(): Connections {
    return this.toolsFunction.connections;
  }

  /** Lets an IAM principal call the API, and its streaming URL. Whether it may decide is a matter of `approvers`. */
  grantInvoke(grantee: IGrantable): Grant {
    const grant = this.gateway.grantInvoke(grantee);
    return this.streams ? grant.combine(this.streams.staff.functionUrl.grantInvokeUrl(grantee)) : grant;
  }

  metricRunsStarted(options?: MetricOptions): Metric {
    return agentMetric(this.serviceName, 'RunsStarted', options);
  }

  metricRunsFailed(options?: MetricOptions): Metric {
    return agentMetric(this.serviceName, 'RunsFailed', options);
  }

  metricApprovalsRequested(options?: MetricOptions): Metric {
    return agentMetric(this.serviceName, 'ApprovalsRequested', options);
  }

  /** Calls that people approved. Calling this makes the stack publish the three metrics of decisions. */
  metricCallsApproved(options?: MetricOptions): Metric {
    return this.decisionMetric('CallsApproved', options);
  }

  /** Calls that people denied. Calling this makes the stack publish the three metrics of decisions. */
  metricCallsDenied(options?: MetricOptions): Metric {
    return this.decisionMetric('CallsDenied', options);
  }

  /** Average seconds from a request to a decision. Calling this makes the stack publish the three metrics of decisions. */
  metricTimeToDecide(options?: MetricOptions): Metric {
    return this.decisionMetric('TimeToDecide', { statistic: Stats.AVERAGE, ...options });
  }

  private decisionMetric(name: (typeof DECISION_METRICS)[number], options?: MetricOptions): Metric {
    for (const lambda of [this.apiFunction, this.streamFunction, this.customerStreamFunction]) {
      lambda?.addEnvironment(DECISION_METRICS_VARIABLE, 'true');
    }
    return agentMetric(this.serviceName, name, options);
  }

  /** Calls that were denied because they would have passed a budget's limit. */
  metricBudgetRefusals(options?: MetricOptions): Metric {
    return agentMetric(this.serviceName, 'BudgetRefusals', options);
  }

  /** Calls that were denied because nobody decided in time. */
  metricApprovalsExpired(options?: MetricOptions): Metric {
    return agentMetric(this.serviceName, 'ApprovalsExpired', options);
  }

  /** Calls that started and gave no result, so that they may or may not have taken effect. */
  metricOutcomeUnknown(options?: MetricOptions): Metric {
    return agentMetric(this.serviceName, 'OutcomeUnknown', options);
  }

  /** Mails, webhooks, Slack messages and events that were given up. */
  metricNotificationsFailed(options?: MetricOptions): Metric {
    return agentMetric(this.serviceName, 'NotificationsFailed', options);
  }

  /** Gate functions, previews and `facts` that threw, hung or answered nonsense. */
  metricHooksFailed(options?: MetricOptions): Metric {
    return agentMetric(this.serviceName, 'HooksFailed', options);
  }

  /** Background work that ran out of retries and waits for a person. */
  metricDeadLetters(options?: MetricOptions): Metric {
    return this.deadLetters.metricApproximateNumberOfMessagesVisible({ label: 'DeadLetters', ...options });
  }
}
