import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Hono } from 'hono';
import { bearerTokenReader } from '../api/bearer-token.js';
import { type Client, clientOf } from '../client/client.js';
import { Transport } from '../client/transport.js';
import type { Agent } from '../core/agent/agent.js';
import { corsOrigins } from '../core/agent/cors.js';
import { ApproverDirectory } from '../core/agent/people.js';
import { checkOptions } from '../core/base/options.js';
import { createLocalApp } from './app.js';
import { withCors } from './cors.js';
import { deploy } from './deployment.js';
import { flushFirst } from './flush-first.js';
import { lightRequest, lightResponse, withBytesOnly, withWholeResponses } from './light-messages.js';
import { LOCAL_OPTIONS, type LocalOptions } from './options.js';
import type { Mail } from './outbox.js';
import { fetchFollowing } from './redirects.js';
import { createRuntime, type Runtime } from './runtime.js';
import { listen, type Server } from './server.js';
import { Database } from './stores/database.js';

export type { SlackAppOptions } from '../slack/options.js';
export type { LocalOptions, Mail };

export interface Local {
  /** Calls as the user `local`. */
  readonly client: Client;
  clientFor(user: string): Client;
  /** The HTTP API with no socket. Takes a path too. */
  fetch(input: string | URL | Request, init?: RequestInit): Promise<Response>;
  readonly url: string;
  readonly warnings: readonly string[];
  /** The latest 100 mails, oldest first. */
  outbox(): Promise<Mail[]>;
  /** Swaps the agent, as a deploy would, and returns its warnings. One with a mistake throws, and the old one stays. */
  reload(agent: Agent | undefined): string[];
  close(): Promise<void>;
}

/**
 * Starts the whole product in this process, on SQLite, and resumes the data folder's unfinished runs. It adds no
 * handler to `process`, so an exception that a tool throws outside its own promise is the host program's to handle.
 */
export async function startLocal(options: LocalOptions): Promise<Local> {
  checkOptions('startLocal', LOCAL_OPTIONS, options);
  const directory = new ApproverDirectory(options.approvers, options.auditors);
  let deployment = deploy(options.agent, directory, options.fallbackModel);
  const data = options.data === undefined ? mkdtempSync(join(tmpdir(), 'countersign-')) : resolve(options.data);
  let database: Database | undefined;
  let runtime: Runtime | undefined;
  let server: Server | undefined;
  let closed: Promise<void> | undefined;
  const baseUrl = (): string => server?.url ?? 'http://127.0.0.1';

  async function shutDown(): Promise<void> {
    await server?.close();
    await runtime?.close();
    database?.close();
    if (options.data === undefined) rmSync(data, { recursive: true, force: true });
  }

  try {
    database = new Database(data, options.durability);
    const started = await createRuntime({ data, database, directory, baseUrl }, deployment, options);
    runtime = started;
    const outbox = (): Promise<Mail[]> => started.outbox.list();
    const readToken = options.customers && bearerTokenReader({ customers: options.customers });
    const buildApp = (): Hono =>
      createLocalApp(started.services(), {
        outbox,
        models: deployment.models,
        slack: started.slack,
        readToken,
        makeResponse: lightResponse,
      });
    let app = buildApp();
    const origins = corsOrigins(options.cors);
    const handle = withCors(
      flushFirst(database, async (request) => app.fetch(request)),
      origins,
    );
    if (options.port !== undefined) {
      server = await listen(options.port, handle, origins, started.services().telemetry);
    }
    started.recover();
    const fetch: Local['fetch'] = async (input, init) => {
      const request =
        input instanceof Request && !init
          ? input
          : new Request(input instanceof Request ? input : new URL(input, baseUrl()), init);
      return fetchFollowing(withWholeResponses(handle), request);
    };
    const clientFor = (user?: string): Client =>
      clientOf(new Transport({ url: baseUrl(), user, fetch: withBytesOnly(handle), makeRequest: lightRequest }));
    return {
      client: clientFor(),
      clientFor,
      fetch,
      url: baseUrl(),
      get warnings(): readonly string[] {
        return deployment.warnings;
      },
      outbox,
      reload(agent): string[] {
        deployment = deploy(agent, directory, options.fallbackModel);
        started.redeploy(deployment);
        app = buildApp();
        return deployment.warnings;
      },
      close(): Promise<void> {
        closed ??= shutDown();
        return closed;
      },
    };
  } catch (error) {
    await shutDown();
    throw error;
  }
}
