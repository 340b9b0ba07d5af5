import { createRequire } from 'node:module';
import { dirname, extname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

/*
 * Where this copy of the package keeps its files, for whoever bundles an agent. It holds plain values, since
 * esbuild's synchronous API takes no plugins:
 *
 *   buildSync({ entryPoints: [ownFile('lambda/model')], alias: packageAliases(), nodePaths: fallbackNodePaths() })
 */

const THIS_FILE = fileURLToPath(import.meta.url);

export const PACKAGE_NAME = 'countersign-cdk';

/** The folder that holds `lib/` and `lambda/`: the checkout when run from source, else the package's `dist/`. */
export const CODE_ROOT = join(dirname(THIS_FILE), '..', '..');

/** `.ts` from source, `.js` once built. */
const EXTENSION = extname(THIS_FILE);

/** The folder that holds this package's `package.json`. */
export const PACKAGE_ROOT = EXTENSION === '.ts' ? CODE_ROOT : dirname(CODE_ROOT);

/** The absolute path of one of our modules, named without its extension: `ownFile('lambda/api')`. */
export function ownFile(name: string): string {
  return join(CODE_ROOT, `${name}${EXTENSION}`);
}

/** esbuild's `alias`: each entry point leads to this very copy, whatever the agent's folder has installed. */
export function packageAliases(): Record<string, string> {
  return {
    [PACKAGE_NAME]: ownFile('lib/index'),
    [`${PACKAGE_NAME}/cdk`]: ownFile('lib/cdk/index'),
    [`${PACKAGE_NAME}/client`]: ownFile('lib/client/index'),
    [`${PACKAGE_NAME}/local`]: ownFile('lib/local/index'),
    [`${PACKAGE_NAME}/testing`]: ownFile('lib/testing/index'),
  };
}

/**
 * esbuild's `nodePaths`: the `node_modules` that holds our zod. esbuild looks there last, so an agent in a folder
 * with nothing installed finds zod, and the user's own copy wins.
 */
export function fallbackNodePaths(): string[] {
  return [dirname(dirname(createRequire(import.meta.url).resolve('zod/package.json')))];
}
