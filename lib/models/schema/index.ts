import type { JsonObject } from '../../core/base/json.js';
import { objectOf } from '../fields.js';
import { asOneObject, withNote } from './combine.js';
import { commonForm, keepOnly } from './common.js';
import { geminiForm } from './gemini.js';
import { withoutReferences } from './references.js';

/*
 * A provider that refuses one tool's schema refuses every request of the agent. So the model is shown a simpler
 * schema, with the rest in its descriptions. Arguments are still checked against the tool's own schema.
 */

export type Dialect = 'common' | 'claude' | 'gemini';

const REFUSED_AT_ROOT = ['anyOf', 'enum', 'const'];
const CLAUDE_PARAMETER_NAME = /^[\w.-]{1,64}$/;

function rootForm(schema: JsonObject): JsonObject {
  const root = commonForm(asOneObject(withoutReferences(schema)));
  return { ...keepOnly(root, (key) => !REFUSED_AT_ROOT.includes(key)), properties: root.properties ?? {} };
}

/** Anthropic refuses names such as `$top` and `ids[]` among the root's properties. The model can still send them. */
function claudeForm(root: JsonObject): JsonObject {
  const entries = Object.entries(objectOf(root.properties));
  const refused = entries.filter(([name]) => !CLAUDE_PARAMETER_NAME.test(name));
  if (refused.length === 0) return root;
  const properties = Object.fromEntries(entries.filter(([name]) => CLAUDE_PARAMETER_NAME.test(name)));
  const note = `Further properties, to be sent under exactly these names: ${JSON.stringify(Object.fromEntries(refused))}`;
  return withNote({ ...root, properties, additionalProperties: true }, note);
}

const FORMS: Record<Dialect, (root: JsonObject) => JsonObject> = {
  common: (root) => root,
  claude: claudeForm,
  gemini: geminiForm,
};

/** Every step sends the same tools again. */
const cache = new WeakMap<JsonObject, Partial<Record<Dialect, JsonObject>>>();

/** A tool's schema in a form that the provider takes. */
export function schemaFor(dialect: Dialect, schema: JsonObject): JsonObject {
  const forms = cache.get(schema) ?? {};
  cache.set(schema, forms);
  forms[dialect] ??= FORMS[dialect](rootForm(schema));
  return forms[dialect];
}
