import { existsSync, realpathSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { type BuildFailure, type BuildOptions, formatMessagesSync } from 'esbuild';
import { DefinitionError } from '../../core/base/errors.js';
import { CODE_ROOT, fallbackNodePaths, ownFile, packageAliases } from '../../loader/resolve.js';
import { type Build, build } from './build.js';
import { type Files, mapTexts, withFolder, writeFiles } from './files.js';
import { findPackage, lookupFolders } from './packages.js';
import { regroup } from './regroup.js';
import { type AgentEntryName, type ServiceEntryName, SHARED_FILES, serviceFiles, withAgentRuntime } from './runtime.js';
import type { AgentSource } from './source.js';

/*
 * A function that holds the user's code goes through esbuild three times, and each pass parses what the one before wrote:
 * `buildUserCode` bundles that code alone, `buildWithAgent` joins it to our runtime, and `regroup` splits the result anew.
 * So whatever one pass must leave alone, such as an external module, the later ones must leave alone too.
 */

export type EntryName = ServiceEntryName | AgentEntryName;

const SCRIPT = /(?:chunk-[A-Z0-9]{8}|entry-(?:api|control|relay|stream|model|tools|inspect))\.mjs/g;

const LEFT_OUT = 'chunk-left-out.mjs';

function agentOptions({ nodeModules = [], externalModules = [], sourceMap }: AgentSource): BuildOptions {
  return {
    nodePaths: fallbackNodePaths(),
    external: [...nodeModules, ...externalModules],
    define: { __dirname: 'import.meta.dirname', __filename: 'import.meta.filename' },
    sourcemap: sourceMap,
    sourcesContent: false,
    // Syntax is left to the last pass. Minifying it turns `import(name)` into `import("pkg")`, which the next would bundle.
    minify: false,
    minifyWhitespace: true,
    minifyIdentifiers: true,
  };
}

/** The ES modules of our zod, by each path that leads to them, since esbuild tests a path before it follows links. */
function ownZodFiles(entry: string): string[] {
  const own = findPackage('zod', CODE_ROOT);
  const paths = [dirname(entry), CODE_ROOT].flatMap(lookupFolders).map((folder) => join(folder, 'zod'));
  return [...(own ? [own] : []), ...paths.filter((path) => existsSync(path) && realpathSync(path) === own)].flatMap(
    (folder) => ['index.js', 'mini/index.js', 'v4/*.js', 'v4-mini/index.js'].map((file) => join(folder, file)),
  );
}

/**
 * The user's code and packages, less what they share with our runtime. They are a pass of their own, since well-known
 * packages break unless taken by their `main`, and since keeping names in all the rest would slow every cold start.
 */
function buildUserCode(entry: string, source: AgentSource, outdir: string): Build {
  const options = agentOptions(source);
  return build({
    ...options,
    entryPoints: [{ in: entry, out: 'agent' }],
    outdir,
    alias: packageAliases(),
    external: [...(options.external ?? []), ...SHARED_FILES, ...ownZodFiles(entry)],
    // Libraries go by the names of classes, and stack traces by those of functions.
    keepNames: true,
  });
}

function explain(failure: unknown, { entry }: AgentSource): unknown {
  const { errors } = failure as Partial<BuildFailure>;
  if (!errors || !entry) return failure;
  const details = formatMessagesSync(
    errors.slice(0, 3).map((error) => ({ ...error, notes: [] })),
    { kind: 'error', color: false },
  );
  return new DefinitionError(
    `${entry} cannot be bundled; correct it, install what it imports, or list a package that has native ` +
      `code in bundling.nodeModules\n\n${details.join('').trimEnd()}`,
  );
}

/**
 * Makes `import { z } from 'zod'` an `import * as z`, which has the same members. Only from that can esbuild shake
 * what is unused, such as zod's messages in every language. The length stays the same, so that source maps stay true.
 */
function withShakableZod(text: string): string {
  return text.replace(/import\{z as ([\w$]+)\}(from"[^"]*\/zod\/(?:v4\/|mini\/)?index\.js")/g, (whole, name, from) =>
    `import*as ${name} ${from}`.padEnd(whole.length),
  );
}

/** Joins our runtime, the user's code and one copy of what they share. */
function buildWithAgent(source: AgentSource, runtime: string, names: AgentEntryName[], folder: string): Build {
  const { entry } = source;
  const user = entry === undefined ? undefined : buildUserCode(entry, source, folder);
  if (user) writeFiles(mapTexts(user.files, withShakableZod), folder);
  const options = agentOptions(source);
  const { files, fileOf } = build({
    ...options,
    entryPoints: names.map((name) => ({ in: join(runtime, `entry-${name}.mjs`), out: name })),
    outdir: '.',
    alias: { 'countersign-entry': user ? join(folder, 'entry-agent.mjs') : ownFile('lambda/agent') },
    define: { ...options.define, COUNTERSIGN_HAS_ENTRY: String(user !== undefined) },
  });
  const portable = (text: string): string =>
    [runtime, folder].reduce(
      (rest, each) => rest.replaceAll(relative('.', each).replaceAll(sep, '/'), 'countersign'),
      text,
    );
  return {
    files: mapTexts(files, portable),
    fileOf,
    inputs: user?.inputs ?? [],
  };
}

function buildFunctions(source: AgentSource): Build {
  const withEntry: AgentEntryName[] = source.inspectOnly ? ['inspect'] : ['inspect', 'model', 'tools'];
  const names: AgentEntryName[] = source.entry === undefined ? ['tools'] : withEntry;
  try {
    return withAgentRuntime(names, (runtime) => withFolder((folder) => buildWithAgent(source, runtime, names, folder)));
  } catch (failure) {
    throw explain(failure, source);
  }
}

const agentBuilds = new WeakMap<AgentSource, Build>();

/** The functions that hold the user's code, built once for each agent. */
export function agentBuild(source: AgentSource): Build {
  const built = agentBuilds.get(source) ?? buildFunctions(source);
  agentBuilds.set(source, built);
  return built;
}

/** The chunk with the Bedrock SDK, unless the user's code calls `bedrockModel`, as it may inside a tool or a `Model`. */
function spareBedrockChunk({ fileOf }: Build): string | undefined {
  return fileOf.has(ownFile('lib/models/bedrock/index')) ? undefined : fileOf.get(ownFile('lib/models/bedrock/client'));
}

/** The entry point as `index.mjs`, and the chunks that it reaches, less the `spare` one. */
function filesOf(name: EntryName, files: Files, spare?: string): Files {
  const reached = new Map([[`entry-${name}.mjs`, 'index.mjs']]);
  // esbuild's hash of a chunk covers its sources' paths. A number of the same length keeps source maps true.
  const reach = (script: string): string => {
    if (script === spare) return LEFT_OUT;
    if (!files.has(script)) return script;
    const renamed = reached.get(script) ?? `chunk-${String(reached.size).padStart(8, '0')}.mjs`;
    reached.set(script, renamed);
    return renamed;
  };
  const own = new Map<string, string>();
  for (const [script, renamed] of reached) {
    for (const suffix of ['', '.map']) {
      const text = files.get(script + suffix);
      if (text !== undefined) own.set(renamed + suffix, text.replace(SCRIPT, reach));
    }
  }
  return own;
}

function agentFiles(name: EntryName, source: AgentSource, namesBedrock: boolean): Files {
  const built = agentBuild(source);
  const files = filesOf(name, built.files, namesBedrock ? undefined : spareBedrockChunk(built));
  // The last pass names its chunks by hashes again, so they are numbered again.
  return filesOf(name, regroup(files, name, [`./${LEFT_OUT}`, ...(source.externalModules ?? [])]));
}

/** Writes one function's scripts. The same sources give the same bytes in any checkout. */
export function writeBundle(name: EntryName, outdir: string, source?: AgentSource, namesBedrock = false): void {
  writeFiles(source ? agentFiles(name, source, namesBedrock) : filesOf(name, serviceFiles()), outdir);
}
