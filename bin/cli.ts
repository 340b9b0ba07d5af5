#!/usr/bin/env node
// A coding agent starts `countersign hook` for each tool call, so that command loads nothing of the others.
const [, , command, ...args] = process.argv;

// Help beside other flags would end with 0, and so let a call run.
const asksForHelp = args.length <= 2 && ['-h', '--help'].includes(args.at(-1) ?? '');

if (command === 'hook' && !asksForHelp) {
  try {
    const { hook } = await import('../lib/cli/hook/main.js');
    await hook(args);
  } catch (error) {
    // Every host takes exit code 2 with a reason for a denial. Most take any other failure for consent.
    process.stderr.write(`Countersign's hook could not start: ${error}\n`, () => process.exit(2));
  }
} else {
  const { main } = await import('../lib/cli/main.js');
  await main(process.argv);
}
