import { runInNewContext } from 'node:vm';
import { build } from 'esbuild';

export const MAX_GZIPPED_BYTES = 12_000;

/** What `esbuild --bundle --minify --platform=browser` makes of `source`, with the packages installed in `folder`. */
export async function bundleForBrowser(folder, source) {
  const stdin = { contents: source, resolveDir: folder };
  const { outputFiles } = await build({ stdin, bundle: true, minify: true, platform: 'browser', write: false });
  return outputFiles[0].text;
}

/** Runs a bundle among web globals only: it finds no `process`, `Buffer` or `require`. Returns its globals. */
export function runWithoutNode(bundle) {
  const web = { URL, Request, TextEncoder, TextDecoder, fetch, crypto, performance, setTimeout, clearTimeout };
  const globals: any = { ...web };
  runInNewContext(bundle, globals);
  return globals;
}
