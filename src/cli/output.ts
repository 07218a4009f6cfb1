import { styleText } from 'node:util';
import { escapeControlCharacters, formatCount } from './format.ts';

const MAX_EXCERPT_LINES = 10;

export type Color = 'red' | 'yellow' | 'green' | 'dim';
type CellValue = string | number | boolean | null | undefined;

export interface JsonOption {
  json?: boolean;
}

export interface OutputStreams {
  stdout: NodeJS.WriteStream;
  stderr: NodeJS.WriteStream;
}

/** Maps each heading to its cell's accessor. Put free text last, where wide characters cannot misalign a column. */
export type TableColumns<Item> = Record<string, (item: Item) => CellValue>;

/** Writes the output of client commands. It escapes control characters, so untrusted text cannot control a terminal. */
export class Output {
  readonly #streams: OutputStreams;

  constructor(streams: OutputStreams) {
    this.#streams = streams;
  }

  /** Prints a line of the command's result to stdout. */
  printLine(line = '', color?: Color): void {
    writeLine(this.#streams.stdout, line, color);
  }

  /** Prints a status, warning or error line to stderr. */
  printStderr(line: string, color?: Color): void {
    writeLine(this.#streams.stderr, line, color);
  }

  /** Prints `result` as one line of JSON if `json` is set, and calls `printText` otherwise. */
  printResult<Result>({ json }: JsonOption, result: Result, printText: (result: Result) => void): void {
    if (json) this.printJson(result);
    else printText(result);
  }

  printJson(value: unknown): void {
    this.printLine(JSON.stringify(value));
  }

  /** Streams `items` as one JSON array, because a complete list may not fit in memory. Stops on a write error. */
  async printJsonArray(items: AsyncIterable<unknown>): Promise<void> {
    let prefix = '[';
    for await (const item of items) {
      const chunk = prefix + escapeControlCharacters(JSON.stringify(item));
      const writeError = await new Promise((resolve) => this.#streams.stdout.write(chunk, resolve));
      if (writeError) return;
      prefix = ',';
    }
    this.printLine(prefix === '[' ? '[]' : ']');
  }

  /** Prints untrusted multi-line text with an indent, so that no line can be mistaken for the CLI's own output. */
  printIndented(text: string): void {
    for (const line of text.trimEnd().split(/\r?\n/)) this.printLine(`    ${line.replaceAll('\t', '  ')}`);
  }

  /** Prints the first `MAX_EXCERPT_LINES` lines of a response body, which is often a complete error page. */
  printExcerpt(text: string): void {
    const lines = text.trim().split(/\r?\n/);
    this.printIndented(lines.slice(0, MAX_EXCERPT_LINES).join('\n'));
    const omittedCount = lines.length - MAX_EXCERPT_LINES;
    if (omittedCount > 0) this.printLine(`    … and ${formatCount(omittedCount, 'more line')}`, 'dim');
  }

  printTable<Item>(items: Item[], columns: TableColumns<Item>): void {
    this.printRows(
      Object.keys(columns),
      items.map((item) => formatRow(item, columns)),
    );
  }

  /** Prints a table whose `rows` come from `formatRow`. */
  printRows(headings: string[], rows: string[][]): void {
    if (rows.length === 0) {
      this.printStderr('None.');
      return;
    }
    const [headingLine, ...lines] = alignColumns([headings, ...rows]);
    this.printLine(headingLine, 'dim');
    for (const line of lines) this.printLine(line);
  }

  printFields(fields: Record<string, CellValue>): void {
    const rows = Object.entries(fields).map(([label, value]) => [label, formatCell(value)]);
    for (const line of alignColumns(rows)) this.printLine(line);
  }
}

export const formatRow = <Item>(item: Item, columns: TableColumns<Item>): string[] =>
  Object.values(columns).map((getValue) => formatCell(getValue(item)));

const formatCell = (value: CellValue): string => escapeControlCharacters(String(value ?? '')) || '-';

function writeLine(stream: NodeJS.WriteStream, line: string, color?: Color): void {
  const text = escapeControlCharacters(line);
  stream.write(`${color && stream.isTTY ? styleText(color, text, { stream }) : text}\n`);
}

function alignColumns(rows: string[][]): string[] {
  const widths = rows[0]?.map((_, index) => rows.reduce((max, row) => Math.max(max, row[index]?.length ?? 0), 0));
  return rows.map((row) =>
    row.map((text, index) => (index < row.length - 1 ? text.padEnd(widths?.[index] ?? 0) : text)).join('  '),
  );
}
