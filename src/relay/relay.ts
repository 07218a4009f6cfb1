import type pg from 'pg';
import { type Client, PayhookError } from '../client/index.ts';
import { tryParseJson } from '../client/json.ts';
import { LIMITS } from '../domain/limits.ts';
import type { Logger } from '../telemetry/logger.ts';
import { beginBatch, deleteRows, markRowRejected, type OutboxRow } from './outbox-table.ts';

export interface RelayDependencies {
  pool: pg.Pool;
  payhook: Client;
  log: Logger;
}

/** Leaves the rest of a batch to the next transaction, which bounds this one while many rows are rejected. */
const MAX_BATCH_MS = 5000;

/** `data` is spliced into the request as text, so it has to be one JSON value. */
function findDataError({ data }: OutboxRow): string | undefined {
  if (data === null) return `payload_too_large: data is over the limit of ${LIMITS.eventBytes} bytes.`;
  return tryParseJson(data.trim()) === undefined ? 'invalid_json: data is not valid JSON.' : undefined;
}

function formatEvent({ event_id, merchant_id, type, data, occurred_at, ordering_key }: OutboxRow): string {
  const envelope = {
    id: event_id,
    merchant_id,
    type,
    occurred_at: occurred_at ?? undefined,
    ordering_key: ordering_key || undefined,
  };
  return `${JSON.stringify(envelope).slice(0, -1)},"data":${data?.trim()}}`;
}

/** Whether `error` is about the events. A wrong key or URL, or an outage, must not mark any row. */
const isRejection = (error: unknown): error is PayhookError =>
  error instanceof PayhookError &&
  (error.status === 413 || ([400, 404, 409].includes(error.status) && error.param !== null));

/**
 * Publishes the oldest rows of the outbox and deletes them, and returns how many were published and rejected. A crash
 * before the commit publishes them again, which their ids make harmless.
 */
export async function relayBatch({
  pool,
  payhook,
  log,
}: RelayDependencies): Promise<{ publishedCount: number; rejectedCount: number }> {
  const counts = { publishedCount: 0, rejectedCount: 0 };
  const deadline = performance.now() + MAX_BATCH_MS;
  const client = await pool.connect();

  async function rejectRow(row: OutboxRow, error: string): Promise<void> {
    await markRowRejected(client, row, error);
    counts.rejectedCount++;
    log.warn({ row_id: row.id, error }, 'outbox row rejected');
  }

  /** A batch is atomic, so a rejected one is halved until the row at fault is alone. The halves keep their order. */
  async function publishRows(rows: OutboxRow[]): Promise<void> {
    const [firstRow] = rows;
    if (!firstRow || (performance.now() > deadline && counts.publishedCount + counts.rejectedCount > 0)) return;
    try {
      await payhook.call('POST /v1/events/batch', { body: `{"events":[${rows.map(formatEvent).join(',')}]}` });
    } catch (error) {
      if (!isRejection(error)) throw error;
      if (rows.length === 1) return rejectRow(firstRow, `${error.code}: ${error.message.replace(/events\[0\]\./, '')}`);
      const middle = Math.ceil(rows.length / 2);
      await publishRows(rows.slice(0, middle));
      return publishRows(rows.slice(middle));
    }
    await deleteRows(client, rows);
    counts.publishedCount += rows.length;
  }

  try {
    const validRows: OutboxRow[] = [];
    for (const row of await beginBatch(client)) {
      const error = findDataError(row);
      if (error) await rejectRow(row, error);
      else validRows.push(row);
    }
    await publishRows(validRows);
    await client.query('commit');
    client.release();
    return counts;
  } catch (error) {
    // Closing the connection rolls the transaction back.
    client.release(true);
    throw error;
  }
}
