import { createApi } from '../../api/app.js';
import { ApproverDirectory } from '../../core/agent/people.js';
import { finishClick } from '../../slack/answer.js';
import type { ApiServices } from '../../workflow/services.js';
import { cached } from '../ports/cached.js';
import { StepFunctionsScheduler } from '../ports/scheduler.js';
import { Secrets } from '../ports/secrets.js';
import { awsSignIn } from '../ports/sign-in.js';
import { awsSlackClicks } from '../ports/slack.js';
import { openStores } from '../ports/stores.js';
import { s3Transfers } from '../ports/transfers.js';
import type { ApiSettings } from '../settings.js';
import type { FinishClickInput, Handler } from '../steps.js';
import { auditLogOf } from './audit-log.js';
import { baseServices } from './base.js';
import { callerOf, type GatewayEvent, type GatewayReply, refusalOfMangled, replyOf, requestOf } from './gateway.js';

export function apiHandler(settings: ApiSettings): Handler<GatewayEvent | FinishClickInput, GatewayReply | null> {
  const base = baseServices(settings, openStores(settings, s3Transfers));
  const tools = cached(async () => new (await import('../ports/functions.js')).RemoteFunction(settings.toolsFunction));
  const secrets = new Secrets();
  const services: ApiServices = {
    ...base,
    scheduler: new StepFunctionsScheduler(settings.stateMachine),
    directory: new ApproverDirectory(settings.approvers, settings.auditors),
    log: auditLogOf(base, settings.log),
    links: secrets.links(settings),
    signIn: awsSignIn(base.table, base.clock, secrets, settings),
    rootAgent: settings.rootAgent,
    offers: settings.offers,
    checkEdit: async (query) => (await tools()).ask({ step: 'checkEdit', query }),
    claimGate: async (query) => (await tools()).ask({ step: 'claimGate', query }),
    listExposedTools: async () => (await tools()).ask({ step: 'listExposedTools' }),
  };
  const slack = settings.slackApp && awsSlackClicks(settings.slackApp, secrets);
  const app = createApi(services, { identify: (context) => context.env.caller, slack });
  return async (event, context) => {
    base.telemetry.begin(context);
    if ('step' in event) {
      if (slack) await finishClick(services, slack.app, event.unfinished);
      return null;
    }
    const env = { caller: callerOf(event), arrivedAt: event.requestContext.timeEpoch };
    return replyOf(refusalOfMangled(event) ?? (await app.fetch(requestOf(event), env)));
  };
}
