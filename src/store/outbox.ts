import { type RawBuilder, type SqlBool, sql } from 'kysely';
import type { EndpointRef } from '../domain/endpoint.ts';
import type { EndpointLimits, EndpointLoad } from '../domain/endpoint-capacity.ts';
import type { EndpointPause } from '../domain/pause.ts';
import type { Queryable } from './database.ts';

/** Returns the condition on `outbox` for an entry that the dispatcher may claim at `now`. */
export const buildClaimableFilter = (now: number): RawBuilder<SqlBool> => sql`
  available_at <= ${now}
  and not exists (select 1 from leases where leases.delivery_id = outbox.delivery_id and expires_at > ${now})`;

/** Returns a query for the `EndpointLoad` of each endpoint that has a lease and passes `filter`. */
export const selectEndpointLoads = (
  now: number,
  filter: RawBuilder<SqlBool> = sql`true`,
): RawBuilder<EndpointLoad> => sql`
  select endpoint_id, count(*) as "leaseCount", count(*) - count(owner_token) as "reservationCount"
  from leases where ${filter} and expires_at > ${now} group by endpoint_id`;

type QueuedEndpoint = EndpointRef & EndpointLimits & EndpointPause & EndpointLoad;

/** Returns the endpoints that have a claimable outbox entry. */
export async function findQueuedEndpoints({ kysely }: Queryable, now: number): Promise<QueuedEndpoint[]> {
  // The recursion jumps from endpoint to endpoint in the index, so its cost does not depend on their backlogs.
  const { rows } = await sql<QueuedEndpoint>`
    with recursive queued (id) as (
      select min(endpoint_id) from outbox
      union all
      select (select min(endpoint_id) from outbox where endpoint_id > queued.id) from queued where id is not null
    )
    select endpoints.id as "endpointId", merchant_id as "merchantId", max_concurrency, rate_limit, next_send_at,
      is_timing_out, disabled_reason, deleted_at, paused_at, ordering_cursor,
      coalesce("leaseCount", 0) as "leaseCount", coalesce("reservationCount", 0) as "reservationCount"
    from queued
    join endpoints on endpoints.id = queued.id
    left join (${selectEndpointLoads(now)}) as loads on loads.endpoint_id = queued.id
    where (
      select 1 from outbox where outbox.endpoint_id = queued.id and ${buildClaimableFilter(now)}
      order by priority, delivery_id limit 1
    ) is not null`.execute(kysely);
  return rows;
}
