import { mkdir, mkdtemp, readdir, readFile, rm } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { join, relative } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { build, type Plugin } from 'esbuild';
import type TypeScript from 'typescript';

/*
 * Bundles the simulation with the product, so that chosen functions of the product can be swapped while it runs.
 * They are found by name, so moving one to another file or rewriting its body breaks no mutant.
 */

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** Runs in place of a function. It gets that function, bound to the same `this`, and then its arguments. */
export type Replacement = (this: any, original: (...args: any[]) => any, ...args: any[]) => unknown;

/** By the name of a top-level function, or by `Class.method`. */
export type Replacements = Readonly<Record<string, Replacement>>;

export type Simulation = typeof import('./explore.js') & {
  /** Runs `work` with these functions of the product replaced. */
  replacing<T>(replacements: Replacements, work: () => Promise<T>): Promise<T>;
};

interface Declaration {
  readonly name: string;
  readonly file: string;
  /** What to assign to, and the place in the file's text at which to do it. */
  readonly reference: string;
  readonly position: number;
}

function* declarationsIn(file: string, text: string): Iterable<Declaration> {
  // Required, since importing a CommonJS module of this size has Node scan it for exports first.
  const ts: typeof TypeScript = createRequire(import.meta.url)('typescript');
  for (const node of ts.createSourceFile(file, text, ts.ScriptTarget.Latest).statements) {
    // A function is hoisted, so it can be swapped before any other statement takes a reference to it.
    if (ts.isFunctionDeclaration(node) && node.name && node.body) {
      yield { name: node.name.text, file, reference: node.name.text, position: 0 };
    }
    if (!ts.isClassDeclaration(node) || !node.name) continue;
    for (const member of node.members) {
      if (!ts.isMethodDeclaration(member) || !ts.isIdentifier(member.name) || !member.body) continue;
      const isStatic = member.modifiers?.some(({ kind }) => kind === ts.SyntaxKind.StaticKeyword);
      const reference = `${node.name.text}${isStatic ? '' : '.prototype'}.${member.name.text}`;
      yield { name: `${node.name.text}.${member.name.text}`, file, reference, position: node.end };
    }
  }
}

/** The one declaration of each name under lib/. Throws otherwise, since a mutant that misses proves nothing. */
export async function findDeclarations(names: readonly string[], folder = join(ROOT, 'lib')): Promise<Declaration[]> {
  const paths = (await readdir(folder, { recursive: true })).filter((path) => /\.tsx?$/.test(path));
  const words = names.map((name) => name.split('.')[0]!);
  const all = await Promise.all(
    paths.map(async (path) => {
      const file = join(folder, path);
      const text = await readFile(file, 'utf8');
      return words.some((word) => text.includes(word)) ? [...declarationsIn(file, text)] : [];
    }),
  );
  return [...new Set(names)].map((name) => {
    const found = all.flat().filter((declaration) => declaration.name === name);
    if (found.length === 1) return found[0]!;
    const places = found.map(({ file }) => relative(ROOT, file)).join(' and ') || 'no file under lib/';
    throw new Error(`"${name}" is declared in ${places}; expected exactly one; update test/simulation/mutants.ts`);
  });
}

/** The bundle's entry. The product's modules reach `replaceable` through the name `mutations`. */
const ENTRY = "export * from './explore.js'; export { replacements } from 'mutations';";
const MUTATIONS = `
  export const replacements = { current: {} };
  export const replaceable = (name, original) => function (...args) {
    const replacement = replacements.current[name];
    return replacement ? replacement.call(this, original.bind(this), ...args) : original.apply(this, args);
  };`;

function makeReplaceable(declarations: readonly Declaration[], bundled: Set<string>): Plugin {
  return {
    name: 'mutations',
    setup(bundler) {
      bundler.onResolve({ filter: /^mutations$/ }, ({ path }) => ({ path, namespace: 'mutations' }));
      bundler.onLoad({ filter: /./, namespace: 'mutations' }, () => ({ contents: MUTATIONS }));
      bundler.onLoad({ filter: /\.tsx?$/ }, async ({ path }) => {
        const own = declarations.filter(({ file }) => file === path).sort((a, b) => b.position - a.position);
        if (own.length === 0) return undefined;
        let text = await readFile(path, 'utf8');
        for (const { name, reference, position } of own) {
          const swap = `;${reference} = $replaceable('${name}', ${reference});`;
          text = text.slice(0, position) + swap + text.slice(position);
          bundled.add(name);
        }
        return { contents: `import { replaceable as $replaceable } from 'mutations';${text}`, loader: 'default' };
      });
    },
  };
}

/** The simulation and the product as one bundle, in which `names` can be replaced. The source is never touched. */
export async function loadSimulation(names: readonly string[] = []): Promise<Simulation> {
  const declarations = names.length > 0 ? await findDeclarations(names) : [];
  const bundled = new Set<string>();
  // Inside node_modules, so that the bundle finds the packages.
  const cache = join(ROOT, 'node_modules', '.cache');
  await mkdir(cache, { recursive: true });
  const folder = await mkdtemp(join(cache, 'simulation-'));
  const outfile = join(folder, 'explore.mjs');
  try {
    await build({
      stdin: { contents: ENTRY, resolveDir: join(ROOT, 'test/simulation') },
      outfile,
      bundle: true,
      packages: 'external',
      platform: 'node',
      format: 'esm',
      plugins: [makeReplaceable(declarations, bundled)],
    });
    const unused = names.filter((name) => !bundled.has(name));
    if (unused.length > 0) throw new Error(`The simulation does not import the file of ${unused.join(', ')}`);
    const { replacements, ...simulation } = await import(pathToFileURL(outfile).href);
    return {
      ...simulation,
      async replacing(chosen, work) {
        replacements.current = chosen;
        try {
          return await work();
        } finally {
          replacements.current = {};
        }
      },
    };
  } finally {
    await rm(folder, { recursive: true });
  }
}
