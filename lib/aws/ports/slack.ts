import type { SlackClicks } from '../../slack/answer.js';
import { SlackApp } from '../../slack/app.js';
import type { SlackAppOptions } from '../../slack/options.js';
import type { FinishClickInput } from '../steps.js';
import { cached, SECRET_CACHE_MS } from './cached.js';
import type { Secrets } from './secrets.js';

/* In these settings, `botToken` and `signingSecret` are the ids of secrets. One JSON secret can hold both. */

export function awsSlackApp({ botToken, channels, apiUrl }: SlackAppOptions, secrets: Secrets): SlackApp {
  return new SlackApp({
    botToken: cached(() => secrets.read(botToken, 'botToken'), SECRET_CACHE_MS),
    channels,
    apiUrl,
  });
}

/** Lambda freezes a function once it has answered, so the Api function hands unfinished clicks to itself. */
export function awsSlackClicks(settings: SlackAppOptions, secrets: Secrets): SlackClicks {
  const self = cached(async () => {
    const { RemoteFunction } = await import('./functions.js');
    return new RemoteFunction<FinishClickInput>(process.env.AWS_LAMBDA_FUNCTION_NAME ?? '');
  });
  return {
    app: awsSlackApp(settings, secrets),
    signingSecret: cached(() => secrets.read(settings.signingSecret, 'signingSecret'), SECRET_CACHE_MS),
    handOver: async (unfinished) => (await self()).tell({ step: 'finishClick', unfinished }),
  };
}
