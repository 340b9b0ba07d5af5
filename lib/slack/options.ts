import * as z from 'zod/mini';
import type { ApproverDirectory } from '../core/agent/people.js';
import { DefinitionError, describe } from '../core/base/errors.js';
import { isSafeForSecrets, parseHttpUrl } from '../core/base/http.js';
import { isObject } from '../core/base/json.js';
import { checkOptions, confidential, expected, textMatching } from '../core/base/options.js';

/** `Secret` is the text itself in local mode, and a secret of Secrets Manager in a stack. */
export interface SlackAppOptions<Secret = string> {
  /** The app's Bot User OAuth Token, which starts with `xoxb-`. */
  readonly botToken: Secret;
  /** Proves that a click came from Slack. */
  readonly signingSecret: Secret;
  /** A channel's id, such as `C0123456789`, for each approver group that decides in Slack. */
  readonly channels: Readonly<Record<string, string>>;
  /** Default `https://slack.com/api`. */
  readonly apiUrl?: string;
}

/** The bot token goes with every request, so it may travel unencrypted only within this machine. */
function isSafeApiUrl(text: string): boolean {
  const url = parseHttpUrl(text);
  return url?.search === '' && isSafeForSecrets(url);
}

const CHANNELS = z.custom<SlackAppOptions['channels']>(
  (channels) => isObject(channels) && Object.keys(channels).length > 0,
  expected('a channel for at least one group', "write { finance: 'C0123456789' }"),
);

const CHANNEL = textMatching(/^[^\s#]+$/, expected("a channel's id", "copy it from the end of the channel's details"));

const API_URL = confidential(
  isSafeApiUrl,
  expected('an https:// URL with no query, or http:// on 127.0.0.1', 'leave it out for Slack itself'),
);

/** Throws for the first mistake. `secret` checks the two secrets, and must not repeat their values. */
export function checkSlackApp<Secret>(
  options: SlackAppOptions<Secret>,
  directory: ApproverDirectory,
  secret: z.ZodMiniType<Secret, Secret>,
): void {
  const wanted = expected('{ botToken, signingSecret, channels }');
  checkOptions('slackApp', confidential<unknown>(isObject, wanted), options);
  const shape = { botToken: secret, signingSecret: secret, channels: CHANNELS, apiUrl: z.optional(API_URL) };
  checkOptions('slackApp', z.strictObject(shape) as z.ZodMiniType, options);
  for (const [group, channel] of Object.entries(options.channels)) {
    if (!directory.groupNames.includes(group)) {
      const known = directory.groupNames.join(', ');
      throw new DefinitionError(
        `slackApp.channels names the approver group ${describe(group)}; ` +
          `expected ${known ? `one of ${known}` : 'a configured group, and there is none'}; ` +
          'add it to approvers or correct the name',
      );
    }
    checkOptions(`The Slack channel of group "${group}"`, CHANNEL, channel);
  }
}
