import { stringify } from 'csv-stringify/sync';
import { createDataReader, SourceNumber } from '../domain/event-data.ts';
import type { Queryable } from '../store/database.ts';
import { type ExportedEvent, listExportedEvents } from '../store/event-export.ts';
import type { EventListRequest } from '../store/event-lists.ts';
import { findEvent } from '../store/events.ts';
import type { Scope } from '../store/filters.ts';
import { formatTime } from './serializers/time.ts';

const COLUMNS = [
  'event_id',
  'merchant_id',
  'type',
  'occurred_at',
  'payment_id',
  'merchant_order_id',
  'amount',
  'currency',
  'delivered_at',
  'status',
];
const PAGE_SIZE = 500;
const DECIMAL_PATTERN = /^-?\d+(\.\d+)?(e[-+]?\d+)?$/i;

const formatRows = (rows: unknown[][]): string =>
  stringify(rows, {
    record_delimiter: 'windows',
    // A spreadsheet in another locale also splits a line at these.
    quoted_match: /[;\t\r\n]/,
    // A negative amount is no formula, and keeps its text.
    cast: { string: (value) => ({ value, escape_formulas: !DECIMAL_PATTERN.test(value) }) },
  });

function toCell(value: unknown): string | undefined {
  if (value instanceof SourceNumber) return value.text;
  return typeof value === 'string' ? value.trim() : undefined;
}

function toRow(event: ExportedEvent, body: Buffer): unknown[] {
  const readData = createDataReader(body);
  return [
    event.id,
    event.merchant_id,
    event.type,
    formatTime(event.occurred_at),
    event.payment_id,
    event.merchant_order_id,
    toCell(readData('amount')),
    toCell(readData('currency')),
    formatTime(event.delivered_at),
    event.status ?? 'SKIPPED',
  ];
}

/** Yields the CSV text of the matching events, newest first. No connection is held between two pages. */
export async function* exportEvents(
  database: Queryable,
  scope: Scope,
  filters: Omit<EventListRequest, 'limit'>,
): AsyncGenerator<string> {
  // Without the byte-order mark, Excel reads the file in the system's code page.
  let header = `\uFEFF${formatRows([COLUMNS])}`;
  let cursor: string | undefined;
  do {
    const page = await listExportedEvents(database, scope, { ...filters, limit: PAGE_SIZE, cursor });
    const rows: unknown[][] = [];
    for (const event of page.rows) {
      const body = event.body ?? (await findEvent(database, event.merchant_id, event.id))?.body;
      if (body) rows.push(toRow(event, body));
    }
    yield header + formatRows(rows);
    header = '';
    cursor = page.nextCursor ?? undefined;
  } while (cursor);
}
