import { Directory } from '../../core/people.js';
import { announce } from '../../workflow/announce.js';
import type { Payload } from '../../workflow/ports.js';
import { expireStep } from '../../workflow/steps/expire.js';
import { failStep } from '../../workflow/steps/fail.js';
import { waitStep } from '../../workflow/steps/wait.js';
import { cached } from '../cached.js';
import { runErrorOf } from '../caught.js';
import { httpChannels } from '../channels.js';
import { Waker } from '../scheduler.js';
import { Secrets } from '../secrets.js';
import type { ControlSettings } from '../settings.js';
import type { Caught, ControlInput, Handler } from '../steps.js';
import { snsClient, topicChannel, topicMailer } from '../topics.js';
import { baseServices } from './base.js';

export function controlHandler(settings: ControlSettings): Handler<ControlInput, (Payload & Caught) | null> {
  const secrets = new Secrets();
  const sns = snsClient();
  const services = {
    ...baseServices(settings),
    directory: new Directory(settings.approvers),
    scheduler: new Waker(),
    mailer: topicMailer(sns, settings.mailTopicPrefix),
    links: secrets.links(settings),
  };
  // Not at start, where a webhook's unusable URL would stop the mail too.
  const channels = cached(async () => [topicChannel(sns, settings.eventsTopic), ...httpChannels(settings, secrets)]);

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
        await announce({ ...services, channels: await channels() }, input.sessionId, input.seq);
        return null;
    }
  };
}
