import { sql } from 'kysely';
import { buildDelete, buildInsert, executeWrites, overwriteOnConflict } from './bulk-writes.ts';
import type { Transaction } from './database.ts';
import { executePrepared } from './prepared.ts';
import type { IdempotencyRow } from './tables.ts';
import { selectValues } from './value-lists.ts';

const RECORD_UPDATE = overwriteOnConflict<'idempotency_keys'>('id', [
  'merchant_id',
  'encrypted_response',
  'created_at',
]);

/** Returns the records `ids`, each inserted empty if it is new. A concurrent request waits here for the first. */
export async function lockIdempotencyRecords(
  transaction: Transaction,
  ids: string[],
  now: number,
): Promise<IdempotencyRow[]> {
  if (ids.length === 0) return [];
  const query = sql<IdempotencyRow>`
    insert into idempotency_keys (id, created_at)
    select value, ${now} from (${selectValues(transaction, ids)}) as requested order by value
    on conflict (id) do update set id = excluded.id returning *`;
  return executePrepared(transaction, query);
}

/** Fills the locked `records`, and deletes the locked records `unusedIds`. */
export const writeIdempotencyRecords = (
  transaction: Transaction,
  records: IdempotencyRow[],
  unusedIds: string[],
): Promise<void> =>
  executeWrites(transaction, [
    ...buildInsert(transaction, 'idempotency_keys', records, RECORD_UPDATE),
    ...buildDelete(transaction, 'idempotency_keys', 'id', unusedIds),
  ]);
