import { Hono } from 'hono';
import type { ApiServices } from '../../workflow/services.js';

export interface ConsoleSources {
  /** The latest mails, oldest first. */
  outbox(): Promise<readonly { to: string; subject: string; text: string; link: string }[]>;
  /** The ids of the models in use. */
  readonly models: readonly string[];
}

/** The console of local mode. */
export function consoleRoutes(services: ApiServices, sources: ConsoleSources): Hono {
  const app = new Hono();
  app.get('/console/info', (c) => c.json({ agent: services.rootAgent, models: sources.models }));
  app.get('/console/outbox', async (c) => c.json({ mails: await sources.outbox() }));
  return app;
}
