import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { LIMITS } from '../../lib/core/base/limits.js';

const root = join(import.meta.dirname, '../..');
const pages = [
  'README.md',
  ...readdirSync(join(root, 'docs'))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];
const read = (page: string) => readFileSync(join(root, page), 'utf8');
const blocksOf = (page: string) => [...read(page).matchAll(/^```ts\n(.*?)^```/gms)].map(([, code]) => code!);
const proseOf = (page: string) => read(page).replace(/^```.*?^```/gms, '');

/** Inside the checkout, so that imports resolve as they do for the examples. */
function scratch() {
  mkdirSync(join(root, '.cache'), { recursive: true });
  const folder = mkdtempSync(join(root, '.cache/docs-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

const node = (...args: string[]) =>
  promisify(execFile)(process.execPath, args, { cwd: root }).then(
    () => 'fine',
    (error) => `${error.stdout}${error.stderr}`,
  );

test('every TypeScript block compiles', async () => {
  const folder = scratch();
  for (const page of pages) {
    for (const [index, code] of blocksOf(page).entries())
      writeFileSync(join(folder, `${page.replace(/\W/g, '-')}-${index}.ts`), code);
  }
  expect(readdirSync(folder).length).toBeGreaterThan(10);
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify({ extends: '../../tsconfig.json', include: ['*.ts'] }));
  expect(await node('node_modules/typescript/bin/tsc', '--noEmit', '-p', folder)).toBe('fine');
}, 300_000);

test('the test that the page on local mode shows passes', async () => {
  const file = join(scratch(), 'example.ts');
  writeFileSync(file, blocksOf('docs/local-mode.md')[0]!);
  await expect(import(file)).resolves.toBeDefined();
});

test('every link leads to a file, and to a heading in it', () => {
  const anchorsOf = (page: string) =>
    [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title!
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = pages.flatMap((page) =>
    [...proseOf(page).matchAll(/(?:\]\(|src=")(?!https?:)([^)#"]*)(?:#([^)]*))?[)"]/g)].flatMap(
      ([link, path, anchor]) => {
        const target = path ? join(dirname(page), path) : page;
        return existsSync(join(root, target)) && (!anchor || anchorsOf(target).includes(anchor))
          ? []
          : [`${page}: ${link}`];
      },
    ),
  );
  expect(broken).toEqual([]);
});

test('the README lists every page', () => {
  expect(pages.slice(1).filter((page) => !read('README.md').includes(`(${page})`))).toEqual([]);
});

test('the table of limits says what the code enforces', () => {
  const rows = [...read('docs/limits.md').matchAll(/\| ([\d,]+)(?: (KiB|MiB))? \|.*`(\w+)` \|$/gm)];
  const stated = rows.map(([, number, unit, name]) => [
    name,
    Number(number!.replaceAll(',', '')) * ({ KiB: 1024, MiB: 1024 ** 2 }[unit!] ?? 1),
  ]);
  expect(Object.fromEntries(stated)).toEqual(LIMITS);
});
