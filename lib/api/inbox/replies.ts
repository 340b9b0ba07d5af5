import { createHash } from 'node:crypto';
import type { Context } from 'hono';
import { unknownIdsFor } from '../../service/approver/unknown-outcomes.js';
import { SCRIPT } from '../../ui/inbox/built-script.js';
import type { Visit } from '../../ui/inbox/layout.js';
import { INBOX_STYLE } from '../../ui/inbox/style.js';
import type { ApiServices } from '../../workflow/services.js';
import { pageHeaders } from '../page/headers.js';
import type { SignedIn } from '../sign-in/routes.js';

export type InboxContext = Context<SignedIn>;

export const HEADERS = pageHeaders(
  INBOX_STYLE,
  `script-src 'sha256-${createHash('sha256').update(SCRIPT).digest('base64')}'`,
  "connect-src 'self'",
);

export function reply(page: string, status = 200): Response {
  return new Response(page, { status, headers: HEADERS });
}

/** Reads nothing, and so leaves out the count of unknown outcomes. */
export function bareVisit({ directory, clock }: ApiServices, c: InboxContext): Visit {
  const { person } = c.var.viewer;
  const roles = { groups: directory.groupsOf(person), isAuditor: directory.isAuditor(person) };
  return { person, csrf: c.var.csrf, now: clock.now(), ...roles, unknown: 0 };
}

export async function visitOf(services: ApiServices, c: InboxContext): Promise<Visit> {
  return { ...bareVisit(services, c), unknown: (await unknownIdsFor(services, c.var.viewer)).length };
}
