import { visibleLine } from './visible.js';

/* RFC 4180, in which no cell can be run as a formula. */

/** Each column's name, and how to read its cell from a row. */
export type Columns<Row> = Readonly<Record<string, (row: Row) => string | number | boolean | undefined>>;

/** Where a formula could begin. A spreadsheet set to a locale with decimal commas starts a cell at each semicolon. */
const FORMULA = /(^|;)(?=[\s"]*[=+\-@＝＋－＠])/g;

function cell(value: string | number | boolean = ''): string {
  return `"${visibleLine(String(value)).replace(FORMULA, "$1'").replaceAll('"', '""')}"`;
}

/** It starts with the byte order mark, without which Excel misreads accents. */
export function csvHeader<Row>(columns: Columns<Row>): string {
  return `\uFEFF${Object.keys(columns).join(',')}\r\n`;
}

export function csvLine<Row>(columns: Columns<Row>, row: Row): string {
  const cells = Object.values(columns).map((read) => cell(read(row)));
  return `${cells.join(',')}\r\n`;
}
