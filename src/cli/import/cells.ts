// Reads single cells. No message quotes an id, key, secret or URL.
import type { Column } from './columns.ts';
import type { TableRow } from './table.ts';

/** An error that fails one row. The import continues with the other rows. */
export class RowError extends Error {}

const MONTH = '(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)';

/** The results of irreversible conversions of text by spreadsheets, dashboards and editors. */
const SPREADSHEET_CORRUPTION_PATTERNS: [pattern: RegExp, description: string][] = [
  [/^-?\d([.,]\d+)?E[+-]\d+$/, 'a number that a spreadsheet rounded to scientific notation'],
  [/^\d{15}0+$/, 'a number that a spreadsheet rounded to 15 digits'],
  [/^\d{1,3}([,.' \u00a0\u202f]\d{3})+$|^\d+[.,]0+$/, 'a number that a spreadsheet formatted'],
  [new RegExp(`^(\\d\\d?-${MONTH}(-\\d\\d)?|${MONTH}-\\d\\d|\\d\\d?/\\d\\d?/\\d{2,4})$`), 'converted to a date'],
  [/^(#[A-Z/0]+[?!]?|#+|Err:\d+)$/, 'a spreadsheet error value'],
  [/^'|^=[+-]/, 'prefixed with a character by a spreadsheet'],
  [/\*{4}|[•…]|\.{3}/, 'masked or truncated'],
  [/[\p{Format}\u00a0\u2010-\u201f\uff00-\uffef]/u, 'altered by an invisible, typographic or full-width character'],
  [/\ufffd/, 'corrupted by an earlier decoding error (it contains U+FFFD)'],
];

/** Returns the value of `column`, or undefined if it is empty or a null marker. */
export function readCell({ cells }: TableRow, column: Column): string | undefined {
  // Exports write ="007" so that a spreadsheet does not convert it to a number. Databases export null as NULL or \N.
  const value = cells[column]?.replace(/^="(.*)"$/, '$1');
  return !value || /^(NULL|null|\\N|N\/A|n\/a|-)$/.test(value) ? undefined : value;
}

/** Throws a `RowError` if the id, key or secret `value` matches a corruption pattern. */
export function assertNotCorrupted(column: Column, value = ''): void {
  const [, description] = SPREADSHEET_CORRUPTION_PATTERNS.find(([pattern]) => pattern.test(value)) ?? [];
  if (!description) return;
  throw new RowError(
    `${column} appears to be ${description}. Export it again as text, or add --verbatim if it is correct.`,
  );
}

/**
 * Throws a `RowError` if the file appears truncated inside the last key or secret, which leaves the cell count intact:
 * the value has no terminator, and is shorter than every other value of its column in `table`.
 */
export function assertNotTruncated(row: TableRow, table: TableRow[]): void {
  const column = row.unterminatedColumn;
  if (column !== 'secret' && column !== 'api_key') return;
  const value = readCell(row, column);
  const otherValues = table.flatMap((otherRow) => (otherRow === row ? [] : (readCell(otherRow, column) ?? [])));
  if (!value || otherValues.length < 2 || otherValues.some(({ length }) => length <= value.length)) return;
  throw new RowError(
    `The file appears truncated: it ends inside ${column}, which is shorter than in every other row. ` +
      'If the value is complete, end the file with a line break.',
  );
}
