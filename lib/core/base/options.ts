// Schemas of options use `zod/mini`: a bundle keeps only the parts that it names, and nothing is compiled at first use.
import * as z from 'zod/mini';
import { toDotPath } from 'zod/v4/core';
import { DefinitionError, describe } from './errors.js';
import { isObject } from './json.js';

/**
 * One schema for each option of an interface. With `satisfies ShapeOf<Options>`, the compiler refuses a shape that
 * lacks an option, has one too many, or lets another type through. `checkOptions` refuses one that is too narrow.
 */
export type ShapeOf<Options> = { [Key in keyof Required<Options>]: z.ZodMiniType<Options[Key]> };

/** The error of a schema, which `checkOptions` puts after the value that was received. */
export function expected(what: string, remedy = 'correct the value'): string {
  return `expected ${what}; ${remedy}`;
}

const UNCHECKED: z.ZodMiniType = z.optional(z.unknown());
type Unchecked<Value> = z.ZodMiniType<Value, Value> & { readonly _zod: { readonly optin: 'optional' } };

/** An option that may have any value here, or none, since the code that reads it checks it or takes it as it is. */
export function unchecked<Value>(): Unchecked<Value> {
  return UNCHECKED as Unchecked<Value>;
}

/** An option whose error shows the received value as `show` writes it, in place of its JSON. */
export function shownAs<Value>(
  show: (value: Value) => string,
  accepts: (value: Value) => boolean,
  error: string,
): z.ZodMiniType<Value, Value> {
  return z.custom<Value>((value) => accepts(value as Value), { error, params: { show } });
}

/** An option whose value may be a secret. The error names the value's type and never repeats the value. */
export function confidential<Value>(accepts: (value: Value) => boolean, error: string): z.ZodMiniType<Value, Value> {
  return shownAs((value) => `a value of type ${typeof value}`, accepts, error);
}

export function callback<Fn>(error = expected('a function')): z.ZodMiniType<Fn, Fn> {
  return z.custom<Fn>((value) => typeof value === 'function', error);
}

export function positiveNumber(
  most: number,
  error = expected(`a number above 0 and at most ${most}`),
): z.ZodMiniNumber<number> {
  return z.number(error).check(z.gt(0, error), z.lte(most, error));
}

export function wholeNumberFrom(least: number): z.ZodMiniType<number, number> {
  const error = expected(`a whole number from ${least}`);
  return z.number(error).check(z.refine(Number.isInteger, error), z.gte(least, error));
}

export function textMatching(pattern: RegExp, error: string): z.ZodMiniString<string> {
  return z.string(error).check(z.regex(pattern, error));
}

export const FLAG = z.boolean(expected('true or false'));

/** The names that every model provider accepts for a tool. Agents' names follow the same rule. */
export const NAME = textMatching(/^[A-Za-z0-9_-]{1,64}$/, expected('1-64 of A-Z a-z 0-9 _ -', 'rename it'));

/**
 * Throws a `DefinitionError` for the first mistake in `options`. `where` names their owner, such as `Tool "refund"`.
 * Callers go on with the object that they were given, because zod's copy would lose its prototype and its `this`.
 */
export function checkOptions<Schema extends z.ZodMiniType>(
  where: string,
  schema: Schema,
  options: z.input<Schema>,
  remedyForUnknown = 'correct the name',
): void {
  const shape = schema instanceof z.ZodMiniObject ? schema.shape : undefined;
  const input = shape && isObject(options) ? valuesToCheck(shape, options) : options;
  const issues = schema.safeParse(input, { reportInput: true }).error?.issues ?? [];
  // An unknown option is reported first: a misspelt name is often why another option is missing.
  const issue = issues.find(({ code }) => code === 'unrecognized_keys') ?? issues[0];
  if (!issue) return;
  const isNested = issue.path.length > 0;
  if (issue.code === 'unrecognized_keys') {
    const name = describe([...issue.path, issue.keys[0]].join('.'));
    const known = expected(`one of ${Object.keys(shape ?? {}).join(', ')}`, remedyForUnknown);
    throw new DefinitionError(`${where} has the option ${name}; ${isNested ? issue.message : known}`);
  }
  const show = (issue.code === 'custom' && issue.params?.show) || describe;
  const verb = isNested ? `sets ${toDotPath(issue.path)} to` : 'is';
  throw new DefinitionError(`${where} ${verb} ${show(issue.input)}; ${issue.message}`);
}

/**
 * A plain copy for zod, which would take a prototype's methods for unknown options. Unchecked options are not read,
 * because a getter may fetch a secret that does not exist yet at synth.
 */
function valuesToCheck(shape: z.core.$ZodShape, options: Record<string, unknown>): Record<string, unknown> {
  const values: Record<string, unknown> = Object.create(null);
  for (const key of Object.keys(options)) values[key] = undefined;
  for (const key of Object.keys(shape)) {
    if (shape[key] !== UNCHECKED && key in options) values[key] = options[key];
  }
  return values;
}
