import { checkNumbers, checkParsed } from '../../core/base/json.js';

/* Numbers as people type them, with a decimal point or a decimal comma. Nothing here knows which the typist uses. */

/** A mistake in one field, in words for whoever typed it. */
export class Mistake extends Error {}

const UNGROUPED = /^(?<whole>\d*)(?:[.,](?<fraction>\d+))?$/;
/** Thousands are set apart by one mark throughout, and decimals by another. */
const GROUPED = /^(?<whole>[1-9]\d{0,2}(?<mark>[.,'’ ])\d{3}(?:\k<mark>\d{3})*)(?:(?!\k<mark>)[.,](?<fraction>\d+))?$/;
/** A thousand times more in one country than in the next. */
const AMBIGUOUS = /^([1-9]\d{0,2})[.,](\d{3})$/;

export function readNumber(typed: string): number {
  const text = typed.trim().replace(/\s/g, ' ');
  const sign = /^[-−]/.test(text) ? '-' : '';
  const digits = text.replace(/^[-−+]/, '');
  const [, before, after] = AMBIGUOUS.exec(digits) ?? [];
  if (before) {
    const decimal = after?.endsWith('0') ? Number(`${before}.${after}`) : `${before}.${after}0`;
    throw new Mistake(`${text} can be read in two ways. Write ${sign}${before}${after} or ${sign}${decimal}.`);
  }
  const { whole, fraction = '0' } = (UNGROUPED.exec(digits) ?? GROUPED.exec(digits))?.groups ?? {};
  if (whole === undefined || digits === '') throw new Mistake('Enter a number, such as 1250.50, with no unit.');
  const exact = `${sign}${whole.replace(/\D/g, '') || '0'}.${fraction}`;
  try {
    checkParsed(Number(exact), 'The number');
    checkNumbers(exact, 'The number');
  } catch {
    throw new Mistake('This number has too many digits to keep exactly. Round it to 15 digits.');
  }
  return Number(exact);
}
