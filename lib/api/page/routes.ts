import { Hono } from 'hono';
import { html } from 'hono/html';
import { InvalidInputError } from '../../core/errors.js';
import { decide } from '../../workflow/operations/decide.js';
import { findByLink, showRequest } from '../../workflow/operations/requests.js';
import type { ApiServices } from '../../workflow/services.js';
import { readText } from '../body.js';

/** The page behind a mailed link. */
export function linkRoutes(services: ApiServices): Hono {
  const app = new Hono();
  app.get('/:token', async (c) => {
    const view = await showRequest(services, await findByLink(services, c.req.param('token')));
    return c.html(html`<pre>${JSON.stringify(view, null, 2)}</pre>
      <form method="post"><button name="decision" value="approve">Approve</button>
      <button name="decision" value="deny">Deny</button></form>`);
  });
  app.post('/:token', async (c) => {
    const found = await findByLink(services, c.req.param('token'));
    const form = new URLSearchParams(await readText(c.req.raw));
    const decision = form.get('decision');
    if (decision !== 'approve' && decision !== 'deny') throw new InvalidInputError('decision must be approve or deny');
    const mine = found.request.tickets.filter((ticket) => found.access().isEligible(ticket));
    const reason = form.get('reason') ?? undefined;
    await decide(
      services,
      found,
      mine.map(({ original }) => ({ id: original.id, approved: decision === 'approve', reason })),
    );
    return c.html(html`<p>Recorded.</p>`);
  });
  return app;
}
