import type { Tool } from '../agent/tool.js';
import { describe, InvalidInputError, LimitError, messageOf } from '../base/errors.js';
import { sha256 } from '../base/hash.js';
import {
  canonicalJson,
  checkNumbers,
  checkParsed,
  isObject,
  type Json,
  type JsonObject,
  jsonBytes,
} from '../base/json.js';
import { checkLimit, clip, LIMITS } from '../base/limits.js';
import type { StoredArgs } from './events.js';

type TypedPath = NonNullable<StoredArgs['types']>[number];

const REVIVERS: Record<TypedPath[0], (text: string) => unknown> = {
  date: (text) => new Date(text),
  bigint: (text) => BigInt(text),
  url: (text) => new URL(text),
};

export function checkArgumentSize(bytes: number): void {
  checkLimit('The arguments', bytes, LIMITS.argumentBytes, 'bytes', 'send less in one call');
}

/** No text at all means no arguments. Unchecked, so that stored calls stay readable whatever the limits become. */
export function writtenArgs(text: string): JsonObject {
  return JSON.parse(text.trim() || '{}');
}

/** Reads and checks the JSON text of a model's call. */
export function readInput(text: string): JsonObject {
  checkArgumentSize(Buffer.byteLength(text));
  let input: unknown;
  try {
    input = writtenArgs(text);
  } catch (error) {
    throw new InvalidInputError(`The arguments are not valid JSON (${messageOf(error)}); send a JSON object`);
  }
  checkParsed(input, 'The arguments');
  checkNumbers(text, 'The arguments');
  if (isObject(input)) return input as JsonObject;
  throw new InvalidInputError(`The arguments are ${describe(input)}; expected a JSON object`);
}

export function tryReadInput(text: string): JsonObject | undefined {
  try {
    return readInput(text);
  } catch {
    return undefined;
  }
}

/** Unlike a result, arguments must come back from storage exactly, so what cannot is refused. */
function toStoredArgs(parsed: unknown): StoredArgs {
  const types: TypedPath[] = [];

  function typed(type: TypedPath[0], path: string[], text: string): string {
    types.push([type, ...path]);
    return text;
  }

  function copy(value: unknown, path: string[]): Json {
    if (path.length > LIMITS.jsonDepth) throw new LimitError('The parsed arguments are circular or nested too deeply');
    if (value === null || typeof value === 'string' || typeof value === 'boolean') return value;
    if (typeof value === 'number' && Number.isFinite(value)) return value;
    if (typeof value === 'bigint') return typed('bigint', path, value.toString());
    if (value instanceof Date && !Number.isNaN(value.getTime())) return typed('date', path, value.toISOString());
    if (value instanceof URL) return typed('url', path, value.href);
    if (Array.isArray(value)) return value.map((item, index) => copy(item, [...path, String(index)]));
    if (isObject(value) && [Object.prototype, null].includes(Object.getPrototypeOf(value))) {
      const entries = Object.entries(value).filter(([, member]) => member !== undefined);
      return Object.fromEntries(entries.map(([key, member]) => [key, copy(member, [...path, key])]));
    }
    throw new InvalidInputError(
      `The schema made ${path.join('.') || 'the arguments'} ${isObject(value) ? `a ${value.constructor?.name}` : describe(value)}, ` +
        'which cannot be stored; expected JSON data, a Date, a BigInt or a URL; convert it inside execute',
    );
  }

  const args = copy(parsed, []);
  if (!isObject(args))
    throw new InvalidInputError(`The schema made the arguments ${describe(args)}; expected an object`);
  checkArgumentSize(jsonBytes(args));
  return types.length > 0 ? { args, types } : { args };
}

export function issuesText(issues: readonly { path: PropertyKey[]; message: string }[]): string {
  return issues
    .slice(0, 20)
    .map(({ path, message }) => (path.length ? `${path.join('.')}: ${message}` : message))
    .join('; ');
}

/** Applies the schema, with its defaults and transforms. This happens once for a call that is put to people. */
export async function parseArgs(tool: Tool, input: JsonObject): Promise<StoredArgs> {
  const { data, error } = await tool.parameters.safeParseAsync(structuredClone(input));
  if (!error) return toStoredArgs(data);
  const issues = issuesText(error.issues);
  throw new InvalidInputError(clip(`The arguments do not fit ${tool.name}: ${issues}`, LIMITS.reasonChars));
}

/** A fresh copy of stored arguments for user code, which therefore cannot change what was approved. */
export function reviveArgs({ args, types = [] }: StoredArgs): unknown {
  const revived = structuredClone(args);
  for (const [type, ...path] of types) {
    const key = path.pop() ?? '';
    let holder: Record<string, unknown> = revived;
    for (const step of path) holder = holder[step] as Record<string, unknown>;
    holder[key] = REVIVERS[type](String(holder[key]));
  }
  return revived;
}

/** Equal for the same call, whatever the order of its keys. */
export function fingerprint(name: string, args: JsonObject): string {
  return sha256(canonicalJson([name, args]));
}

function withoutNulls(args: JsonObject): string {
  return JSON.stringify(args, (_, value) => value ?? undefined);
}

/** As `fingerprint`, but blind to members that are `null`, which models send or leave out at whim. */
export function looseFingerprint(name: string, args: JsonObject): string {
  return fingerprint(name, JSON.parse(withoutNulls(args)));
}

/** The loose fingerprints of several forms of one call, which are mostly the same. */
export function looseFingerprints(name: string, forms: readonly JsonObject[]): string[] {
  return [...new Set(forms.map(withoutNulls))].map((text) => fingerprint(name, JSON.parse(text)));
}
