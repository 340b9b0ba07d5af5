import type { State } from '../agent/context.js';
import { describe, InvalidInputError } from '../base/errors.js';
import { type Json, jsonBytes, toJson } from '../base/json.js';
import { checkLimit, LIMITS } from '../base/limits.js';
import type { Effects } from './events.js';

export type Scope = 'session' | 'temp' | 'user' | 'app';
export type Scopes = Readonly<Record<Scope, ReadonlyMap<string, Json>>>;
/** A key with no value is removed. */
export type StateWrite = NonNullable<Effects['state']>[number];

export function scopeOf(key: string): Scope {
  return (['temp', 'user', 'app'] as const).find((scope) => key.startsWith(`${scope}:`)) ?? 'session';
}

export function isShared(key: string): boolean {
  return ['user', 'app'].includes(scopeOf(key));
}

function entryBytes(key: string, value: Json | undefined): number {
  return value === undefined ? 0 : Buffer.byteLength(key) + jsonBytes(value);
}

export function scopeBytes(entries: Iterable<readonly [key: string, value?: Json]>): number {
  return [...entries].reduce((sum, [key, value]) => sum + entryBytes(key, value), 0);
}

/** By how many bytes a write would make its scope grow. Negative if it would shrink. */
export function growthOf(stored: ReadonlyMap<string, Json>, [key, value]: StateWrite): number {
  return entryBytes(key, value) - entryBytes(key, stored.get(key));
}

/**
 * The bytes that a scope would have to spare after `writes`, which is negative if they do not fit. A scope that an
 * earlier release let past the limit takes any writes that do not make it grow.
 */
export function roomAfter(stored: ReadonlyMap<string, Json>, writes: readonly StateWrite[]): number {
  const room = Math.max(LIMITS.stateBytes - scopeBytes(stored), 0);
  return writes.reduce((left, write) => left - growthOf(stored, write), room);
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
    return this.sizes.get(scope) ?? scopeBytes(this.scopes[scope]);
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
