import { ApproverDirectory } from '../../core/agent/people.js';
import { syncMessages } from '../../slack/sync.js';
import type { NextStep } from '../../workflow/ports.js';
import { announce } from '../../workflow/relay/announce.js';
import type { AnnounceServices } from '../../workflow/services.js';
import { failStep } from '../../workflow/steps/fail.js';
import { expireStep, waitStep } from '../../workflow/steps/wait.js';
import { runErrorOf } from '../caught.js';
import { cached } from '../ports/cached.js';
import { httpChannels } from '../ports/channels.js';
import { TokenResumer } from '../ports/scheduler.js';
import { Secrets } from '../ports/secrets.js';
import { awsSlackApp } from '../ports/slack.js';
import { snsClient, topicChannel, topicMailer } from '../ports/topics.js';
import type { ControlSettings } from '../settings.js';
import type { Caught, ControlInput, Handler } from '../steps.js';
import { baseServices } from './base.js';

export function controlHandler(settings: ControlSettings): Handler<ControlInput, (NextStep & Caught) | null> {
  const secrets = new Secrets();
  const sns = snsClient();
  const services = {
    ...baseServices(settings),
    directory: new ApproverDirectory(settings.approvers),
    scheduler: new TokenResumer(),
    mailer: topicMailer(sns, settings.mailTopicPrefix),
    links: secrets.links(settings),
  };
  // Not at start, where a webhook's unusable URL would stop the mail too.
  const channels = cached(async () => [topicChannel(sns, settings.eventsTopic), ...httpChannels(settings, secrets)]);
  const slackApp = settings.slackApp && awsSlackApp(settings.slackApp, secrets);
  const syncSlack: AnnounceServices['syncSlack'] =
    slackApp && ((sessionId, event) => syncMessages(services, slackApp, sessionId, event));

  return async (input, context) => {
    services.telemetry.begin(context, 'payload' in input ? input.payload.runId : undefined);
    switch (input.step) {
      case 'wait':
        await waitStep(services, input.payload, input.token);
        return null;
      case 'expire':
        return expireStep(services, { ...input.payload, next: 'expire' });
      case 'fail': {
        const { error, ...payload } = input.payload;
        services.telemetry.problem('A step ran out of retries', error);
        // The error travels on, for when a live lease sends the run to sleep and back here.
        return { ...(await failStep(services, payload, runErrorOf({ error }))), error };
      }
      case 'announce':
        await announce({ ...services, channels: await channels(), syncSlack }, input.sessionId, input.seq, input.from);
        return null;
    }
  };
}
