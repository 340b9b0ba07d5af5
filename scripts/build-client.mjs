// Builds packages/countersign-client/dist from lib/client: an ES module, a CommonJS module and their types.
import { rmSync, writeFileSync } from 'node:fs';
import { join, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import ts from 'typescript';
import { wireDeclarations } from './wire-declarations.mjs';

const ROOT = fileURLToPath(new URL('..', import.meta.url));
const ENTRY = join(ROOT, 'lib/client/index.ts');
const DIST = join(ROOT, 'packages/countersign-client/dist');

/** The IAM signer stays a file of its own, so that the client loads without the optional AWS packages. */
function buildCode(format, extension) {
  const separateSigner = {
    name: 'separate-signer',
    setup: (hooks) =>
      hooks.onResolve({ filter: /^\.\/sigv4\.js$/ }, () => ({ path: `./sigv4${extension}`, external: true })),
  };
  return build({
    absWorkingDir: ROOT,
    entryPoints: [ENTRY, 'lib/client/sigv4.ts'],
    outdir: DIST,
    outExtension: { '.js': extension },
    bundle: true,
    packages: 'external',
    platform: 'node',
    format,
    target: 'node20',
    supported: { 'dynamic-import': format === 'esm' },
    logLevel: 'warning',
    plugins: [separateSigner],
  });
}

/** A TypeScript program in which each of our files is replaced by its declarations. */
function declarationProgram() {
  const { config } = ts.readConfigFile(join(ROOT, 'tsconfig.json'), ts.sys.readFile);
  const options = { ...ts.convertCompilerOptionsFromJson(config.compilerOptions, ROOT).options, types: [] };
  const declarations = new Map();
  ts.createProgram([ENTRY], { ...options, declaration: true, emitDeclarationOnly: true, noCheck: true }).emit(
    undefined,
    (name, text) => declarations.set(name.replace(/\.d\.ts$/, '.ts'), text),
  );
  // The source infers the wire types from zod schemas, and this package must not need zod.
  declarations.set(join(ROOT, 'lib/core/wire/types.ts').replaceAll(sep, '/'), wireDeclarations());
  const host = ts.createCompilerHost(options);
  host.readFile = (name) => declarations.get(name) ?? ts.sys.readFile(name);
  return ts.createProgram([ENTRY], options, host);
}

/** One declaration file with the client's exports and the types that they name. It imports nothing. */
function bundleTypes(program) {
  const checker = program.getTypeChecker();
  const statements = new Map();

  function include(symbol) {
    const target = symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
    for (const declaration of target.declarations ?? []) {
      const file = declaration.getSourceFile();
      if (program.isSourceFileDefaultLibrary(file)) return;
      if (program.isSourceFileFromExternalLibrary(file)) {
        throw new Error(`The client's types use ${symbol.name} from ${file.fileName}; write that type out in full`);
      }
      const statement = ts.isVariableDeclaration(declaration) ? declaration.parent.parent : declaration;
      if (statement.parent !== file || statements.get(symbol.name) === statement) continue;
      if (statements.has(symbol.name))
        throw new Error(`Two of the client's types are named ${symbol.name}; rename one`);
      statements.set(symbol.name, statement);
      includeNamesIn(statement);
    }
  }

  function includeNamesIn(node) {
    const symbol = ts.isIdentifier(node) && checker.getSymbolAtLocation(node);
    if (symbol) include(symbol);
    ts.forEachChild(node, includeNamesIn);
  }

  const exported = checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(ENTRY)));
  exported.forEach(include);
  return [
    '/// <reference lib="es2022.error" />',
    ...[...statements.values()].map((node) =>
      node
        .getFullText()
        .trim()
        .replace(/^export /m, ''),
    ),
    `export { ${exported.map(({ name }) => name).join(', ')} };\n`,
  ].join('\n');
}

rmSync(DIST, { recursive: true, force: true });
await Promise.all([buildCode('esm', '.js'), buildCode('cjs', '.cjs')]);
const types = bundleTypes(declarationProgram());
for (const name of ['index.d.ts', 'index.d.cts']) writeFileSync(join(DIST, name), types);
