// Bundles our side of the Lambda functions, so that a user's synth neither needs the AWS SDK nor waits for it to be parsed.
import { readdirSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { ENTRY_POINTS, modulesReachedFrom } from './modules.mjs';

/** Writes the bundles, removes the modules that only they needed, and returns the files that went into them. */
export async function prebuildLambda() {
  const handlers = readdirSync('dist/lambda')
    .filter((name) => name.endsWith('.js'))
    .map((name) => join('dist/lambda', name));
  const { prebuildRuntimes } = await import(pathToFileURL(resolve('dist/lib/cdk/bundling/runtime.js')).href);
  const { inputs, agentEntryPoints } = prebuildRuntimes();

  // Where only gates are served, synth puts lambda/agent.js in the place of the user's module.
  const needed = await modulesReachedFrom([...ENTRY_POINTS, ...agentEntryPoints, 'dist/lambda/agent.js']);
  for (const file of (await modulesReachedFrom(handlers)).keys()) {
    if (!needed.has(file)) rmSync(file);
  }
  return inputs;
}
