import { DefinitionError, describe } from '../base/errors.js';
import { isObject, jsonBytes } from '../base/json.js';
import { checkLimit, LIMITS } from '../base/limits.js';

/** What a tool's own code looked up for the approver, by label: `{ 'Order total': 620 }`. */
export type Facts = Readonly<Record<string, string | number | boolean>>;

/** Checks what a tool's `facts` returned, and copies it. A label whose value is `undefined` is left out. */
export function checkFacts(returned: unknown): Facts {
  if (!isObject(returned) || ![Object.prototype, null].includes(Object.getPrototypeOf(returned))) {
    throw new DefinitionError(`facts returned ${describe(returned)}; expected an object of labels and values`);
  }
  const entries = Object.entries(returned).filter(([, value]) => value !== undefined);
  for (const [label, value] of entries) {
    if (typeof value === 'string' || typeof value === 'boolean' || Number.isFinite(value)) continue;
    throw new DefinitionError(
      `The fact ${describe(label)} is ${describe(value)}; expected text, a finite number or a boolean; convert it`,
    );
  }
  const facts = Object.fromEntries(entries) as Facts;
  checkLimit('The object of facts', jsonBytes(facts), LIMITS.factsBytes, 'bytes', 'move long text to the preview');
  return facts;
}
