import type { State } from './context.js';
import { describe, InvalidInputError } from './errors.js';
import type { Effects } from './events.js';
import { type Json, jsonBytes, toJson } from './json.js';
import { checkLimit, LIMITS } from './limits.js';

export type Scope = 'session' | 'temp' | 'user' | 'app';
export type Scopes = Readonly<Record<Scope, ReadonlyMap<string, Json>>>;

export function scopeOf(key: string): Scope {
  return (['temp', 'user', 'app'] as const).find((scope) => key.startsWith(`${scope}:`)) ?? 'session';
}

export function isShared(key: string): boolean {
  return ['user', 'app'].includes(scopeOf(key));
}

function entryBytes(key: string, value: Json | undefined): number {
  return value === undefined ? 0 : Buffer.byteLength(key) + jsonBytes(value);
}

/** State as one call sees it: what was stored before it, under its own writes. */
export class StateDraft implements State {
  private readonly writes = new Map<string, Json | undefined>();
  private readonly sizes = new Map<Scope, number>();
  private readonly scopes: Scopes;

  constructor(scopes: Scopes) {
    this.scopes = scopes;
  }

  private peek(key: string): Json | undefined {
    return this.writes.has(key) ? this.writes.get(key) : this.scopes[scopeOf(key)].get(key);
  }

  private sizeOf(scope: Scope): number {
    return this.sizes.get(scope) ?? [...this.scopes[scope]].reduce((sum, entry) => sum + entryBytes(...entry), 0);
  }

  // Arrow functions, so that `const { get, set } = ctx.state` works.
  readonly get = <T = Json>(key: string): T | undefined => structuredClone(this.peek(key)) as T | undefined;

  readonly set = (key: string, value: unknown): void => {
    if (typeof key !== 'string' || key === '') {
      throw new InvalidInputError(`A state key is ${describe(key)}; expected text such as "cart" or "user:plan"`);
    }
    checkLimit(`The state key ${describe(key)}`, key.length, LIMITS.stateKeyChars, 'characters', 'shorten it');
    const json = value === undefined ? undefined : toJson(value, `State "${key}"`);
    const scope = scopeOf(key);
    const growth = entryBytes(key, json) - entryBytes(key, this.peek(key));
    const size = this.sizeOf(scope) + growth;
    if (growth > 0) {
      checkLimit(`With "${key}", ${scope} state`, size, LIMITS.stateBytes, 'bytes', 'keep large data in an artifact');
    }
    this.sizes.set(scope, size);
    this.writes.set(key, json);
  };

  changes(): Effects['state'] {
    if (this.writes.size === 0) return undefined;
    return [...this.writes].map(([key, value]) => (value === undefined ? [key] : [key, value]));
  }
}

const PLACEHOLDER = /\{((?:user:|app:|temp:)?[\p{L}_][\p{L}\p{N}_.-]*)(\?)?\}/gu;

export function namesSharedState(instruction: string): boolean {
  return /\{(user|app):/.test(instruction);
}

/** Fills `{key}` and `{key?}`. An unset `{key}` stays as written, since braces also occur in examples. */
export function fillInstruction(instruction: string, scopes: Scopes): string {
  return instruction.replace(PLACEHOLDER, (written: string, key: string, optional?: string) => {
    const value = scopes[scopeOf(key)].get(key);
    if (value === undefined) return optional ? '' : written;
    return typeof value === 'string' ? value : JSON.stringify(value);
  });
}
