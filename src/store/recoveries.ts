// A recovery's row is locked after the endpoints whose replays it counts, never before.
import { sql, type UpdateObject } from 'kysely';
import type { RecoveryStatus } from '../domain/enums.ts';
import type { Write } from './bulk-writes.ts';
import type { Queryable, Transaction } from './database.ts';
import { buildScopeFilter, type Scope } from './filters.ts';
import { fetchPage, filterList, type Page, type PageRequest } from './pagination.ts';
import type { RecoveryRow, Tables } from './tables.ts';

const selectRecoveries = ({ kysely }: Queryable) => kysely.selectFrom('recoveries').selectAll();

export const findRecovery = (queryable: Queryable, scope: Scope, id: string): Promise<RecoveryRow | undefined> =>
  selectRecoveries(queryable).where('id', '=', id).where(buildScopeFilter(scope)).executeTakeFirst();

export function listRecoveries(
  queryable: Queryable,
  scope: Scope,
  { status, ...pageRequest }: PageRequest & { status?: RecoveryStatus },
): Promise<Page<RecoveryRow>> {
  const query = filterList(selectRecoveries(queryable), { merchant_id: scope, status }, [
    scope && status !== 'running' ? 'merchant_id' : 'status',
  ]);
  return fetchPage(query, { column: 'id', prefix: 'rec_' }, pageRequest);
}

/** Returns the recoveries that are running, or whose replays are being withdrawn. */
export const findActiveRecoveries = (queryable: Queryable): Promise<RecoveryRow[]> =>
  selectRecoveries(queryable)
    .where('status', '=', 'running')
    .unionAll(selectRecoveries(queryable).where(sql<boolean>`is_withdrawing = 1`))
    .execute();

export async function insertRecovery({ kysely }: Transaction, recovery: RecoveryRow): Promise<void> {
  await kysely.insertInto('recoveries').values(recovery).execute();
}

/** Returns the changed row, or undefined if the stored one differs from `expected`. */
const updateRecovery = (
  { kysely }: Transaction,
  expected: Partial<RecoveryRow> & { id: string },
  changes: UpdateObject<Tables, 'recoveries'>,
): Promise<RecoveryRow | undefined> =>
  kysely
    .updateTable('recoveries')
    .set(changes)
    .where((builder) => builder.and(expected))
    .returningAll()
    .executeTakeFirst();

/** Returns undefined if another process has advanced `recovery`, or it has ended. */
export function moveRecoveryCursor(
  transaction: Transaction,
  { id, status, last_queued_id, queued, total }: RecoveryRow,
  page: { lastId: string; count: number },
): Promise<RecoveryRow | undefined> {
  const changes = {
    last_queued_id: page.lastId,
    queued: queued + page.count,
    total: Math.max(total, queued + page.count),
  };
  return updateRecovery(transaction, { id, status, last_queued_id }, changes);
}

/** A delivery can succeed, fail or be cancelled before its replay, so `total` is exact only from now on. */
export const markRecoveryCompleted = (
  transaction: Transaction,
  { id, last_queued_id }: RecoveryRow,
): Promise<RecoveryRow | undefined> =>
  updateRecovery(transaction, { id, status: 'running', last_queued_id }, { status: 'completed', total: sql`replayed` });

export const markRecoveryCancelled = (transaction: Transaction, id: string): Promise<RecoveryRow | undefined> =>
  updateRecovery(transaction, { id, status: 'running' }, { status: 'cancelled', is_withdrawing: 1 });

export const markRecoveryWithdrawn = (transaction: Transaction, id: string): Promise<unknown> =>
  updateRecovery(transaction, { id }, { is_withdrawing: 0 });

/** Stops the recoveries of this endpoint alone. One that covers several endpoints continues without it. */
export async function stopRecoveries({ kysely }: Transaction, endpointId: string): Promise<void> {
  await kysely
    .updateTable('recoveries')
    .set({ status: 'stopped' })
    .where('status', '=', 'running')
    .where('endpoint_id', '=', endpointId)
    .execute();
}

export type RecoveryCounts = Pick<RecoveryRow, 'delivered' | 'failed'>;

/** Returns the write that adds the results of replays to a recovery. */
export const buildRecoveryCountWrite = (id: string, { delivered, failed }: RecoveryCounts): Write => sql`
  update recoveries
  set replayed = replayed + ${delivered + failed}, delivered = delivered + ${delivered}, failed = failed + ${failed}
  where id = ${id}`;
