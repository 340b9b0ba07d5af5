import { DefinitionError, describe } from './errors.js';

/** Names that both wires accept for a tool. */
export const NAME = /^[A-Za-z0-9_-]{1,64}$/;

export function checkName(kind: string, name: unknown): void {
  if (typeof name === 'string' && NAME.test(name)) return;
  throw new DefinitionError(`${kind} name is ${describe(name)}; expected 1-64 of A-Z a-z 0-9 _ -; rename it`);
}

/** A misspelt `requireConfirmation` or `interruptOn` would leave a tool ungated, so unknown keys are refused. */
export function checkKeys(where: string, definition: object, known: readonly string[]): void {
  const unknown = Object.keys(definition).find((key) => !known.includes(key));
  if (unknown === undefined) return;
  throw new DefinitionError(
    `${where} has the option "${unknown}"; expected one of ${known.join(', ')}; correct the name`,
  );
}

export function checkRange(where: string, value: unknown, most: number): void {
  if (value === undefined || (typeof value === 'number' && value > 0 && value <= most)) return;
  throw new DefinitionError(`${where} is ${describe(value)}; expected a number above 0 and at most ${most}; change it`);
}
