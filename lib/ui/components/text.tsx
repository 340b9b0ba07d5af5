/** @jsxRuntime automatic @jsxImportSource preact */
import type { ComponentChildren, VNode } from 'preact';
import { HIDDEN, labelOf } from '../../core/base/visible.js';
import { usesCrlf, withLineFeeds } from '../forms/fields.js';
import { count } from './wording.js';

/*
 * The components in this folder render on the server and in the browser. They use neither Node, the DOM nor hooks:
 * all that they show comes in as props. The first line of each .tsx file lets it compile with no tsconfig.
 */

const HIDDEN_RUN = new RegExp(`((${HIDDEN.source})\\2*)`, 'u');
const LONG_CHARS = 1_500;
const LONG_LINES = 24;
const WORD_WITH_HYPHEN = /((?<![^ \t\n])[^ \t\n-]*-[^ \t\n]*)/;

export const CRLF_NOTE = 'Every line ends in CRLF, as on Windows.';

/** Text from a user or a model. Hidden characters become marks, which typing `<U+202E>` cannot imitate. */
export function VisibleText({ text }: { readonly text: string }): ComponentChildren {
  // The parts come in threes: plain text, a run of one hidden character, and that character.
  const parts = text.split(HIDDEN_RUN);
  return parts.flatMap((part, index): (string | VNode)[] => {
    if (index % 3 === 0) return [part];
    if (index % 3 === 1) return [];
    const times = (parts[index - 1] ?? '').length / part.length;
    return [<mark>{times > 1 ? `${labelOf(part)}×${times}` : labelOf(part)}</mark>];
  });
}

/** As `VisibleText`, but a line does not break at a hyphen, which would make two words of `-exec`. */
export function WholeWords({ text }: { readonly text: string }): ComponentChildren {
  if (text.length > 2 * LONG_CHARS) return <VisibleText text={text} />;
  return text.split(WORD_WITH_HYPHEN).map((part, index) =>
    index % 2 === 0 ? (
      <VisibleText text={part} />
    ) : (
      <span class="word">
        <VisibleText text={part} />
      </span>
    ),
  );
}

/** A name inside one of our sentences. A name written from right to left must not reorder the sentence. */
export function Name({ name }: { readonly name: string }): VNode {
  return (
    <bdi>
      <VisibleText text={name} />
    </bdi>
  );
}

export function BoldName({ name }: { readonly name: string }): VNode {
  return (
    <b>
      <Name name={name} />
    </b>
  );
}

export function isLong(text: string): boolean {
  return text.length > LONG_CHARS || text.split('\n').length > LONG_LINES;
}

interface TextBlockProps {
  readonly text: string;
  /** What a screen reader calls the box, if it scrolls. */
  readonly label: string;
  readonly variant?: 'code' | 'prompt' | 'said' | 'code diff';
  /** The text already marked up, to show in place of the plain text. */
  readonly children?: ComponentChildren;
}

/** Text in a box. Long text scrolls and says so, or blank lines could push its end out of sight unnoticed. */
export function TextBlock({ text, label, variant, children }: TextBlockProps): VNode {
  const isCrlf = !children && usesCrlf(text);
  const shown = isCrlf ? withLineFeeds(text) : text;
  const isCode = variant?.startsWith('code');
  const content = children ?? (isCode ? <WholeWords text={shown} /> : <VisibleText text={shown} />);
  const box = { class: variant ? `block ${variant}` : 'block', dir: isCode ? undefined : ('auto' as const) };
  const notes = [
    isLong(text) &&
      `${count(text.length, 'character')} in ${count(text.split('\n').length, 'line')}. Scroll the box to read all of it.`,
    isCrlf && CRLF_NOTE,
  ].filter(Boolean);
  return (
    <>
      {isLong(text) ? (
        // biome-ignore lint/a11y/useSemanticElements: a fieldset groups controls, and this holds none.
        <div {...box} class={`${box.class} long`} tabindex={0} role="group" aria-label={label}>
          {content}
        </div>
      ) : (
        <div {...box}>{content}</div>
      )}
      {notes.length > 0 && <p class="note">{notes.join(' ')}</p>}
    </>
  );
}

/** In UTC, since the server does not know the reader's time zone. */
export function Time({ iso }: { readonly iso: string }): VNode {
  const date = new Date(iso).toUTCString();
  return <time datetime={iso}>{`${date.slice(5, 16).replace(/^0/, '')}, ${date.slice(17, 22)} UTC`}</time>;
}
