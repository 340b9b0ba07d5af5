import { join } from 'node:path';
import type { Command } from 'commander';
import ts from 'typescript';
import { expect, test } from 'vitest';
import { createApi } from '../../lib/api/app.js';
import { buildProgram } from '../../lib/cli/program.js';
import { wireDeclarations } from '../../scripts/wire-declarations.mjs';

/* Programs are written against everything in these snapshots. Lines may be added; none may change or go. */

const lib = join(import.meta.dirname, '../../lib');
const ENTRIES = {
  'countersign-cdk': '',
  'countersign-cdk/cdk': 'cdk',
  'countersign-cdk/local': 'local',
  'countersign-cdk/testing': 'testing',
  'countersign-cdk/client': 'client',
};

test('the exports keep their names and types', async () => {
  const files = Object.values(ENTRIES).map((folder) => join(lib, folder, 'index.ts'));
  const options = { module: ts.ModuleKind.NodeNext, target: ts.ScriptTarget.ES2023, strict: true, types: ['node'] };
  // Programs see the wire types in their published form.
  const host = ts.createCompilerHost(options);
  host.readFile = (file) => (file === join(lib, 'core/wire/types.ts') ? wireDeclarations() : ts.sys.readFile(file));
  const program = ts.createProgram(files, options, host);
  const checker = program.getTypeChecker();
  const show = (type: ts.Type, flags = 0) =>
    checker.typeToString(
      type,
      undefined,
      ts.TypeFormatFlags.NoTruncation | ts.TypeFormatFlags.UseAliasDefinedOutsideCurrentScope | flags,
    );
  const isOursAndPublic = ({ declarations: [declaration] = [] }: ts.Symbol) =>
    declaration?.getSourceFile().fileName.startsWith(lib) &&
    !(ts.getCombinedModifierFlags(declaration) & ts.ModifierFlags.Private);

  function describe(exported: ts.Symbol) {
    const { name } = exported;
    const symbol = exported.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(exported) : exported;
    if (!(symbol.flags & ts.SymbolFlags.Type))
      return [`${name}: ${show(checker.getTypeOfSymbol(symbol), ts.TypeFormatFlags.UseStructuralFallback)}`];
    const type = checker.getDeclaredTypeOfSymbol(symbol);
    if (symbol.flags & ts.SymbolFlags.TypeAlias) return [`${name} = ${show(type, ts.TypeFormatFlags.InTypeAlias)}`];
    const constructors =
      symbol.flags & ts.SymbolFlags.Class ? checker.getTypeOfSymbol(symbol).getConstructSignatures() : [];
    const members = type.getProperties().filter(isOursAndPublic);
    return [
      ...constructors.map((signature) => `new ${name}${checker.signatureToString(signature)}`),
      ...members.map(
        (member) =>
          `${name}.${member.name}${member.flags & ts.SymbolFlags.Optional ? '?' : ''}: ${show(checker.getTypeOfSymbol(member))}`,
      ),
    ];
  }

  const sections = Object.keys(ENTRIES).map((entry, index) => {
    const module = checker.getSymbolAtLocation(program.getSourceFile(files[index]!)!)!;
    return [`# ${entry}`, ...checker.getExportsOfModule(module).flatMap(describe).sort()].join('\n');
  });
  await expect(`${sections.join('\n\n')}\n`).toMatchFileSnapshot('snapshots/exports.txt');
}, 300_000);

test('the routes keep their paths', async () => {
  const lines = createApi({} as any, { identify: () => undefined })
    .routes.filter(({ path }) => path.startsWith('/agent/') && path !== '/agent/openapi.json')
    .map(({ method, path }) => `${method} ${path.replace(/:(\w+)\{.*\}/, '{$1+}').replace(/:(\w+)/g, '{$1}')}\n`);
  await expect(lines.sort().join('')).toMatchFileSnapshot('snapshots/routes.txt');
});

test('the commands keep their arguments and flags', async () => {
  const lines = buildProgram(() => {}).commands.flatMap((command: Command) =>
    [command.usage(), ...command.options.map((option) => option.flags)].map((part) => `${command.name()} ${part}\n`),
  );
  await expect(lines.sort().join('')).toMatchFileSnapshot('snapshots/commands.txt');
});
