import { HIDDEN } from './visible.js';

/** One line of JSON. Hidden characters become escapes, which a parser reads back exactly and a terminal ignores. */
export function jsonLine(value: unknown): string {
  const escapeUnit = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(value).replace(HIDDEN, (found) => found.split('').map(escapeUnit).join(''));
}
