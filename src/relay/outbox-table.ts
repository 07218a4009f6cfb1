// The table in the gateway's database, and every statement on it.
import type pg from 'pg';
import { LIMITS } from '../domain/limits.ts';

export const OUTBOX_SCHEMA = `create table payhook_outbox (
  id bigint generated always as identity primary key,
  event_id text not null,
  merchant_id text not null,
  type text not null,
  -- JSON as text, since jsonb would reorder its keys and reformat its numbers.
  data text not null,
  occurred_at timestamptz,
  ordering_key text,
  -- Set by the relay if Payhook rejects the row. Set it to null to try the row again.
  error text,
  created_at timestamptz not null default clock_timestamp()
);
create index payhook_outbox_pending on payhook_outbox (id) where error is null;
`;

export interface OutboxRow {
  id: string;
  event_id: string;
  merchant_id: string;
  type: string;
  /** Null if it is over the size limit of an event. */
  data: string | null;
  occurred_at: Date | null;
  ordering_key: string | null;
}

const MAX_BATCH_BYTES = LIMITS.batchBytes / 2;
/** Longer than a publish request may take. It frees the lock of a relay that is frozen. */
const IDLE_TRANSACTION_TIMEOUT = '60s';

/**
 * Begins a transaction, and returns the oldest committed rows. No cursor is kept, so a row that commits late is not
 * missed. Returns none while another relay has a batch: two batches at once could overtake each other.
 */
export async function beginBatch(client: pg.ClientBase): Promise<OutboxRow[]> {
  await client.query(
    `begin isolation level read committed; set local idle_in_transaction_session_timeout = '${IDLE_TRANSACTION_TIMEOUT}'`,
  );
  const lock = await client.query(
    "select 1 where pg_try_advisory_xact_lock(hashtext('payhook relay'), 'payhook_outbox'::regclass::oid::int)",
  );
  if (lock.rowCount === 0) return [];
  const { rows } = await client.query<OutboxRow>(
    `select id, event_id, merchant_id, type, case when size <= $1 then data end as data, occurred_at, ordering_key
     from (
       select *, sum(least(size, $1)) over (order by id) as total_size
       from (select *, octet_length(data) as size from payhook_outbox where error is null order by id limit $2) as oldest
     ) as sized
     where total_size <= $3 order by id`,
    [LIMITS.eventBytes, LIMITS.batchEvents, MAX_BATCH_BYTES],
  );
  return rows;
}

export async function deleteRows(client: pg.ClientBase, rows: OutboxRow[]): Promise<void> {
  await client.query('delete from payhook_outbox where id = any($1)', [rows.map(({ id }) => id)]);
}

export async function markRowRejected(client: pg.ClientBase, { id }: OutboxRow, error: string): Promise<void> {
  await client.query('update payhook_outbox set error = $2 where id = $1', [id, error]);
}

export async function readOutboxGauges(pool: pg.Pool): Promise<{ lagSeconds: number; rejectedCount: number }> {
  const { rows } = await pool.query(`
    select
      coalesce((
        select extract(epoch from clock_timestamp() - created_at) from payhook_outbox where error is null order by id limit 1
      ), 0)::float as "lagSeconds",
      (select count(*) from payhook_outbox where error is not null)::int as "rejectedCount"`);
  return rows[0];
}
