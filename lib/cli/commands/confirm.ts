import { confirmSubscription, readConfirmationLink } from '../../aws/operator/subscription.js';
import { CountersignError, messageOf } from '../../core/base/errors.js';
import { EXIT, type ExitCode, UsageError } from '../exit.js';
import { print, printJson } from '../output.js';

export async function confirm(link: string, { json }: { readonly json?: boolean }): Promise<ExitCode> {
  const confirmation = readConfirmationLink(link.trim());
  if (!confirmation) {
    throw new UsageError(
      'LINK lacks a TopicArn or a Token; expected the address behind "Confirm subscription" in the mail from AWS; ' +
        'copy it without opening it, and put it in quotes',
    );
  }
  const subscription = await confirmSubscription(confirmation).catch((cause) => {
    const message =
      `Could not confirm the subscription to ${confirmation.topicArn} (${messageOf(cause)}); check your AWS ` +
      'credentials; a link lasts two days, and countersign doctor prints the command that sends a new one';
    throw new CountersignError('not_confirmed', message, { cause });
  });
  const { address, subscription_arn, locked } = subscription;
  if (json) printJson(subscription);
  else if (locked) print(`${address} is subscribed, and the unsubscribe link in their mail does nothing.`);
  else {
    print(
      `${address} is subscribed, but their unsubscribe link still works, as when the confirmation link was opened ` +
        'first. End the subscription with this command; countersign doctor then says how to get a new link:\n' +
        `  aws sns unsubscribe --region ${confirmation.region} --subscription-arn ${subscription_arn}`,
    );
  }
  return locked ? EXIT.ok : EXIT.failed;
}
