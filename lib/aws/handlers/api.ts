import { createApi } from '../../api/app.js';
import { doLaterWork, type LaterWork } from '../../api/later.js';
import { CUSTOMER_PREFIX } from '../layout.js';
import { Secrets } from '../ports/secrets.js';
import { awsSignIn } from '../ports/sign-in.js';
import { awsSlackClicks } from '../ports/slack.js';
import type { ApiSettings } from '../settings.js';
import type { Handler } from '../steps.js';
import { apiServices } from './api-services.js';
import { backendTest, customerOf, staffOf } from './callers.js';
import { type GatewayEvent, type GatewayReply, refusalOfMangled, replyOf, requestOf } from './gateway.js';

export function apiHandler(settings: ApiSettings): Handler<GatewayEvent | LaterWork, GatewayReply | null> {
  const secrets = new Secrets();
  const base = apiServices(settings, secrets.links(settings));
  const services = { ...base, signIn: awsSignIn(base.table, base.clock, secrets, settings) };
  const slack = settings.slackApp && awsSlackClicks(settings.slackApp, secrets);
  const app = createApi(services, {
    identify: (context) => context.env.caller,
    isCustomerBackend: backendTest(settings.customerBackends),
    slack,
  });

  async function answer(event: GatewayEvent): Promise<Response> {
    // The route says which authorizer the request has passed. Its path, which the client wrote, does not.
    const [method, route] = event.routeKey?.split(' ') ?? [];
    // The gateway adds the CORS headers.
    if (method === 'OPTIONS') return new Response(null, { status: 204 });
    const isCustomers = route?.startsWith(`${CUSTOMER_PREFIX}/`);
    const caller = (isCustomers ? customerOf : staffOf)(event, settings.customers?.issuer);
    const rawPath = isCustomers ? event.rawPath.slice(CUSTOMER_PREFIX.length) : event.rawPath;
    const env = { caller, arrivedAt: event.requestContext.timeEpoch };
    return refusalOfMangled(event) ?? app.fetch(requestOf({ ...event, rawPath }), env);
  }

  return async (event, context) => {
    base.telemetry.begin(context);
    // No event of the gateway has a `step`.
    if (!('step' in event)) return replyOf(await answer(event));
    await doLaterWork(services, event, slack);
    return null;
  };
}
