import { join } from 'node:path';
import { build, REQUIRE } from './build.js';
import { type Files, mapTexts, withFolder, writeFiles } from './files.js';

/*
 * The last pass over a function that holds the user's code, which shortens its cold start. esbuild starts a chunk
 * wherever two `import()`s differ in what they share. The AWS SDK has so many that a function would start by loading
 * some 25 files, and Node takes about as long to find and link each as to parse 10 kB.
 */

const STATIC_IMPORT = /(?:from|import)"\.\/([\w-]+\.mjs)"/g;
const LAZY_IMPORT = /import\("\.\/([\w-]+\.mjs)"\)/g;
const BUILT_IN_IMPORT = /import ?(?:\* ?as )?([\w$]+)?,?(\{[\w$, ]*\})? ?from("node:[\w/]+");/g;

function filesNamedIn(text: string | undefined, pattern: RegExp): string[] {
  return [...(text ?? '').matchAll(pattern)].flatMap(([, file]) => file ?? []);
}

/**
 * Takes Node's modules as `require` would. An `import` reads every export, which loads parts of Node that nothing here
 * uses. The declarations join the banner's line, and blanks stay behind, so that source maps stay true.
 */
function withoutBuiltInImports(text: string): string {
  let declarations = '';
  const rest = text.replace(BUILT_IN_IMPORT, (statement, whole?: string, names?: string, module?: string) => {
    for (const binding of [whole, names?.replaceAll(' as ', ':')]) {
      if (binding) declarations += `var ${binding}=process.getBuiltinModule(${module});`;
    }
    return ' '.repeat(statement.length);
  });
  return declarations + rest;
}

/**
 * Splits a function's files anew, so that all that `index.mjs` loads at once is one chunk, less what only the other
 * functions use. `external` names imports that are not among the files. The entry point comes back as `entry-NAME.mjs`.
 */
export function regroup(files: Files, name: string, external: string[]): Files {
  // Once every lazy chunk imports all of these, which are loaded by then anyway, esbuild sees no difference between them.
  const startup = filesNamedIn(files.get('index.mjs'), STATIC_IMPORT).map((file) => `import './${file}';\n`);
  const lazy = new Set([...files.values()].flatMap((text) => filesNamedIn(text, LAZY_IMPORT)));
  const sources = mapTexts(files, (text, file) => (lazy.has(file) ? text + startup.join('') : text));
  const built = withFolder((folder) => {
    writeFiles(sources, folder);
    return build({
      entryPoints: [{ in: join(folder, 'index.mjs'), out: name }],
      outdir: folder,
      banner: REQUIRE,
      packages: 'external',
      external,
      sourcemap: files.has('index.mjs.map'),
      sourcesContent: false,
    }).files;
  });
  const entry = `entry-${name}.mjs`;
  // These hold none of the user's code, which is always loaded lazily.
  const ours = [entry, ...filesNamedIn(built.get(entry), STATIC_IMPORT)];
  return mapTexts(built, (text, file) => (ours.includes(file) ? withoutBuiltInImports(text) : text));
}
