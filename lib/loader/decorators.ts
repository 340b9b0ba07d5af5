import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { runInNewContext } from 'node:vm';
import { transformSync } from 'esbuild';

/*
 * With `emitDecoratorMetadata`, TypeScript records the types of decorated members, and dependency injection and ORMs
 * read them. esbuild ignores the option without a word, so those libraries would get `undefined`.
 */

const TYPESCRIPT_FILE = /\.[cm]?tsx?$/;
const INSTALLED = /(^|[\\/])node_modules[\\/]/;

function nearestTsconfig(folder: string): string | undefined {
  const file = join(folder, 'tsconfig.json');
  if (existsSync(file)) return file;
  return dirname(folder) === folder ? undefined : nearestTsconfig(dirname(folder));
}

/** `extends` names a file, with or without `.json`, or a package or folder that holds a tsconfig.json. */
function baseTsconfig(name: string, from: string): string | undefined {
  for (const candidate of [name, `${name}/tsconfig.json`]) {
    try {
      const file = createRequire(from).resolve(candidate);
      if (file.endsWith('.json')) return file;
    } catch {
      // esbuild too goes on without a base that it cannot find.
    }
  }
  return undefined;
}

/** The option's value, or `undefined` if neither this tsconfig nor those that it extends set it. */
function emitsMetadata(tsconfig: string | undefined, seen: readonly string[] = []): boolean | undefined {
  if (tsconfig === undefined || seen.includes(tsconfig)) return undefined;
  // JSON with comments and trailing commas is a JavaScript expression. esbuild has already accepted the file.
  const [config = {}] = runInNewContext(`[${readFileSync(tsconfig, 'utf8')}\n]`);
  const inherited = [config.extends ?? []]
    .flat()
    .map((name) => emitsMetadata(baseTsconfig(name, tsconfig), [...seen, tsconfig]));
  return config.compilerOptions?.emitDecoratorMetadata ?? inherited.findLast((value) => value !== undefined);
}

function hasDecorators(file: string, source: string): boolean {
  const tsconfigRaw = { compilerOptions: { experimentalDecorators: true } };
  const { code } = transformSync(source, { loader: file.endsWith('x') ? 'tsx' : 'ts', tsconfigRaw });
  return code.includes('__decorateClass');
}

/** Whether a file is one of the user's, has decorators, and is compiled with `emitDecoratorMetadata` by `tsc`. */
export function losesDecoratorMetadata(file: string): boolean {
  if (!TYPESCRIPT_FILE.test(file) || INSTALLED.test(file)) return false;
  const source = readFileSync(file, 'utf8');
  // Cheapest first: most files have no "@" outside of a package's name.
  if (!/(?<!['"])@/.test(source) || !emitsMetadata(nearestTsconfig(dirname(file)))) return false;
  return hasDecorators(file, source);
}
