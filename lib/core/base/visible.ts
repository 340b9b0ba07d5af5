/**
 * Characters that hide, move or reorder text: controls other than tab and line feed, format characters such as
 * direction overrides, line and paragraph separators, lone surrogates, private use, and whatever draws as nothing.
 */
const UNSEEN = /(?![\t\n])[\p{Cc}\p{Cf}\p{Cs}\p{Co}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\u2800]/u;

/** Where one of those is part of ordinary writing, and changes how its neighbours are drawn. Each ends just after it. */
const ORDINARY = [
  // The selector that makes a symbol an emoji or plain text, and that of a keycap.
  /\p{Extended_Pictographic}[\uFE0E\uFE0F]/u,
  /[\d#*]\uFE0F(?=\u20E3)/u,
  // The joiner inside an emoji, such as a family.
  /\p{Extended_Pictographic}(?:\uFE0F|\p{Emoji_Modifier})?\u200D(?=\p{Extended_Pictographic})/u,
  // The non-joiner inside a Persian word. After alef, dal, reh or waw, which never join on, it would not show.
  /(?![\u0621-\u0625\u0627\u0629\u062F-\u0632\u0648\u0698])(?=\p{sc=Arabic})\p{L}\p{Mn}?\u200C(?=\p{sc=Arabic})(?=\p{L})/u,
  // Either joiner after the virama of an Indic script.
  /(?:\u094D|\u09CD|\u0A4D|\u0ACD|\u0B4D|\u0BCD|\u0C4D|\u0CCD|\u0D4D|\u0DCA)(?:\u200C|\u200D)/u,
];

/** The characters that could deceive a reader. */
export const HIDDEN = new RegExp(`${UNSEEN.source}(?<!${ORDINARY.map(({ source }) => source).join('|')})`, 'gu');

/** The label that stands for a hidden character, such as `<U+202E>`. */
export function labelOf(character: string): string {
  return `<U+${(character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, '0')}>`;
}

/** Text from a user or a model with its hidden characters spelt out. Tabs and line feeds stay. */
export function visible(text: string): string {
  return text.replace(HIDDEN, labelOf);
}

/** As `visible`, for places where a line break could pass for our own text. */
export function visibleLine(text: string): string {
  return visible(text).replace(/[\t\n]/g, labelOf);
}
