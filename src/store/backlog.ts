import { sql } from 'kysely';
import { OUTBOX_PRIORITY } from '../domain/delivery.ts';
import type { Queryable } from './database.ts';

export interface BacklogCounts {
  queuedCount: number;
  /** Leaves out paused endpoints, and the replays of recoveries, which are meant to wait. */
  oldestQueuedAt: number | null;
  retryingCount: number;
  /** The RETRYING deliveries whose `next_retry_at` is before `overdueBefore`, unless they are blocked or paused. */
  overdueCount: number;
  blockedCount: number;
}

export async function readBacklogCounts({ kysely }: Queryable, overdueBefore: number): Promise<BacklogCounts> {
  // A wait for a paused endpoint counts from the end of the pause.
  const { rows } = await sql<BacklogCounts>`
    select
      (select count(*) from outbox) as "queuedCount",
      (
        select min(case when resumed_at > oldest_at then resumed_at else oldest_at end)
        from (select endpoint_id, min(queued_at) as oldest_at from outbox where priority != ${OUTBOX_PRIORITY.bulk} group by endpoint_id) as queues
        join endpoints on endpoints.id = endpoint_id and paused_at is null
      ) as "oldestQueuedAt",
      (select count(*) from deliveries where status = 'RETRYING') as "retryingCount",
      (
        select count(*) from deliveries
        where status = 'RETRYING' and next_retry_at < ${overdueBefore} and is_blocked = 0 and (
          select paused_at is null and coalesce(resumed_at, 0) < ${overdueBefore} from endpoints
          where endpoints.id = endpoint_id
        )
      ) as "overdueCount",
      (select count(*) from deliveries where ordering_key is not null and is_blocked = 1) as "blockedCount"
  `.execute(kysely);
  return rows[0] as BacklogCounts;
}
