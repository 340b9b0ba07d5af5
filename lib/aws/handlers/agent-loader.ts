import type { AgentTree } from '../../core/agent/tree.js';
import { DefinitionError, messageOf } from '../../core/base/errors.js';
import type { Telemetry } from '../../workflow/ports.js';
import { cached, SECRET_CACHE_MS } from '../ports/cached.js';
import type { Secrets } from '../ports/secrets.js';
import { type AgentSettings, standIn } from '../settings.js';
import { type ImportAgent, treeOf } from './agent-module.js';

async function exportSecret(store: Pick<Secrets, 'read'>, variable: string, id: string): Promise<void> {
  try {
    process.env[variable] = await store.read(id, variable);
  } catch (error) {
    // The run's owner reads this, and the service's own message names roles and accounts.
    const cause = error instanceof DefinitionError || !(error instanceof Error) ? messageOf(error) : error.name;
    throw new DefinitionError(
      `The secret for ${variable} could not be read (${cause}); check that it exists in the stack's region`,
    );
  }
}

/** Gives the agent's tree, with the function's secrets in `process.env` before the user's module first runs. */
export function agentLoader(
  { secrets, withheld }: Pick<AgentSettings, 'secrets' | 'withheld'>,
  importAgent: ImportAgent,
  telemetry: Telemetry,
  openStore = cached(async (): Promise<Pick<Secrets, 'read'>> => new (await import('../ports/secrets.js')).Secrets()),
): () => Promise<AgentTree> {
  let hasSecrets = false;
  const refreshSecrets = cached(async () => {
    await Promise.all(Object.entries(secrets).map(async ([name, id]) => exportSecret(await openStore(), name, id)));
    hasSecrets = true;
  }, SECRET_CACHE_MS);
  const tree = cached(() => {
    // One module runs in two functions, and a client that it makes at import may refuse to start without a key.
    for (const name of withheld) process.env[name] = standIn(name);
    return treeOf(importAgent);
  });

  return async () => {
    await refreshSecrets().catch((error: unknown) => {
      if (!hasSecrets) throw error;
      telemetry.problem('Secrets were not refreshed, so the old values stay', error);
    });
    return tree();
  };
}
