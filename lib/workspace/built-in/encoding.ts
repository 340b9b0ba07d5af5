import type { Bash, BashOptions, Command } from 'just-bash';
import type { JustBash } from './protocol.js';

/*
 * Corrects the places where just-bash changes text that is not ASCII. Each function must stand alone: see program.ts.
 * Two of them change globals, which is safe because the sandbox's process runs one command and nothing else.
 */

/** Without this `sed`, `awk`, `tr` and others drop a byte order mark. Call it before just-bash makes its decoders. */
export function keepByteOrderMarks(): void {
  globalThis.TextDecoder = new Proxy(TextDecoder, {
    construct(Decoder, [label, options]) {
      return new Decoder(label, { ...options, ignoreBOM: true });
    },
  });
}

/**
 * `read` and `mapfile` store one character for each byte of their input, which turns `é` into `Ã©`. A builtin cannot
 * be replaced, and a function around it loses its place in `<&3`. But just-bash reports each builtin to `coverage` as
 * it starts, and these set their variables in a Map before anything else can run. So for that moment a Map decodes.
 */
export function decodeReadVariables(justBash: JustBash): BashOptions['coverage'] {
  const { set } = Map.prototype;
  return {
    hit(feature: string): void {
      if (!/^bash:builtin:(read|mapfile|readarray)$/.test(feature)) return;
      Map.prototype.set = function (key, value) {
        // Unread input is kept under the number of its file descriptor, and must stay as bytes.
        if (typeof key !== 'string' || typeof value !== 'string') return set.call(this, key, value);
        return set.call(this, key, justBash.decodeBytesToUtf8(justBash.unsafeBytesFromLatin1(value)));
      };
      void Promise.resolve().then(() => {
        Map.prototype.set = set;
      });
    },
  };
}

/** A command that is given `coverage` imports every other command, which is slow and which just-bash then forbids. */
export function hideCoverageFromCommands(bash: Bash): void {
  for (const command of (bash as unknown as { commands: Map<string, Command> }).commands.values()) {
    const { execute } = command;
    command.execute = (args, context) => {
      // Copied as descriptors, because reading `stdin` uses the input up.
      const { coverage: _, ...rest } = Object.getOwnPropertyDescriptors(context);
      return execute(args, Object.create(Object.getPrototypeOf(context), rest));
    };
  }
}

/** Makes `\xc3\xa9` and `\303\251` mean `é` to `printf`, `echo -e` and `sed`, which read each as a character. */
export function decodeByteEscapes(bash: Bash, justBash: JustBash): void {
  for (const name of ['printf', 'echo', 'sed']) {
    bash.registerCommand({
      name,
      trusted: false,
      async execute(args, { origCommand }) {
        if (!origCommand) throw new Error(`just-bash has no ${name}`);
        const format = args[0] === '-v' ? 2 : args[0] === '--' ? 1 : 0;
        const decoded = args.map((arg, index) => {
          if (name === 'printf' ? index !== format : name === 'echo' && !/^-n?en?$/.test(args[0] ?? '')) return arg;
          return arg.replace(/\\\\|(?:\\x[89a-fA-F][\da-fA-F]|\\[23][0-7]{2}){2,}/g, (escapes) => {
            if (escapes === '\\\\') return escapes;
            const bytes = escapes.replace(/\\(x?)(\w+)/g, (_, hex, digits) =>
              String.fromCharCode(Number.parseInt(digits, hex ? 16 : 8)),
            );
            const text = justBash.decodeBytesToUtf8(justBash.unsafeBytesFromLatin1(bytes));
            return text === bytes ? escapes : text;
          });
        });
        return origCommand(decoded);
      },
    });
  }
}
