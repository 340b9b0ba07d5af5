// Replaces large libraries, of which we use little, with bundles of just what we import from them.
import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, relative, resolve, sep } from 'node:path';
import { build } from 'esbuild';
import { ENTRY_POINTS, modulesReachedFrom } from './modules.mjs';

/** The bundles in dist/vendor, with the packages in each. They are CommonJS, so both module systems share one copy. */
const BUNDLES = {
  'aws-sdk': /^@(aws-sdk|smithy)\/(?!client-bedrock-runtime$|node-http-handler$)/,
  bedrock: /^@(aws-sdk\/client-bedrock-runtime|smithy\/node-http-handler)$/,
  jose: /^jose$/,
  mcp: /^@modelcontextprotocol\/client/,
  'mcp-server': /^@modelcontextprotocol\/server/,
  openai: /^openai\//,
  'openid-client': /^openid-client$/,
};

/** The MCP libraries' own builds have these inside them, so esbuild does not see them as packages. */
const INSIDE_MCP = [
  '@cfworker/json-schema',
  'ajv',
  'ajv-formats',
  'content-type',
  'fast-deep-equal',
  'fast-uri',
  'json-schema-traverse',
];

/** `import A, { b, c as d } from 'x'` and `const { b, c } = await import('x')`, as tsc prints them. */
const STATIC_IMPORT = /^import (?:(\w+),? )?(?:\{([^}]*)\} )?from '([^']+)'/gm;
const LAZY_IMPORT = /\{([^{}]*)\} = await import\('([^']+)'\)/g;

/** Classes that `client.post(…).asResponse()` with an API key never reaches, by a pattern for their file. */
const UNUSED_IN_OPENAI = {
  'core.streaming': 'Stream',
  'core.pagination': 'PagePromise',
  'auth.workload-identity-auth': 'WorkloadIdentityAuth',
};

/**
 * OpenAI's client makes an object for each of its APIs, such as `client.videos`, so none of them can be shaken out.
 * They are three quarters of its code, and we only call `client.post`.
 */
const withoutOpenaiResources = {
  name: 'without-openai-resources',
  setup(hooks) {
    hooks.onLoad({ filter: /[\\/]openai[\\/]client\.mjs$/ }, ({ path }) => {
      const contents = readFileSync(path, 'utf8')
        .replace(/^import .* from "\.\/(?:resources\/.*|core\/uploads\.mjs)";$/gm, '')
        .replace(/^ +this\.\w+ = new API\.\w+\(this\);$/gm, '')
        .replace(/^OpenAI\.(?!OpenAI |DEFAULT_TIMEOUT )\w+ = [\w.]+;$/gm, '');
      const left = /^(?! *(?:\*|\/\/)).*(?:\b(?:API|Uploads)\.\w|\/resources\/).*/m.exec(contents);
      if (left) throw new Error(`${path} no longer uses its resources as it did: ${left[0]}`);
      return { contents };
    });
    for (const [file, name] of Object.entries(UNUSED_IN_OPENAI)) {
      hooks.onLoad({ filter: new RegExp(`openai.${file}\\.mjs$`) }, () => ({ contents: `export class ${name} {}` }));
    }
  },
};

/** The exported names in a list such as `a, b as c` or `a, b: c`. */
function namesIn(list) {
  return list.split(',').flatMap((item) => /\w+/.exec(item)?.[0] ?? []);
}

/** Points a module's imports of these packages at the bundle. Returns the lines that the bundle needs for them. */
function redirectImports(file, packages, bundle) {
  const target = relative(dirname(file), bundle).replaceAll(sep, '/');
  const lines = [];
  const reExport = (names, from) => lines.push(...names.map((name) => `export { ${name} } from '${from}';`));
  const source = readFileSync(file, 'utf8')
    .replace(STATIC_IMPORT, (statement, defaultName, list = '', from) => {
      if (!packages.test(from)) return statement;
      // Loaders disagree on what the default export of CommonJS is, so it gets a name.
      reExport([...namesIn(list), ...(defaultName ? [`default as ${defaultName}`] : [])], from);
      return `import {${defaultName ? ` ${defaultName},` : ''}${list}} from '${target}'`;
    })
    .replace(LAZY_IMPORT, (statement, list, from) => {
      if (!packages.test(from)) return statement;
      reExport(namesIn(list), from);
      return `{${list}} = await import('${target}')`;
    });
  if (lines.length > 0) writeFileSync(file, source);
  return lines;
}

/** Writes the bundles, and returns the files that went into them. */
export async function vendorLibraries() {
  const modules = [...(await modulesReachedFrom(ENTRY_POINTS)).keys()];
  const builds = Object.entries(BUNDLES).map(async ([name, packages]) => {
    const outfile = resolve(`dist/vendor/${name}.cjs`);
    const lines = new Set(modules.flatMap((file) => redirectImports(file, packages, outfile)));
    const { metafile } = await build({
      stdin: { contents: [...lines].join('\n'), resolveDir: '.' },
      outfile,
      bundle: true,
      external: ['zod'],
      platform: 'node',
      format: 'cjs',
      target: 'node20',
      // The AWS SDK's ES modules can be shaken, and its CommonJS cannot.
      mainFields: ['module', 'main'],
      // Jest's loader has no `import()`.
      supported: { 'dynamic-import': false },
      // On Node 20 the AWS SDK warns about its later releases, which say nothing of the copy in this package.
      define: { 'process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED': '"true"' },
      plugins: [withoutOpenaiResources],
      minify: true,
      // A model's first request waits for this one to load, and none of its errors reaches a user.
      keepNames: name !== 'openai',
      metafile: true,
      logLevel: 'warning',
    });
    return Object.keys(metafile.inputs);
  });
  return [...(await Promise.all(builds)).flat(), ...INSIDE_MCP.map((name) => `node_modules/${name}/package.json`)];
}
