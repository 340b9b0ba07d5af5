import { join } from 'node:path';
import ts from 'typescript';
import { beforeAll, expect, test } from 'vitest';
import { wireDeclarations } from '../../scripts/wire-declarations.mjs';

const wire = join(import.meta.dirname, '../../lib/core/wire');

let published: string;
beforeAll(() => {
  published = wireDeclarations();
});

test('the published wire types import neither a package nor a schema', () => {
  const imports = ts.preProcessFile(published).importedFiles.map(({ fileName }) => fileName);
  expect(imports).toContain('../base/json.js');
  expect(imports.filter((path) => !/^\.\.\/(agent|base|journal)\//.test(path))).toEqual([]);
});

test("a field's description is its doc comment", () => {
  expect(published).toMatch(/\/\*\* A group's name, or `owner`\. \*\/\s+readonly approvers: string;/);
  expect(published).toMatch(/\/\*\* Set when more follows than fits one reply\. \*\/\s+readonly next_cursor/);
  expect(published).toMatch(/\/\*\* A call as one caller sees it\. \*\/\s+export interface CallView /);
});

test('the published wire types are identical to the inferred ones', () => {
  const names = [...published.matchAll(/^export (?:interface|type) (\w+)/gm)].map(([, name]) => name);
  const files = {
    [join(wire, 'published.d.ts')]: published,
    [join(wire, 'mutable.d.ts')]: published.replace('readonly by:', 'by:'),
    [join(wire, 'compare.ts')]: `
      import type * as inferred from './types.js';
      import type * as published from './published.js';
      import type * as mutable from './mutable.js';
      // Unlike assignability, this tells read-only from mutable, and an optional field from none.
      type Identical<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
      ${names.map((name) => `const ${name}: Identical<inferred.${name}, published.${name}> = true;`).join('\n')}
      const noticesOneNestedChange: Identical<inferred.InboxPage, mutable.InboxPage> = false;`,
  };
  const options = { module: ts.ModuleKind.NodeNext, target: ts.ScriptTarget.ES2023, strict: true, types: ['node'] };
  const host = ts.createCompilerHost(options);
  host.fileExists = (file) => file in files || ts.sys.fileExists(file);
  host.readFile = (file) => files[file] ?? ts.sys.readFile(file);
  const program = ts.createProgram(Object.keys(files), options, host);
  const checker = program.getTypeChecker();
  const exportsOf = (name: string) =>
    checker
      .getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(join(wire, name))!)!)
      .map((symbol) => symbol.name)
      .sort();

  const problems = Object.keys(files).flatMap((file) => program.getSemanticDiagnostics(program.getSourceFile(file)));
  expect(ts.formatDiagnosticsWithColorAndContext(problems, host)).toBe('');
  expect(names).toContain('Run');
  expect(exportsOf('published.d.ts')).toEqual(exportsOf('types.ts'));
});
