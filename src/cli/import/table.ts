// Parses CSV text into cells by column. No message quotes a data cell, because any cell may contain a secret.
import { CsvError, type Options, parse } from 'csv-parse/sync';
import { UsageError } from '../errors.ts';
import { formatCount } from '../format.ts';
import { type Column, type ColumnOptions, createColumnResolver, validateHeadings } from './columns.ts';

const DELIMITERS = [',', ';', '\t', '|'];
const MAX_ROWS_ABOVE_HEADER = 20;
const LINE_BREAK = /[\r\n]/;

const MERGED_ROWS_ERROR =
  'A quoted value spans several lines and appears to contain other rows. ' +
  'Remove the stray quotation marks, or the line breaks in that value.';

const CSV_OPTIONS: Options = {
  record_delimiter: ['\r\n', '\n', '\r'],
  relax_column_count: true,
  relax_quotes: true,
  trim: true,
};

export interface TableRow {
  /** The 1-based row number that a spreadsheet shows. */
  rowNumber: number;
  /** Trimmed values. */
  cells: Partial<Record<Column, string>>;
  /** Set if the cells do not align with the header, in which case none of them is reliable. */
  structureError?: string;
  /** Whether whitespace was trimmed from `secret` that the layout of the file does not explain. */
  isSecretPadded: boolean;
  /** The column of the last cell, if the file ends in that cell without a line break or a closing quote. */
  unterminatedColumn?: Column;
}

interface CsvRecord {
  /** Trimmed values. */
  values: string[];
  /** Values with any whitespace inside their quotes. */
  untrimmedValues: string[];
  /** The source text of the record. */
  raw: string;
}

export function parseTable(text: string, options: ColumnOptions): { rows: TableRow[]; ignoredHeadings: string[] } {
  if (text.trim() === '') throw new UsageError('The file is empty.');
  const resolveColumn = createColumnResolver(options);
  const isHeader = (values: string[]): boolean => values.some((value) => resolveColumn(value) === 'merchant_id');
  // The delimiter is the one that yields the header. Counting characters instead could select the wrong one.
  const delimiter = DELIMITERS.find((candidate) => parseLeadingRecords(text, candidate).some(isHeader)) ?? ',';
  const records = parseRecords(text, delimiter);
  const headerIndex = records.findIndex(({ values }) => isHeader(values));
  const header = records[headerIndex];
  if (!header) {
    throw new UsageError(
      'The file has no header row with merchant_id. If that column has another heading, add --column "Heading=merchant_id".',
    );
  }
  if (header.raw.includes('\0')) {
    throw new UsageError('The header contains NUL characters. Save the file as UTF-8, or add --encoding utf-16le.');
  }
  const headings = header.values;
  if (hasMergedRows(header, headings.length, delimiter))
    throw new UsageError(`Row ${headerIndex + 1}: ${MERGED_ROWS_ERROR}`);
  validateHeadings(headings, resolveColumn);
  const columns = headings.map((heading) => resolveColumn(heading) ?? undefined);

  const rows = records.flatMap((record, index): TableRow[] => {
    const { values } = record;
    // Concatenated exports repeat their header.
    if (index <= headerIndex || values.every((value) => !value) || values.join() === headings.join()) return [];
    if (isHeader(values)) {
      throw new UsageError(`Row ${index + 1} is a second, different header. Import each table as a separate file.`);
    }
    const isUnterminated = index === records.length - 1 && !/["\r\n]$/.test(text);
    return [
      {
        rowNumber: index + 1,
        cells: Object.fromEntries(
          columns.flatMap((column, cellIndex) => (column ? [[column, values[cellIndex]]] : [])),
        ),
        structureError: findStructureError(record, headings, delimiter),
        isSecretPadded: isSecretPadded(record, header, columns, delimiter),
        unterminatedColumn: isUnterminated ? columns[values.length - 1] : undefined,
      },
    ];
  });
  return { rows, ignoredHeadings: headings.filter((heading) => heading && resolveColumn(heading) === undefined) };
}

const parseLeadingRecords = (text: string, delimiter: string): string[][] =>
  parse(text, { ...CSV_OPTIONS, delimiter, to: MAX_ROWS_ABOVE_HEADER + 1, skip_records_with_error: true });

function parseRecords(text: string, delimiter: string): CsvRecord[] {
  try {
    // The library's types do not describe the result of `raw: true`.
    const records = parse(text, { ...CSV_OPTIONS, delimiter, raw: true }) as unknown as {
      record: string[];
      raw: string;
    }[];
    return records.map(({ record, raw }) => ({
      values: record.map((value) => value.trim()),
      untrimmedValues: record,
      raw,
    }));
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    throw new UsageError(`Row ${Number(error.records) + 1} has a misplaced or unclosed quotation mark.`);
  }
}

function findStructureError(record: CsvRecord, headings: string[], delimiter: string): string | undefined {
  const { values } = record;
  const headingCount = headings.findLastIndex(Boolean) + 1;
  if (hasMergedRows(record, headingCount, delimiter)) return MERGED_ROWS_ERROR;
  const countMismatch = `The row has ${formatCount(values.length, 'cell')}, but the header has ${headingCount}`;
  if (values.length < headingCount) return `${countMismatch}. It may be truncated. Keep the delimiters of empty cells.`;
  // An extra empty cell is an error too: an unquoted delimiter in a secret has shifted the cells after it.
  if (values.length > headings.length) return `${countMismatch}. Quote any value that contains the delimiter.`;
  if (values.some((value, index) => value && !headings[index]))
    return 'The row has a value in a column with no heading.';
  return undefined;
}

/**
 * Returns whether a pair of stray quotes has merged several rows into `record`, which is still valid CSV. Such a record
 * has a line break inside a value, and more delimiters than one row needs: `columnCount - 1` for each merged row.
 */
function hasMergedRows({ values }: CsvRecord, columnCount: number, delimiter: string): boolean {
  const multilineValues = values.filter((value) => LINE_BREAK.test(value));
  if (multilineValues.length === 0) return false;
  const delimiterCount = values.join(delimiter).split(delimiter).length - 1;
  // The URL test also finds a merged row that has too few cells.
  return delimiterCount >= 2 * (columnCount - 1) || multilineValues.some((value) => value.includes(`${delimiter}http`));
}

function isSecretPadded(
  record: CsvRecord,
  header: CsvRecord,
  columns: (Column | undefined)[],
  delimiter: string,
): boolean {
  const secretIndex = columns.indexOf('secret');
  // A file with aligned columns, or with a space after each delimiter, also pads the heading or the URL.
  const layoutSides = getPaddedSides(header, secretIndex, delimiter).union(
    getPaddedSides(record, columns.indexOf('url'), delimiter),
  );
  return !getPaddedSides(record, secretIndex, delimiter).isSubsetOf(layoutSides);
}

/** Returns the sides on which the value at `index` has whitespace, inside its quotes or in an unquoted cell. */
function getPaddedSides({ untrimmedValues, raw }: CsvRecord, index: number, delimiter: string): Set<'start' | 'end'> {
  const value = untrimmedValues[index] ?? '';
  // The parser preserves whitespace inside quotes. That of an unquoted cell is only in the source text.
  const source =
    raw
      .replace(/[\r\n]/g, '')
      .split(delimiter)
      .find((cell) => value && cell.trim() === value) ?? value;
  const sides = new Set<'start' | 'end'>();
  if (source !== source.trimStart()) sides.add('start');
  if (source !== source.trimEnd()) sides.add('end');
  return sides;
}
