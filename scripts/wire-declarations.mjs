// The published form of lib/core/wire/types.ts. The source infers its types from zod schemas; this spells them out,
// so that a package with no zod can ship them and editors show each field's description.
import { fileURLToPath } from 'node:url';
import ts from 'typescript';

const SOURCE = fileURLToPath(new URL('../lib/core/wire/types.ts', import.meta.url));

/** The text of the last `.describe('…')` on a field's schema, which may be written in place or be a constant. */
function descriptionOf(checker, node) {
  if (!node) return undefined;
  if (ts.isPropertyAssignment(node) || ts.isVariableDeclaration(node)) return descriptionOf(checker, node.initializer);
  if (ts.isShorthandPropertyAssignment(node)) {
    return descriptionOf(checker, checker.getShorthandAssignmentValueSymbol(node)?.valueDeclaration);
  }
  if (ts.isIdentifier(node)) return descriptionOf(checker, checker.getSymbolAtLocation(node)?.valueDeclaration);
  if (!ts.isCallExpression(node) || !ts.isPropertyAccessExpression(node.expression)) return undefined;
  if (node.expression.name.text !== 'describe') return descriptionOf(checker, node.expression.expression);
  const [text] = node.arguments;
  if (ts.isStringLiteralLike(text)) return text.text;
  throw new Error(`A wire schema has .describe(${text.getText()}); expected one string literal; write the text there`);
}

/** Functions that write a type as source text. They call a type by its name wherever `named` has one for it. */
function typeWriter(checker, named) {
  const membersOf = (type) => (type.isUnion() ? type.types : [type]);
  const fieldNames = (type) =>
    String(
      type
        .getProperties()
        .map(({ name }) => name)
        .sort(),
    );
  const isSame = (a, b) =>
    a === b ||
    (fieldNames(a) === fieldNames(b) && checker.isTypeAssignableTo(a, b) && checker.isTypeAssignableTo(b, a));
  const widestFirst = named.toSorted((a, b) => membersOf(b.type).length - membersOf(a.type).length);

  function writeFields(type) {
    const fields = type.getProperties().map((field) => {
      const description = descriptionOf(checker, field.declarations?.[0]);
      const comment = description ? `/** ${description.replaceAll('*/', '*\\/')} */\n` : '';
      const mark = field.flags & ts.SymbolFlags.Optional ? '?' : '';
      return `${comment}readonly ${field.name}${mark}: ${write(checker.getTypeOfSymbol(field))};\n`;
    });
    return `{\n${fields.join('')}}`;
  }

  function writeUnnamed(type) {
    if (checker.isArrayType(type)) {
      const item = write(checker.getTypeArguments(type)[0]);
      return /^\w+$/.test(item) ? `readonly ${item}[]` : `readonly (${item})[]`;
    }
    if (type.flags & ts.TypeFlags.Object && !type.getStringIndexType()) return writeFields(type);
    return checker.typeToString(type, undefined, ts.TypeFormatFlags.NoTruncation);
  }

  function write(type) {
    let rest = membersOf(type).filter(({ flags }) => !(flags & ts.TypeFlags.Undefined));
    const names = [];
    for (const candidate of widestFirst) {
      const members = membersOf(candidate.type);
      if (!members.every((member) => rest.some((other) => isSame(member, other)))) continue;
      rest = rest.filter((other) => !members.some((member) => isSame(member, other)));
      names.push(candidate.name);
    }
    return [...names, ...rest.map(writeUnnamed)].join(' | ');
  }

  return { writeFields, writeUnion: (type) => membersOf(type).map(writeUnnamed).join(' | ') };
}

/** Returns the text to publish as `lib/core/wire/types.d.ts`. It imports only types from the rest of `lib/core`. */
export function wireDeclarations() {
  const options = { module: ts.ModuleKind.NodeNext, target: ts.ScriptTarget.ES2023, strict: true, types: ['node'] };
  const program = ts.createProgram([SOURCE], options);
  const checker = program.getTypeChecker();
  const file = program.getSourceFile(SOURCE);
  const exported = checker.getExportsOfModule(checker.getSymbolAtLocation(file));
  const { writeFields, writeUnion } = typeWriter(checker, [
    ...exported.map((symbol) => ({ name: symbol.name, type: checker.getDeclaredTypeOfSymbol(symbol) })),
    { name: 'boolean', type: checker.getBooleanType() },
  ]);

  /** A node's source with its leading comments, and with each `Infer<…>` in it spelt out. */
  function rewrite(node) {
    const comments = file.text.slice(node.pos, node.getStart());
    if (ts.isImportDeclaration(node) && node.moduleSpecifier.text.startsWith('./')) return '';
    if (ts.isInterfaceDeclaration(node) && node.heritageClauses?.[0].getText().includes('Infer<')) {
      const head = file.text.slice(node.getStart(), node.name.end);
      return `${comments}${head} ${writeFields(checker.getTypeAtLocation(node))}`;
    }
    if (ts.isTypeReferenceNode(node) && node.typeName.getText() === 'Infer') {
      return `${comments}(${writeUnion(checker.getTypeAtLocation(node))})`;
    }
    const children = node.getChildren().filter((child) => !ts.isJSDoc(child));
    return children.length > 0 ? children.map(rewrite).join('') : node.getFullText();
  }

  // Without `export {}`, a declaration file exports its private types too.
  const text = `${file.statements.map(rewrite).join('')}\nexport {};\n`;
  return ts.createPrinter().printFile(ts.createSourceFile('types.d.ts', text, options.target));
}
