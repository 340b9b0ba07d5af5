/* What providers are reported to refuse in a tool's schema. */

const GEMINI_FIELDS = `type format title description nullable enum default items minItems maxItems properties required
  minLength maxLength pattern minimum maximum anyOf`.split(/\s+/);

/** Why a provider would refuse the tools of this request body, or `undefined` if it would not. */
export function toolsProblem(body: any): string | undefined {
  for (const tool of body.tools ?? []) {
    const { name, parameters } = tool.function ?? tool;
    const [problem] = problemsOf(body.model, parameters);
    if (problem) return `Invalid schema for function '${name}': ${problem}`;
  }
  return undefined;
}

function* problemsOf(model: string, root: any) {
  const isGemini = /gemini/.test(model);
  if (isGemini && root === undefined) return;
  if (root.type !== 'object') yield 'the root is not an object';
  if (!isGemini && !root.properties) yield 'object schema missing properties';
  for (const key of ['anyOf', 'oneOf', 'allOf', 'enum', 'not']) if (key in root) yield `${key} at the top level`;
  if (/claude/.test(model) && Object.keys(root.properties).some((key) => !/^[\w.-]{1,64}$/.test(key))) {
    yield 'property keys should match the pattern';
  }
  for (const schema of schemasIn(root)) {
    if (typeof schema !== 'object' || Array.isArray(schema)) yield `${JSON.stringify(schema)} is not a schema`;
    if ([schema.type].flat().includes('array') && !schema.items) yield 'array schema missing items';
    if (typeof schema.exclusiveMinimum === 'boolean' || typeof schema.required === 'boolean') yield 'not draft 2020-12';
    if (schema.pattern && /^[^^]|[^$]$|\(\?|\\/.test(schema.pattern)) yield 'the pattern cannot be converted';
    if (schema.maxLength >= 2_000) yield 'failed to parse grammar';
    if (isGemini) yield* geminiProblems(schema);
  }
}

function* geminiProblems(schema: any) {
  for (const key of Object.keys(schema)) if (!GEMINI_FIELDS.includes(key)) yield `unknown name "${key}"`;
  if (schema.anyOf ? Object.keys(schema).length > 1 : typeof schema.type !== 'string') yield 'one type, or anyOf alone';
  if (schema.enum && (schema.type !== 'string' || schema.enum.includes(''))) yield 'enum is for text that is not empty';
  if (schema.format && schema.format !== 'date-time') yield 'unsupported format';
  if (schema.properties && (schema.type !== 'object' || Object.keys(schema.properties).length === 0)) {
    yield 'properties are for objects, and should be non-empty';
  }
  if (schema.items && schema.type !== 'array') yield 'items are for arrays';
  if (schema.required?.some((name: string) => !schema.properties?.[name])) yield 'a required property is not defined';
}

function* schemasIn(schema: any): Generator<any> {
  yield schema;
  const { properties = {}, $defs = {}, anyOf = [], oneOf = [], allOf = [], items } = schema;
  const children = [...Object.values(properties), ...Object.values($defs), ...anyOf, ...oneOf, ...allOf];
  for (const child of items === undefined ? children : [...children, items]) yield* schemasIn(child);
}
