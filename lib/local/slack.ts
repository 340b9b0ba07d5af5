import type { ApproverDirectory } from '../core/agent/people.js';
import { confidential, expected } from '../core/base/options.js';
import { finishClick, type SlackClicks } from '../slack/answer.js';
import { SlackApp } from '../slack/app.js';
import { checkSlackApp, type SlackAppOptions } from '../slack/options.js';
import type { ApiServices } from '../workflow/services.js';
import { mostAtOnce } from './channels.js';

const SECRET = confidential<string>(
  (secret) => typeof secret === 'string' && secret.trim() !== '',
  expected('text that is not empty', "copy it from the app's settings in Slack"),
);

export function localSlack(
  options: SlackAppOptions,
  directory: ApproverDirectory,
  services: () => ApiServices,
  stopped: AbortSignal,
  flushed: () => Promise<void>,
): SlackClicks {
  checkSlackApp(options, directory, SECRET);
  const { botToken, signingSecret, channels, apiUrl } = options;
  const app = new SlackApp({
    botToken: async () => botToken.trim(),
    channels,
    apiUrl,
    stopped,
    beforeCall: flushed,
    mostAtOnce,
  });
  return {
    app,
    signingSecret: async () => signingSecret.trim(),
    handOver: async (unfinished) => void finishClick(services(), app, unfinished),
  };
}
