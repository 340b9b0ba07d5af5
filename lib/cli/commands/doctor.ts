import { type ApproverHealth, examineStack } from '../../aws/doctor.js';
import { CountersignError, messageOf } from '../../core/errors.js';
import { EXIT, type ExitCode } from '../exit.js';
import { shellWord } from '../format.js';
import { print, printJson } from '../output.js';

interface DoctorFlags {
  readonly stack: string;
  readonly region?: string;
  readonly json?: boolean;
}

function problemsOf({ address, topic_arn, status, other_subscribers }: ApproverHealth): string[] {
  const region = topic_arn.split(':')[3];
  const target = `--region ${region} --topic-arn ${topic_arn} --protocol email --notification-endpoint ${shellWord(address)}`;
  const state = status === 'unconfirmed' ? 'has not confirmed their subscription' : 'is not subscribed';
  return [
    ...(status === 'confirmed'
      ? []
      : [`${address} ${state} and gets no mail. To send the confirmation again:\n  aws sns subscribe ${target}`]),
    ...other_subscribers.map(
      (other) =>
        `${other} also gets the links of ${address}, and can decide in their name. Unsubscribe it from ${topic_arn}.`,
    ),
  ];
}

export async function doctor({ stack, region, json }: DoctorFlags): Promise<ExitCode> {
  const health = await examineStack(stack, region).catch((cause) => {
    const message = `Could not read stack "${stack}" (${messageOf(cause)}); check its name, --region and your AWS credentials`;
    throw new CountersignError('stack_unreadable', message, { cause });
  });
  // Every agent has a dead-letter queue, even one without approvers.
  if (health.approvers.length + health.dead_letters.length === 0) {
    throw new CountersignError('no_agent', `Stack "${stack}" holds no CountersignAgent; name the stack that does`);
  }
  const problems = [
    ...health.approvers.flatMap(problemsOf),
    ...health.dead_letters
      .filter(({ messages }) => messages > 0)
      .map(
        ({ queue_url, messages }) => `Work ran out of retries, and about ${messages} messages wait in ${queue_url}.`,
      ),
  ];
  if (json) printJson({ healthy: problems.length === 0, ...health });
  else {
    const confirmed = health.approvers.filter(({ status }) => status === 'confirmed');
    print(
      [`${confirmed.length} of ${health.approvers.length} approvers' subscriptions are confirmed.`, ...problems].join(
        '\n',
      ),
    );
  }
  return problems.length === 0 ? EXIT.ok : EXIT.failed;
}
