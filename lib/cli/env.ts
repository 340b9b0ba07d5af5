import { statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { parse } from 'dotenv';
import { readText } from './files.js';

/** Reads `.env` in the current folder, then the one beside the agent. A variable that has a value keeps it. */
export function loadEnv(agentFile = '.env'): void {
  for (const file of new Set([resolve('.env'), resolve(dirname(agentFile), '.env')])) {
    // Python projects often have a folder of that name.
    if (!statSync(file, { throwIfNoEntry: false })?.isFile()) continue;
    for (const [name, value] of Object.entries(parse(readText(file)))) process.env[name] ||= value;
  }
}
