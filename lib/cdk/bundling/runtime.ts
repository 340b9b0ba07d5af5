import { readdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { BuildOptions } from 'esbuild';
import { CODE_ROOT, fallbackNodePaths, ownFile, PACKAGE_ROOT } from '../../loader/resolve.js';
import { type Build, build, REQUIRE } from './build.js';
import { mapTexts, withFolder, writeFiles } from './files.js';

/*
 * The runtime is our side of the Lambda functions, with the AWS SDK bundled in. The package ships it built. A checkout
 * builds it from the sources, once in each process, and never reads dist/.
 */

/** The functions that hold none of the user's code. */
const SERVICE_ENTRIES = ['api', 'control', 'relay', 'stream'] as const;
/** The entry points that the user's code is bundled into. */
const AGENT_ENTRIES = ['inspect', 'model', 'tools'] as const;

export type ServiceEntryName = (typeof SERVICE_ENTRIES)[number];
export type AgentEntryName = (typeof AGENT_ENTRIES)[number];

const IS_CHECKOUT = CODE_ROOT === PACKAGE_ROOT;
const PREBUILT_SERVICE = join(CODE_ROOT, 'lambda', 'service-runtime');
const PREBUILT_AGENT = join(CODE_ROOT, 'lambda', 'agent-runtime');

/** Our modules that both the runtime and the user's code import, as patterns for esbuild's `external`. */
export const SHARED_FILES = ['core', 'models'].map((layer) => join(realpathSync(CODE_ROOT), 'lib', layer, '*'));

const builds = new Map<string, Build>();

/**
 * What the Model function seldom loads: S3, and the SDK's sources of credentials other than Lambda's. The SDK's index
 * files lead to all that these use, such as XML, so built with the rest they would add 50 kB to every cold start.
 * Built apart, they bring a second copy of the SDK's core when they are needed. Each key is how its import path ends.
 */
const SELDOM_IN_MODEL: Readonly<Record<string, string>> = {
  bucket: ownFile('lib/aws/ports/bucket'),
  imds: '@smithy/credential-provider-imds',
  ...Object.fromEntries(
    ['http', 'ini', 'process', 'sso', 'web-identity'].map((name) => [name, `@aws-sdk/credential-provider-${name}`]),
  ),
};
const SELDOM_IMPORT = /import\("[^"]*\/(?:ports\/|credential-provider-)([a-z-]+)(?:\.[jt]s)?"\)/g;

/** What the user's code imports too is left out, so that the finished bundle has one copy of it, and so of each error class. */
const OUTSIDE_AGENT_RUNTIME = ['countersign-entry', 'zod', ...SHARED_FILES];

type Runtime = Pick<Build, 'files' | 'inputs'>;

/** Takes the AWS SDK's ES modules, which shake down to a much shorter cold start. */
function buildOnce(entryPoints: Readonly<Record<string, string>>, options: BuildOptions): Build {
  const key = Object.keys(entryPoints).join();
  const named = Object.entries(entryPoints).map(([name, source]) => ({ in: source, out: name }));
  const built =
    builds.get(key) ??
    build({ ...options, entryPoints: named, nodePaths: fallbackNodePaths(), mainFields: ['module', 'main'] });
  builds.set(key, built);
  return built;
}

function handlersOf(names: readonly string[]): Record<string, string> {
  return Object.fromEntries(names.map((name) => [name, ownFile(`lambda/${name}`)]));
}

function together(parts: readonly Runtime[]): Runtime {
  return { files: new Map(parts.flatMap(({ files }) => [...files])), inputs: parts.flatMap(({ inputs }) => inputs) };
}

function buildServiceRuntime(): Build {
  return buildOnce(handlersOf(SERVICE_ENTRIES), { banner: REQUIRE, outdir: '.' });
}

function buildModelRuntime(outdir: string): Runtime {
  const external = [...OUTSIDE_AGENT_RUNTIME, ...Object.values(SELDOM_IN_MODEL)];
  const { files, inputs } = buildOnce(handlersOf(['model']), { external, outdir });
  const linked = mapTexts(files, (text) => text.replace(SELDOM_IMPORT, 'import("./entry-$1.mjs")'));
  return together([{ files: linked, inputs }, buildOnce(SELDOM_IN_MODEL, { external: OUTSIDE_AGENT_RUNTIME, outdir })]);
}

/** Each entry is built alone, or it would load all that the others use of any module that it can reach. */
function buildAgentRuntime(names: readonly AgentEntryName[], outdir: string): Runtime {
  return together(
    names.map((name) =>
      name === 'model'
        ? buildModelRuntime(outdir)
        : buildOnce(handlersOf([name]), { external: OUTSIDE_AGENT_RUNTIME, outdir }),
    ),
  );
}

/** The finished scripts of the functions that hold none of the user's code, by file name. */
export function serviceFiles(): ReadonlyMap<string, string> {
  if (IS_CHECKOUT) return buildServiceRuntime().files;
  return new Map(
    readdirSync(PREBUILT_SERVICE).map((file) => [file, readFileSync(join(PREBUILT_SERVICE, file), 'utf8')]),
  );
}

/** Calls `use` with a folder that holds `entry-NAME.mjs` for each of the names, and the chunks that those import. */
export function withAgentRuntime<T>(names: readonly AgentEntryName[], use: (folder: string) => T): T {
  if (!IS_CHECKOUT) return use(PREBUILT_AGENT);
  return withFolder((folder) => {
    writeFiles(buildAgentRuntime(names, folder).files, folder);
    return use(folder);
  });
}

/** For the package's build, which calls the compiled copy of this module. `inputs` are the files that were bundled. */
export function prebuildRuntimes(): { inputs: string[]; agentEntryPoints: string[] } {
  const service = buildServiceRuntime();
  const agent = buildAgentRuntime(AGENT_ENTRIES, PREBUILT_AGENT);
  writeFiles(service.files, PREBUILT_SERVICE);
  writeFiles(agent.files, PREBUILT_AGENT);
  // Our package.json says that modules have no side effects, which would let synth drop chunks that do have some.
  writeFileSync(join(PREBUILT_AGENT, 'package.json'), '{ "type": "module", "sideEffects": true }\n');
  return {
    inputs: [...service.inputs, ...agent.inputs],
    agentEntryPoints: AGENT_ENTRIES.map((name) => join(PREBUILT_AGENT, `entry-${name}.mjs`)),
  };
}
