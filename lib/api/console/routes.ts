import { readFile } from 'node:fs/promises';
import { type Context, Hono } from 'hono';
import * as z from 'zod';
import type { Caller } from '../../core/agent/people.js';
import { apiViewer } from '../../core/approval/access.js';
import { CountersignError } from '../../core/base/errors.js';
import { isObject, type JsonObject } from '../../core/base/json.js';
import { decide, reviewEdit } from '../../service/decide.js';
import { type FoundRequest, findRequest } from '../../service/find.js';
import { getSharedState } from '../../service/sessions.js';
import { renderConsoleDocument } from '../../ui/console/document.js';
import type { ConsoleInfo, ConsoleMail, ConsoleReview } from '../../ui/console/info.js';
import { CONSOLE_STYLE } from '../../ui/console/style.js';
import type { ApiServices } from '../../workflow/services.js';
import { readJson, validate } from '../body.js';
import { pageHeaders } from '../page/headers.js';
import { mailLinkOf } from './mail-links.js';

export interface ConsoleSources {
  /** The latest mails, oldest first. */
  outbox(): Promise<readonly (Omit<ConsoleMail, 'link'> & { readonly link: string })[]>;
  /** The ids of the models in use. */
  readonly models: readonly string[];
}

const SCRIPT_PATH = '/console/main.js';

/** scripts/build-ui.mjs writes this file. */
async function readScript(): Promise<string> {
  return readFile(new URL('./script.generated.js', import.meta.url), 'utf8').catch((error) => {
    if (error.code !== 'ENOENT') throw error;
    throw new CountersignError('not_built', "The console's script has not been built; run npm run build");
  });
}

async function bodyOf<Body>(c: Context, schema: z.ZodType<Body>): Promise<Body> {
  return validate(schema, await readJson(c.req.raw), 'body');
}

/** The console of local mode. `identify` says who is calling, as it does for the API. */
export function consoleRoutes(services: ApiServices, sources: ConsoleSources, identify: (c: Context) => Caller): Hono {
  const { rootAgent, directory } = services;
  const app = new Hono();
  const groups = Object.fromEntries(directory.groupNames.map((group) => [group, directory.members(group)]));
  const info: ConsoleInfo = { agent: rootAgent, takesPrompts: services.offers.prompts, models: sources.models, groups };
  const headers = pageHeaders(CONSOLE_STYLE, "script-src 'self'", "connect-src 'self'");

  app.get('/', (c) => c.body(renderConsoleDocument(info, SCRIPT_PATH), 200, headers));
  app.get(SCRIPT_PATH, async (c) =>
    c.body(await readScript(), 200, { 'content-type': 'text/javascript; charset=utf-8' }),
  );
  app.get('/console/info', (c) => c.json(info));
  app.get('/console/outbox', async (c) => {
    const mails = (await sources.outbox()).map(
      async (mail): Promise<ConsoleMail> => ({ ...mail, link: await mailLinkOf(services, mail.link) }),
    );
    return c.json({ mails: await Promise.all(mails) });
  });
  // The public API shows `user:` and `app:` state only with a session, and a new session does not exist yet.
  app.get('/console/state', async (c) => Response.json(await getSharedState(services, identify(c))));

  // The public API has no review of an edit, so these two routes give the console the one that the approval page has.
  const edit = z.strictObject({ id: z.string(), args: z.custom<JsonObject>(isObject, 'expected an object') });
  const reviewedEdit = edit.extend({ reviewed: z.string(), reason: z.string().optional() });
  const find = (c: Context): Promise<FoundRequest> =>
    findRequest(services, apiViewer(directory, identify(c)), c.req.param('request') ?? '');

  app.post('/console/requests/:request/review', async (c) => {
    const { id, args } = await bodyOf(c, edit);
    const reply: ConsoleReview = { review: await reviewEdit(services, await find(c), id, args) };
    return Response.json(reply);
  });
  app.post('/console/requests/:request/confirm', async (c) => {
    const decision = await bodyOf(c, reviewedEdit);
    await decide(services, await find(c), [{ ...decision, approved: true }]);
    return c.body(null, 204);
  });
  return app;
}
