/** The most that a workspace tool shows at once: under `LIMITS.inlineResultChars`, even as JSON with its notices. */
export const OUTPUT_CHARS = 24_000;

/** As many whole lines as fit, then `notice` if some did not. */
export function fitLines(lines: Iterable<string>, notice: (shown: number) => string): string {
  const shown: string[] = [];
  let chars = 0;
  for (const line of lines) {
    chars += line.length + 1;
    if (chars > OUTPUT_CHARS) return [...shown, `[${notice(shown.length)}]`].join('\n');
    shown.push(line);
  }
  return shown.join('\n');
}

/** Keeps both ends, since a command's errors and totals come last. Also runs in the sandbox's process. */
export function cutMiddle(text: string, chars: number): string {
  if (text.length <= chars) return text;
  const notice = '\n[Output cut here. Send it to a file to read it in parts.]\n';
  const half = Math.floor((chars - notice.length) / 2);
  return `${text.slice(0, half)}${notice}${text.slice(-half)}`.toWellFormed();
}
