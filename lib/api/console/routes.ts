import { fileURLToPath } from 'node:url';
import { Hono } from 'hono';
import type { ApiServices } from '../../workflow/services.js';
import { pageHeaders } from '../page/shell.js';
import { consoleDocument } from './document.js';
import type { ConsoleInfo, ConsoleMail } from './info.js';
import { CONSOLE_STYLE } from './style.js';

export interface ConsoleSources {
  /** The latest mails, oldest first. */
  outbox(): Promise<readonly ConsoleMail[]>;
  /** The ids of the models in use. */
  readonly models: readonly string[];
}

/** Bundled on first use. The entry has no extension, so it is the source here and its compiled form in dist/. */
async function bundleScript(): Promise<string> {
  const { build } = await import('esbuild');
  const { outputFiles } = await build({
    entryPoints: [fileURLToPath(new URL('./browser/main', import.meta.url))],
    bundle: true,
    format: 'esm',
    tsconfigRaw: {},
    write: false,
    logLevel: 'silent',
  });
  return outputFiles.map((file) => file.text).join('');
}

/** The console of local mode. */
export function consoleRoutes({ rootAgent, directory }: ApiServices, sources: ConsoleSources): Hono {
  const app = new Hono();
  const groups = Object.fromEntries(directory.groupNames.map((group) => [group, directory.members(group)]));
  const info: ConsoleInfo = { agent: rootAgent, models: sources.models, groups };
  let script: string | undefined;

  app.get('/', (c) =>
    c.body(String(consoleDocument(info)), 200, pageHeaders(CONSOLE_STYLE, "script-src 'self'", "connect-src 'self'")),
  );
  app.get('/console/main.js', async (c) => {
    script ??= await bundleScript();
    return c.body(script, 200, { 'content-type': 'text/javascript; charset=utf-8' });
  });
  app.get('/console/info', (c) => c.json(info));
  app.get('/console/outbox', async (c) => c.json({ mails: await sources.outbox() }));
  return app;
}
