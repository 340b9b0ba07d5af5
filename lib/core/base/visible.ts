/**
 * Characters that hide, move or reorder text: controls other than tab and line feed, format characters such as
 * direction overrides, line and paragraph separators, lone surrogates, private use, and whatever draws as nothing.
 */
export const HIDDEN = /(?![\t\n])[\p{Cc}\p{Cf}\p{Cs}\p{Co}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\u2800]/gu;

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
