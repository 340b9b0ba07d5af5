import { Hono } from 'hono';
import { STYLE } from '../../ui/components/style.js';
import { renderMessagePage } from '../../ui/page/layout.js';
import type { ApiServices } from '../../workflow/services.js';
import { pageHeaders } from '../page/headers.js';
import type { SignedIn } from '../sign-in/routes.js';

/** The inbox's pages, with paths relative to `/inbox`. Only someone who is signed in reaches them. */
export function inboxRoutes(_services: ApiServices): Hono<SignedIn> {
  return new Hono<SignedIn>().get('/', (c) =>
    c.body(renderMessagePage('Inbox', `Signed in as ${c.var.viewer.name}.`), 200, pageHeaders(STYLE)),
  );
}
