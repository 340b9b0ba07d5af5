#!/usr/bin/env node
// A coding agent starts `countersign hook` for each tool call, so that command loads nothing of the others.
// The build makes this file CommonJS (scripts/hook.mjs), so it has no top-level await.
const [, , command, ...args] = process.argv;

// Help beside other flags would end with 0, and so let a call run.
const asksForHelp = args.length <= 2 && ['-h', '--help'].includes(args.at(-1) ?? '');

if (command === 'hook' && !asksForHelp) {
  import('../lib/cli/hook/main.js')
    .then(({ hook }) => hook(args))
    // Every host takes exit code 2 with a reason for a denial. Most take any other failure for consent.
    .catch((error) => process.stderr.write(`Countersign's hook could not start: ${error}\n`, () => process.exit(2)));
} else {
  void import('../lib/cli/main.js').then(({ main }) => main(process.argv));
}
