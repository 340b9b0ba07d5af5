// Writes the licence notices of the packages whose code the build has copied into dist/.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const PACKAGE_FOLDER = /^.*node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+/;
const NOTICE_FILE = /^(licen[cs]e|copying|notice|third.?party)/i;
const RULE = `\n\n${'='.repeat(80)}\n\n`;

function noticeOf(folder) {
  const { name, license, author } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const texts = readdirSync(folder)
    .filter((file) => NOTICE_FILE.test(file))
    .map((file) => readFileSync(join(folder, file), 'utf8').trim());
  const text = texts.join('\n\n') || `By ${author?.name ?? author ?? 'its authors'}. It comes with no licence file.`;
  return { title: `Package: ${name} (${license})`, text };
}

/** `files` are the bundles' inputs. Packages with the same notice share one copy of it. */
export function writeNotices(files) {
  const folders = new Set(files.flatMap((file) => PACKAGE_FOLDER.exec(file)?.[0] ?? []));
  const titlesByText = new Map();
  for (const { title, text } of [...folders].map(noticeOf)) {
    titlesByText.set(text, new Set(titlesByText.get(text)).add(title));
  }
  const sections = [...titlesByText].map(([text, titles]) => `${[...titles].sort().join('\n')}\n\n${text}`).sort();
  const opening =
    'The files in this folder hold code from the following packages, bundled and minified, each under its own licence.\n' +
    "CPython's licence is in vendor/just-bash/vendor/cpython-emscripten.";
  writeFileSync('dist/THIRD-PARTY-NOTICES.txt', `${[opening, ...sections].join(RULE)}\n`);
}
