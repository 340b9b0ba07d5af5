import { createApi } from '../../api/app.js';
import { Directory } from '../../core/people.js';
import { cached } from '../cached.js';
import { callerOf, type GatewayEvent, type GatewayReply, refusalOfMangled, replyOf, requestOf } from '../gateway.js';
import { StepFunctionsScheduler } from '../scheduler.js';
import { Secrets } from '../secrets.js';
import type { ApiSettings } from '../settings.js';
import type { Handler } from '../steps.js';
import { openStores } from '../stores.js';
import { s3Transfers } from '../transfers.js';
import { baseServices } from './base.js';

export function apiHandler(settings: ApiSettings): Handler<GatewayEvent, GatewayReply> {
  const base = baseServices(settings, openStores(settings, s3Transfers));
  const tools = cached(async () => new (await import('../functions.js')).RemoteFunction(settings.toolsFunction));
  const app = createApi(
    {
      ...base,
      scheduler: new StepFunctionsScheduler(settings.stateMachine),
      directory: new Directory(settings.approvers),
      links: new Secrets().links(settings),
      rootAgent: settings.rootAgent,
      checkEdit: async (query) => (await tools()).ask({ step: 'checkEdit', query }),
    },
    { identify: (context) => context.env.caller },
  );
  return async (event, context) => {
    base.telemetry.begin(context);
    return replyOf(refusalOfMangled(event) ?? (await app.fetch(requestOf(event), { caller: callerOf(event) })));
  };
}
