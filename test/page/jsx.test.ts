import { readdirSync, readFileSync } from 'node:fs';
import { transformSync } from 'esbuild';
import { expect, test } from 'vitest';

const LIB = new URL('../../lib/', import.meta.url);

test("every .tsx file compiles to Preact, with no tsconfig or with a React project's", () => {
  const names = readdirSync(LIB, { recursive: true, encoding: 'utf8' }).filter((name) => name.endsWith('.tsx'));
  expect(names).not.toEqual([]);
  for (const name of names) {
    for (const compilerOptions of [{}, { jsx: 'react-jsx', jsxImportSource: 'react' } as const]) {
      const source = readFileSync(new URL(name, LIB), 'utf8');
      const { code } = transformSync(source, { loader: 'tsx', tsconfigRaw: { compilerOptions } });
      expect(code, name).toContain('from "preact/jsx-runtime"');
    }
  }
});
