import { SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import type { Job } from './relay-jobs.js';
import { CLIENT_TIMEOUTS } from './timeouts.js';

/** Long enough for a throttle to pass. Later attempts are a visibility timeout apart. */
const FIRST_RETRY_SECONDS = 2;

export class RetryQueue {
  constructor(
    private readonly url: string,
    private readonly client = new SQSClient(CLIENT_TIMEOUTS),
  ) {}

  async send(job: Job): Promise<void> {
    const MessageBody = JSON.stringify(job);
    await this.client.send(
      new SendMessageCommand({ QueueUrl: this.url, MessageBody, DelaySeconds: FIRST_RETRY_SECONDS }),
    );
  }
}
