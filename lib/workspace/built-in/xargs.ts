import type { Bash } from 'just-bash';

/** Lets `xargs` take `-I{}` and `-n1`, which just-bash knows only as two words. It must stand alone: see program.ts. */
export function splitXargsOptions(bash: Bash): void {
  bash.registerCommand({
    name: 'xargs',
    trusted: false,
    async execute(args, { origCommand }) {
      if (!origCommand) throw new Error('just-bash has no xargs');
      const [options, rest]: [string[], string[]] = [[], args.slice()];
      while (rest[0]?.startsWith('-')) {
        const word = rest.shift() ?? '';
        if (/^-[IdnP]/.test(word)) options.push(word.slice(0, 2), word.slice(2) || (rest.shift() ?? ''));
        else options.push(word);
      }
      return origCommand([...options, ...rest]);
    },
  });
}
