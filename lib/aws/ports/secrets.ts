import { GetSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { DefinitionError } from '../../core/base/errors.js';
import { isObject } from '../../core/base/json.js';
import type { Links } from '../../workflow/ports.js';
import type { LinkSettings } from '../settings.js';
import { cached, SECRET_CACHE_MS } from './cached.js';
import { unless } from './errors.js';
import { CLIENT_TIMEOUTS } from './timeouts.js';

export class Secrets {
  constructor(private readonly client = new SecretsManagerClient(CLIENT_TIMEOUTS)) {}

  private async version(id: string, stage: string): Promise<{ text: string; createdAt: number }> {
    const found = await this.client.send(new GetSecretValueCommand({ SecretId: id, VersionStage: stage }));
    // A value stored from a file or with `echo` ends in a line break, which no header may hold.
    const text = found.SecretString?.trim();
    if (!text) throw new DefinitionError(`Secret "${found.Name}" is empty or binary; expected text; store a string`);
    return { text, createdAt: found.CreatedDate?.getTime() ?? 0 };
  }

  /** A secret's text. The console stores key and value pairs as JSON: of those, the one named `field` is taken. */
  async read(id: string, field?: string): Promise<string> {
    const { text } = await this.version(id, 'AWSCURRENT');
    return (field && fieldOf(text, field)) ?? text;
  }

  /** The key's current and previous versions, so that one rotation breaks no link that is in the mail. */
  links({ apiUrl, linkKey }: LinkSettings): Links {
    const keys = cached(async () => {
      const current = await this.version(linkKey, 'AWSCURRENT');
      const previous = await unless(['ResourceNotFoundException'], this.version(linkKey, 'AWSPREVIOUS'));
      if (!previous) return [current.text];
      // A new key signs only once every function that verifies must have fetched it.
      const isKnownToAll = Date.now() - current.createdAt > SECRET_CACHE_MS;
      return isKnownToAll ? [current.text, previous.text] : [previous.text, current.text];
    }, SECRET_CACHE_MS);
    return { baseUrl: () => apiUrl, keys };
  }
}

function fieldOf(text: string, field: string): string | undefined {
  try {
    const pairs: unknown = JSON.parse(text);
    const value = isObject(pairs) ? pairs[field] : undefined;
    return typeof value === 'string' ? value.trim() : undefined;
  } catch {
    return undefined;
  }
}
