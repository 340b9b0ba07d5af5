import { PublishCommand, SNSClient } from '@aws-sdk/client-sns';
import type { Announcement } from '../../core/wire/types.js';
import { composeMail, type MailText } from '../../notify/mail.js';
import type { Mailer, SharedChannel } from '../../workflow/ports.js';
import { approverId } from '../layout.js';
import { CLIENT_TIMEOUTS } from './timeouts.js';

export function snsClient(): SNSClient {
  return new SNSClient({ ...CLIENT_TIMEOUTS, maxAttempts: 5 });
}

/** Tries once and briefly, for a caller that holds up other work and can leave the message to someone else. */
export function hastySnsClient(): SNSClient {
  return new SNSClient({ requestHandler: { connectionTimeout: 2_000, socketTimeout: 2_000 }, maxAttempts: 1 });
}

/** Every subscriber of a topic gets the same text, so each person has a topic for their own link. */
export async function publishMail(client: SNSClient, topicPrefix: string, to: string, mail: MailText): Promise<void> {
  const TopicArn = `${topicPrefix}${approverId(to)}`;
  await client.send(new PublishCommand({ TopicArn, Subject: mail.subject, Message: mail.text }));
}

export function topicMailer(client: SNSClient, topicPrefix: string): Mailer {
  return { send: async (notice) => publishMail(client, topicPrefix, notice.to, composeMail(notice)) };
}

/** A message may be 256 KiB with its attributes, and a request's arguments twice that. */
const MESSAGE_BYTES = 250 * 1024;

/** The announcement, or where that is too long its calls' ids and standing alone, marked `abridged`. */
function topicMessageOf(announcement: Announcement): string {
  const whole = JSON.stringify(announcement);
  if (announcement.type === 'run.finished' || Buffer.byteLength(whole) <= MESSAGE_BYTES) return whole;
  const tools = announcement.data.tools.map(({ id, name, status, approvers, quorum, expires_at }) => {
    return { id, name, status, approvers, quorum, expires_at };
  });
  return JSON.stringify({ ...announcement, data: { ...announcement.data, tools, abridged: true } });
}

/** The attributes let subscribers filter by `type` and drop repeats by `id`. */
export function topicChannel(client: SNSClient, topicArn: string): SharedChannel {
  return {
    name: 'events topic',
    async send(id, announcement): Promise<void> {
      await client.send(
        new PublishCommand({
          TopicArn: topicArn,
          Message: topicMessageOf(announcement),
          MessageAttributes: {
            id: { DataType: 'String', StringValue: id },
            type: { DataType: 'String', StringValue: announcement.type },
          },
        }),
      );
    },
  };
}
