/** @jsxRuntime automatic @jsxImportSource preact */
import type { VNode } from 'preact';
import { CRLF_NOTE, TextBlock, VisibleText } from './text.js';

/** The deepest indent, in characters, that the style has a class for. */
export const MOST_INDENT = 16;
/** Past this, lines of one kind share an element, since the markup would outgrow the text. */
const MOST_LINES = 5_000;

interface DiffLine {
  readonly style: string;
  text: string;
}

function linesOf(diff: string): DiffLine[] {
  let inHunk = false;
  return diff.split(/(?<=\n)/).map((text) => {
    inHunk ||= text.startsWith('@@');
    return {
      style: inHunk ? ({ '+': 'added', '-': 'removed', ' ': 'same' }[text.charAt(0)] ?? 'place') : 'place',
      text,
    };
  });
}

/** Whether a diff has all of `text`, as what it adds or as what it removes. */
export function diffShows(diff: string, text: string): boolean {
  const lines = linesOf(diff);
  return ['added', 'removed'].some((side) =>
    lines
      .filter(({ style }) => style === side || style === 'same')
      .map((line) => line.text.slice(1))
      .join('')
      .includes(text),
  );
}

function joinedRuns(lines: readonly DiffLine[]): DiffLine[] {
  const runs: DiffLine[] = [];
  for (const line of lines) {
    const last = runs.at(-1);
    if (last?.style === line.style) last.text += line.text;
    else runs.push({ ...line });
  }
  return runs;
}

/** A line that wraps goes on under its own indent, clear of the column of signs. */
function withIndent({ style, text }: DiffLine): DiffLine {
  const indent = /^.[ \t]*/.exec(text)?.[0].slice(1).replaceAll('\t', '    ').length ?? 0;
  return { style: style === 'place' ? style : `${style} hang in${Math.min(indent, MOST_INDENT)}`, text };
}

/** A unified diff. The signs stay, so colour is never the only cue. */
export function Diff({ diff }: { readonly diff: string }): VNode {
  const lines = linesOf(diff);
  // Where only some lines end in CRLF, that may be the very change, so those keep their marks.
  const whole = lines.filter(
    ({ style, text }, index) => style !== 'place' && text.endsWith('\n') && !lines[index + 1]?.text.startsWith('\\'),
  );
  const isCrlf = whole.length > 0 && whole.every(({ text }) => text.endsWith('\r\n'));
  if (isCrlf) for (const line of whole) line.text = `${line.text.slice(0, -2)}\n`;
  return (
    <>
      <TextBlock text={lines.map(({ text }) => text).join('')} label="Changes to the file" variant="code diff">
        {(lines.length > MOST_LINES ? joinedRuns(lines) : lines.map(withIndent)).map(({ style, text }) => (
          <div class={style}>
            <VisibleText text={text} />
          </div>
        ))}
      </TextBlock>
      {isCrlf && <p class="note">{CRLF_NOTE}</p>}
    </>
  );
}
