import { SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { CLIENT_TIMEOUTS } from '../ports/timeouts.js';
import type { RelayJob } from './jobs.js';

/** Long enough for a throttle to pass. Later attempts are a visibility timeout apart. */
const FIRST_RETRY_SECONDS = 2;

export class RetryQueue {
  constructor(
    private readonly url: string,
    private readonly client = new SQSClient(CLIENT_TIMEOUTS),
  ) {}

  async send(job: RelayJob): Promise<void> {
    const MessageBody = JSON.stringify(job);
    await this.client.send(
      new SendMessageCommand({ QueueUrl: this.url, MessageBody, DelaySeconds: FIRST_RETRY_SECONDS }),
    );
  }
}
