import { DefinitionError } from '../core/base/errors.js';

/** Refuses a misspelt option. The rest of the package does this with zod, which is too large for the client. */
export function checkKnownOptions(where: string, options: object, known: readonly string[]): void {
  const unknown = Object.keys(options).find((key) => !known.includes(key));
  if (unknown === undefined) return;
  throw new DefinitionError(
    `${where} has the option "${unknown}"; expected one of ${known.join(', ')}; correct the name`,
  );
}
