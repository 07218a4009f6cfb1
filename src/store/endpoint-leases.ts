// The one lease of an endpoint that belongs to no delivery. It is stored under the endpoint's id.
import { sql } from 'kysely';
import type { Lease } from '../domain/delivery.ts';
import type { EndpointLoad } from '../domain/endpoint-capacity.ts';
import type { Transaction } from './database.ts';
import { selectEndpointLoads } from './outbox.ts';

export async function readEndpointLoad(
  { kysely }: Transaction,
  endpointId: string,
  now: number,
): Promise<EndpointLoad> {
  const { rows } = await selectEndpointLoads(now, sql`endpoint_id = ${endpointId}`).execute(kysely);
  return rows[0] ?? { leaseCount: 0, reservationCount: 0 };
}

/** Returns false if the lease is held and has not expired at `now`. */
export async function acquireEndpointLease(
  { kysely }: Transaction,
  endpointId: string,
  lease: Lease,
  now: number,
): Promise<boolean> {
  const acquired = await kysely
    .insertInto('leases')
    .values({ delivery_id: endpointId, endpoint_id: endpointId, ...lease })
    .onConflict((on) => on.column('delivery_id').doUpdateSet(lease).where('leases.expires_at', '<=', now))
    .returning('delivery_id')
    .executeTakeFirst();
  return acquired !== undefined;
}

export async function releaseEndpointLease(
  { kysely }: Transaction,
  endpointId: string,
  ownerToken: string,
): Promise<void> {
  await kysely
    .deleteFrom('leases')
    .where('delivery_id', '=', endpointId)
    .where('owner_token', '=', ownerToken)
    .execute();
}
