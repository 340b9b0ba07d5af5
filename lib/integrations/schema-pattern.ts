/** The parts of a pattern that need a look: an escape, a character class, a counted repeat, a lone bracket, `(?P<`. */
const PART = /\\[pPu]\{[^}]*\}|\\.|\[(?:\\.|[^\\\]])*\]|\{(?:\d+,?\d*|,\d+)\}|[{}\]]|\(\?P</gsu;
/** Inside a class: an escape, or a hyphen. */
const CLASS_PART = /\\[dsw]-?|\\p\{[^}]*\}-?|-(?=\\[dswp])|\\./gisu;
/** A class such as `[[:alpha:]]`, which JavaScript would take for a list of letters. */
const POSIX_CLASS = /\[:[a-z]+:\]/;

const RESPELLED: Readonly<Record<string, string>> = {
  '{': '\\{',
  '}': '\\}',
  ']': '\\]',
  '\\A': '^',
  '\\Z': '$',
  '\\z': '$',
  '(?P<': '(?<',
};

/**
 * A pattern with the same meaning that compiles under the `u` flag, which the validator always sets. That flag refuses
 * much that is at home in plain JavaScript, Python and Go, such as `\-` and `[\w-.]`. Undefined if there is none.
 */
export function unicodePattern(pattern: string): string | undefined {
  if (compiles(pattern)) return pattern;
  if (POSIX_CLASS.test(pattern)) return undefined;
  const respelled = pattern.replace(PART, (part) =>
    part.startsWith('[') ? part.replace(CLASS_PART, respellInClass) : (RESPELLED[part] ?? respellEscape(part)),
  );
  return compiles(respelled) ? respelled : undefined;
}

/** A hyphen beside a set such as `\w` makes no range, and stands for itself. */
function respellInClass(part: string): string {
  return part.endsWith('-') && part !== '\\-' ? `${part.slice(0, -1)}\\-` : respellEscape(part);
}

/** An escaped sign stands for itself. */
function respellEscape(part: string): string {
  return /^\\[^a-zA-Z\d]$/u.test(part) ? `\\u{${part.codePointAt(1)?.toString(16)}}` : part;
}

function compiles(pattern: string): boolean {
  try {
    new RegExp(pattern, 'u');
    return true;
  } catch {
    return false;
  }
}
