// Schemas of options use `zod/mini`: a bundle keeps only the parts that it names, and nothing is compiled at first use.
import * as z from 'zod/mini';
import { toDotPath } from 'zod/v4/core';
import { DefinitionError, describe } from './errors.js';

/**
 * One schema for each option of an interface. With `satisfies ShapeOf<Options>`, the compiler refuses a shape that
 * lacks an option, has one too many, or lets another type through. `checkOptions` refuses one that is too narrow.
 */
export type ShapeOf<Options> = { [Key in keyof Required<Options>]: z.ZodMiniType<Options[Key]> };

/** The error of a schema, which `checkOptions` puts after the value that was received. */
export function expected(what: string, remedy = 'correct the value'): string {
  return `expected ${what}; ${remedy}`;
}

type Unchecked<Value> = z.ZodMiniType<Value, Value> & { readonly _zod: { readonly optin: 'optional' } };

/** An option that may have any value here, or none, since the code that reads it checks it or takes it as it is. */
export function unchecked<Value>(): Unchecked<Value> {
  return z.optional(z.unknown()) as z.ZodMiniType as Unchecked<Value>;
}

/** An option whose value may be a secret. The error names the value's type and never repeats the value. */
export function confidential<Value>(accepts: (value: unknown) => boolean, error: string): z.ZodMiniType<Value, Value> {
  return z.custom<Value>(accepts, { error, params: { confidential: true } });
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

export function wholeNumber(least: number): z.ZodMiniType<number, number> {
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
  const issues = schema.safeParse(options, { reportInput: true }).error?.issues ?? [];
  // An unknown option is reported first: a misspelt name is often why another option is missing.
  for (const issue of issues) {
    if (issue.code !== 'unrecognized_keys') continue;
    // zod also lists inherited keys, such as the methods on a prototype, and those are not options.
    const unknown = issue.keys.find((key) => Object.hasOwn(issue.input ?? {}, key));
    if (unknown === undefined) continue;
    const name = describe([...issue.path, unknown].join('.'));
    const known = schema instanceof z.ZodMiniObject && issue.path.length === 0 && Object.keys(schema.shape).join(', ');
    throw new DefinitionError(
      `${where} has the option ${name}; ${known ? expected(`one of ${known}`, remedyForUnknown) : issue.message}`,
    );
  }
  const issue = issues.find(({ code }) => code !== 'unrecognized_keys');
  if (!issue) return;
  const isConfidential = issue.code === 'custom' && issue.params?.confidential;
  const received = isConfidential ? `a value of type ${typeof issue.input}` : describe(issue.input);
  const verb = issue.path.length === 0 ? 'is' : `sets ${toDotPath(issue.path)} to`;
  throw new DefinitionError(`${where} ${verb} ${received}; ${issue.message}`);
}

export function checkKeys(where: string, definition: object, known: readonly string[]): void {
  const unknown = Object.keys(definition).find((key) => !known.includes(key));
  if (unknown === undefined) return;
  throw new DefinitionError(
    `${where} has the option "${unknown}"; expected one of ${known.join(', ')}; correct the name`,
  );
}
