import { Duration } from 'aws-cdk-lib';
import type { Table } from 'aws-cdk-lib/aws-dynamodb';
import { Rule } from 'aws-cdk-lib/aws-events';
import { SqsQueue } from 'aws-cdk-lib/aws-events-targets';
import { Grant } from 'aws-cdk-lib/aws-iam';
import { FilterCriteria, type Function as LambdaFunction, StartingPosition } from 'aws-cdk-lib/aws-lambda';
import { SqsDlq, SqsEventSource } from 'aws-cdk-lib/aws-lambda-event-sources';
import { Queue, QueueEncryption } from 'aws-cdk-lib/aws-sqs';
import type { IStateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import type { Construct } from 'constructs';
import { type RelayDuties, streamFilters } from '../aws/relay/stream-filter.js';

export const RELAY_TIMEOUT = Duration.minutes(1);

/** What drives the relay, and what catches the work it could not do. Messages hold only ids. */
export class RelayQueues {
  readonly retries: Queue;
  readonly deadLetters: Queue;

  constructor(private readonly scope: Construct) {
    const common = { encryption: QueueEncryption.SQS_MANAGED, enforceSSL: true, retentionPeriod: Duration.days(14) };
    this.deadLetters = new Queue(scope, 'DeadLetters', common);
    // An hour of attempts, which outlasts the longest lease that an aborted run can be waiting for.
    this.retries = new Queue(scope, 'RetryQueue', {
      ...common,
      visibilityTimeout: RELAY_TIMEOUT.plus(RELAY_TIMEOUT),
      deadLetterQueue: { queue: this.deadLetters, maxReceiveCount: 30 },
    });
  }

  feed(relay: LambdaFunction, table: Table, machine: IStateMachine, duties: RelayDuties): void {
    const actions = ['dynamodb:DescribeStream', 'dynamodb:GetRecords', 'dynamodb:GetShardIterator'];
    Grant.addToPrincipal({ grantee: relay, actions, resourceArns: [table.tableStreamArn ?? ''] });
    Grant.addToPrincipal({ grantee: relay, actions: ['dynamodb:ListStreams'], resourceArns: ['*'] });
    relay.addEventSourceMapping('Journal', {
      eventSourceArn: table.tableStreamArn,
      startingPosition: StartingPosition.TRIM_HORIZON,
      filters: streamFilters(duties).map((pattern) => FilterCriteria.filter(pattern)),
      batchSize: 50,
      parallelizationFactor: 4,
      reportBatchItemFailures: true,
      retryAttempts: 3,
      onFailure: new SqsDlq(this.retries),
    });
    relay.addEventSource(new SqsEventSource(this.retries, { reportBatchItemFailures: true }));

    new Rule(this.scope, 'ExecutionEnded', {
      description: 'Ends the runs whose execution was stopped or failed',
      eventPattern: {
        source: ['aws.states'],
        detailType: ['Step Functions Execution Status Change'],
        detail: { stateMachineArn: [machine.stateMachineArn], status: ['ABORTED', 'FAILED', 'TIMED_OUT'] },
      },
      targets: [new SqsQueue(this.retries)],
    });
  }
}
