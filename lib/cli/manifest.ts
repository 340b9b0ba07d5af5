import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PACKAGE_ROOT } from '../loader/resolve.js';

export interface Manifest {
  readonly version: string;
  readonly dependencies?: Readonly<Record<string, string>>;
  readonly devDependencies?: Readonly<Record<string, string>>;
}

/** The `package.json` in a folder, by default our own. */
export function readManifest(folder = PACKAGE_ROOT): Manifest {
  return JSON.parse(new TextDecoder().decode(readFileSync(join(folder, 'package.json'))));
}
