// Builds dist/: ES modules with their types, and a CommonJS twin for loaders that cannot require those, such as Jest's.
import { execFileSync } from 'node:child_process';
import { chmodSync, cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { build, transform } from 'esbuild';

const ESM = 'dist';
const CJS = 'dist/cjs';

/** Dependencies that have no CommonJS form, and so are bundled into the twin. */
const ESM_ONLY = /^@exodus\/bytes/;

const oneModuleEach = {
  name: 'one-module-each',
  setup(hooks) {
    const isOurs = (file) => file.startsWith(resolve(ESM) + sep);
    hooks.onResolve({ filter: /./ }, ({ path, importer }) =>
      isOurs(importer) && !ESM_ONLY.test(path) ? { external: true } : undefined,
    );
    // A twin takes the URL of its ES module, since the files that it looks for lie beside that one.
    hooks.onLoad({ filter: /\.js$/ }, async ({ path }) => {
      const source = readFileSync(path, 'utf8');
      if (!isOurs(path) || !source.includes('import.meta.url')) return undefined;
      const original = relative(dirname(join(CJS, relative(ESM, path))), path).replaceAll(sep, '/');
      const url = `require('node:url').pathToFileURL(require('node:path').join(__dirname, '${original}')).href`;
      const { code } = await transform(source, { define: { 'import.meta.url': 'importMetaUrl' } });
      return { contents: `const importMetaUrl = ${url};\n${code}` };
    });
  },
};

rmSync(ESM, { recursive: true, force: true });
const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
execFileSync(process.execPath, [tsc, '-p', 'tsconfig.build.json'], { stdio: 'inherit' });
for (const folder of ['lib', 'lambda']) {
  cpSync(folder, join(ESM, folder), { recursive: true, filter: (path) => !/(\.ts|tsconfig\.json)$/.test(path) });
}
chmodSync(join(ESM, 'bin/cli.js'), 0o755);

const twins = readdirSync('lib', { recursive: true })
  .filter((name) => name.endsWith('.ts') && !name.endsWith('.d.ts') && !name.startsWith(`cli${sep}`))
  .map((name) => join('lib', name.slice(0, -'.ts'.length)));

await build({
  entryPoints: twins.map((name) => join(ESM, `${name}.js`)),
  outbase: ESM,
  outdir: CJS,
  bundle: true,
  platform: 'node',
  format: 'cjs',
  target: 'node20',
  supported: { 'dynamic-import': false },
  logLevel: 'warning',
  plugins: [oneModuleEach],
});
for (const name of twins) cpSync(join(ESM, `${name}.d.ts`), join(CJS, `${name}.d.ts`));
writeFileSync(join(CJS, 'package.json'), '{ "type": "commonjs" }\n');
