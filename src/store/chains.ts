// Reads of the chains of ordered endpoints. src/domain/delivery-ordering.ts has the rules.

import { type Expression, type RawBuilder, sql } from 'kysely';
import { DELIVERY_STATUSES } from '../domain/enums.ts';
import type { Queryable, Transaction } from './database.ts';
import { executePrepared } from './prepared.ts';
import { selectObjects, selectValues } from './value-lists.ts';

export interface Chain {
  endpointId: string;
  orderingKey: string;
}

/** Returns an expression for the id of a chain's head, or of its first member that passes `filter`. */
export const selectFirstMember = (
  endpointId: Expression<unknown>,
  orderingKey: Expression<unknown>,
  filter: Expression<unknown> = sql`true`,
): RawBuilder<string | null> => sql`(
  select id from deliveries as member
  where member.endpoint_id = ${endpointId} and member.ordering_key = ${orderingKey} and ${filter}
  order by member.is_blocked, member.id limit 1
)`;

/** Returns the ids of each chain's head and first blocked member, among those not in `excludedIds`. */
export async function findHeadCandidates(
  transaction: Transaction,
  chains: Chain[],
  excludedIds: string[],
): Promise<string[]> {
  const filter = sql`member.is_blocked >= flag.column1 and member.id not in (${selectValues(transaction, excludedIds)})`;
  const query = sql<{ id: string | null }>`
    select distinct ${selectFirstMember(sql`chain.value ->> 'endpointId'`, sql`chain.value ->> 'orderingKey'`, filter)} as id
    from ${selectObjects(transaction, chains)} as chain cross join (values (0), (1)) as flag`;
  const rows = await executePrepared(transaction, query);
  return rows.flatMap(({ id }) => id ?? []);
}

/** Returns the ids of up to `limit` of an endpoint's deliveries that are in a chain. */
export async function findChainMemberIds({ kysely }: Queryable, endpointId: string, limit: number): Promise<string[]> {
  const query = kysely.selectFrom('deliveries').select('id').where('endpoint_id', '=', endpointId);
  const rows = await query.where('ordering_key', 'is not', null).orderBy('ordering_key').limit(limit).execute();
  return rows.map(({ id }) => id);
}

const STATUS_ROWS = sql.join(DELIVERY_STATUSES.map((status) => sql`(${sql.lit(status)})`));

/** Returns the greatest delivery id of any of `endpointIds`, or null if none has one from `minimumId` on. */
export async function findLastDeliveryId(
  transaction: Transaction,
  endpointIds: string[],
  minimumId: string,
): Promise<string | null> {
  const query = sql<{ id: string | null }>`
    select max((
      select id from deliveries where endpoint_id = value and status = statuses.column1 and id >= ${minimumId}
      order by id desc limit 1
    )) as id
    from (${selectValues(transaction, endpointIds)}) as requested cross join (values ${STATUS_ROWS}) as statuses`;
  return (await executePrepared(transaction, query))[0]?.id ?? null;
}

export async function findEndpointIdsBeingOrdered({ kysely }: Queryable): Promise<string[]> {
  const rows = await kysely.selectFrom('endpoints').select('id').where('ordering_cursor', 'is not', null).execute();
  return rows.map(({ id }) => id);
}
