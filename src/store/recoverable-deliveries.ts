// The reads that find a recovery's deliveries. None reads a successful delivery, or history before the range.
import { type SqlBool, sql } from 'kysely';
import { RECOVERABLE_STATUSES, TEST_EVENT_TYPE } from '../domain/enums.ts';
import { encodeSortKey } from '../domain/ids.ts';
import type { Queryable } from './database.ts';
import { scanDeliveries, selectByStatus } from './deliveries.ts';
import { buildEqualityFilter } from './filters.ts';
import type { DeliveryRow, RecoveryRow } from './tables.ts';

export type RecoveryRange = Pick<RecoveryRow, 'merchant_id' | 'endpoint_id' | 'since' | 'until'>;
type RecoveryPosition = RecoveryRange & Pick<RecoveryRow, 'last_queued_id'>;
type DeliveryKey = Pick<DeliveryRow, 'id' | 'endpoint_id'>;

/** A recoverable delivery has had no 2xx, so each of its attempts is a failure. */
const buildRangeFilter = ({ since, until }: RecoveryRange) => sql<SqlBool>`
  id < ${`dlv_${encodeSortKey(until)}`} and case
    when event_type = ${TEST_EVENT_TYPE} then false
    when created_at >= ${since} or (stopped_at >= ${since} and stopped_at < ${until}) then true
    else exists (select 1 from attempts where delivery_id = deliveries.id and at >= ${since} and at < ${until})
  end`;

const ENDPOINT_STATUS = sql`(
  select case when deleted_at is not null then 'deleted' when disabled_reason is null then 'enabled' else 'disabled' end
  from endpoints where endpoints.id = deliveries.endpoint_id
)`;

/** Returns a position before every delivery in `range`. */
export async function findRecoveryStart(queryable: Queryable, range: RecoveryRange): Promise<string> {
  const { merchant_id, endpoint_id, since } = range;
  const oldestRetrying = selectByStatus(queryable, range, 'RETRYING').select('id').limit(1);
  // The concatenation keeps the planner from scanning an endpoint's deliveries in id order to find the minimum.
  const { rows } = await sql<{ id: string | null }>`
    select min((select min(id || '') from deliveries where endpoint_id = endpoints.id and stopped_at >= ${since})) as id
    from endpoints
    where deleted_at is null and ${buildEqualityFilter({ merchant_id, id: endpoint_id }, [endpoint_id ? 'id' : 'merchant_id'])}
    union all
    select ${oldestRetrying}`.execute(queryable.kysely);
  // A prefix of an id sorts before it.
  const positions = [`dlv_${encodeSortKey(since)}`, ...rows.flatMap(({ id }) => id?.slice(0, -1) ?? [])];
  return positions.sort()[0] as string;
}

export interface RecoverableCounts {
  total: number;
  /** The deliveries whose endpoint is disabled. */
  excluded: number;
  oldestCreatedAt: number | null;
}

export async function countRecoverableDeliveries(
  queryable: Queryable,
  position: RecoveryPosition,
): Promise<RecoverableCounts> {
  const queries = RECOVERABLE_STATUSES.map((status) => {
    const query = selectByStatus(queryable, position, status)
      .select(['created_at', ENDPOINT_STATUS.as('endpoint_status')])
      .where('id', '>', position.last_queued_id)
      .where(buildRangeFilter(position))
      // With a limit that it cannot see, PostgreSQL takes the index. For many expected rows it would scan the table.
      .limit(sql<number>`(select ${sql.lit(Number.MAX_SAFE_INTEGER)})`);
    return sql`select * from ${query} as matches`;
  });
  const { rows } = await sql<RecoverableCounts>`
    select count(*) filter (where endpoint_status = 'enabled') as total,
      count(*) filter (where endpoint_status = 'disabled') as excluded,
      min(created_at) filter (where endpoint_status != 'deleted') as "oldestCreatedAt"
    from (${sql.join(queries, sql` union all `)}) as recoverable`.execute(queryable.kysely);
  return rows[0] as RecoverableCounts;
}

export const findRecoverableDeliveries = (
  queryable: Queryable,
  position: RecoveryPosition,
  limit: number,
): Promise<DeliveryKey[]> =>
  scanDeliveries(queryable, {
    owner: position,
    filter: sql`${buildRangeFilter(position)} and case when ${ENDPOINT_STATUS} = 'enabled' then true else false end`,
    statuses: RECOVERABLE_STATUSES,
    afterId: position.last_queued_id,
    limit,
  });

/** Returns the oldest of a recovery's replays that have not had their attempt, and that are or are not blocked. */
export const findPendingReplays = (
  { kysely }: Queryable,
  recoveryId: string,
  { isBlocked, limit }: { isBlocked: boolean; limit: number },
): Promise<DeliveryKey[]> =>
  kysely
    .selectFrom('deliveries')
    .select(['id', 'endpoint_id'])
    .where('recovery_id', '=', recoveryId)
    // With an equality the planner could take the primary key's order, and scan all deliveries.
    .where('is_blocked', isBlocked ? '>' : '<', isBlocked ? 0 : 1)
    .orderBy('is_blocked')
    .orderBy('id')
    .limit(limit)
    .execute();
