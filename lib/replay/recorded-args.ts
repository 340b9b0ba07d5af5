import { isDeepStrictEqual } from 'node:util';
import { MASK } from '../core/agent/sensitive.js';
import type { Schema, Tool } from '../core/agent/tool.js';
import { CUT_TEXT_CHARS } from '../core/approval/log-rows.js';
import { InvalidInputError } from '../core/base/errors.js';
import { isObject, type Json, type JsonObject } from '../core/base/json.js';
import { parseArgs, reviveArgs } from '../core/journal/args.js';
import type { LogRow } from '../core/wire/types.js';

/* Rebuilds a call's arguments from its row, in which some values may be masked or cut. */

/** Stands for a value that the log does not hold. */
export const UNRECORDED = Symbol('unrecorded');

/** The part of zod's description of a schema that is read here. */
interface Definition {
  readonly shape?: Readonly<Record<string, Schema<unknown>>>;
  readonly catchall?: Schema<unknown>;
  readonly element?: Schema<unknown>;
  readonly innerType?: Schema<unknown>;
}

function isUnrecorded(value: Json | undefined, isCut: boolean): boolean {
  return value === MASK || (isCut && typeof value === 'string' && value.length > CUT_TEXT_CHARS);
}

function holdsUnrecorded(value: Json | undefined, isCut: boolean): boolean {
  if (typeof value !== 'object' || value === null) return isUnrecorded(value, isCut);
  return Object.values(value).some((member) => holdsUnrecorded(member, isCut));
}

/** The values as they stand, with no schema. */
export function withoutSchema(value: Json, isCut: boolean): unknown {
  if (Array.isArray(value)) return value.map((item) => withoutSchema(item, isCut));
  if (!isObject(value)) return isUnrecorded(value, isCut) ? UNRECORDED : value;
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, withoutSchema(member, isCut)]));
}

async function parseWhole(schema: Schema<unknown>, value: Json | undefined, isCut: boolean): Promise<unknown> {
  const { data, error } = await schema.safeParseAsync(structuredClone(value));
  // A cut row may hold what the old schema made of the proposal, and a transform must not be applied to that again.
  if (isCut) return error || (value !== undefined && !isDeepStrictEqual(data, value)) ? UNRECORDED : data;
  if (error) throw new InvalidInputError(`The arguments do not fit: ${error.issues[0]?.message}`);
  return data;
}

/**
 * Applies a schema member by member, so that it never sees a mask, which it might reject or transform. Where the schema
 * is neither an object nor a list, its whole output could depend on the missing value, and so counts as missing too.
 */
async function parseParts(schema: Schema<unknown>, value: Json | undefined, isCut: boolean): Promise<unknown> {
  const { shape, catchall, element, innerType } = (schema._zod as unknown as { def: Definition }).def;
  const isTakenApart = holdsUnrecorded(value, isCut) || (isCut && shape && isObject(value));
  if (!isTakenApart) return parseWhole(schema, value, isCut);
  if (innerType) return parseParts(innerType, value, isCut);
  if (element && Array.isArray(value)) return Promise.all(value.map((item) => parseParts(element, item, isCut)));
  if (!shape || !isObject(value)) return UNRECORDED;
  const members: [string, unknown][] = [];
  for (const key of new Set([...Object.keys(shape), ...Object.keys(value)])) {
    const memberSchema = Object.hasOwn(shape, key) ? shape[key] : catchall;
    const member = Object.hasOwn(value, key) ? value[key] : undefined;
    const parsed = memberSchema && (await parseParts(memberSchema, member, isCut));
    if (parsed !== undefined) members.push([key, parsed]);
  }
  return Object.fromEntries(members);
}

/** Whether a row was so large that none of its arguments were kept. */
export function hasNoArgs({ args, args_cut }: LogRow): boolean {
  return args_cut === true && Object.keys(args).length === 0;
}

/** What `tool`'s schema makes of the model's proposal. Throws if it rejects a value that was recorded. */
export async function proposedArgs(tool: Tool | undefined, row: LogRow): Promise<unknown> {
  const proposed: JsonObject = row.input ?? row.args;
  const isCut = row.args_cut === true;
  // A cut row keeps only the latest arguments, and after an edit those are not the model's.
  if (hasNoArgs(row) || (isCut && row.edited_by !== undefined)) return UNRECORDED;
  if (!tool) return withoutSchema(row.edited_by === undefined ? row.args : proposed, isCut);
  if (isCut || holdsUnrecorded(proposed, isCut)) return parseParts(tool.parameters, proposed, isCut);
  return reviveArgs(await parseArgs(tool, proposed));
}
