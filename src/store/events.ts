import { type Expression, type SqlBool, sql } from 'kysely';
import { encodeSortKey } from '../domain/ids.ts';
import type { Queryable, Transaction } from './database.ts';
import { buildEqualityFilter, buildScopeFilter, type Scope } from './filters.ts';
import { executePrepared } from './prepared.ts';
import type { DeliveryRow, EventRow } from './tables.ts';
import { buildMembershipFilter } from './value-lists.ts';

export type EventRef = Pick<EventRow, 'id' | 'merchant_id' | 'type'>;

/** What determines the size of an event, read without its body. */
export type EventSummary = Pick<EventRow, 'id' | 'sort_key' | 'type'> & { bodyBytes: number; deliveryCount: number };

export interface EventFilters {
  event_id?: string;
  event_type?: string;
  payment_id?: string;
  merchant_order_id?: string;
  /** Matches any of the three ids. */
  search?: string;
}

/** Whether `filters` identify a few events, which are then looked up first. */
export const isEventSearch = (filters: EventFilters): boolean =>
  Boolean(filters.event_id ?? filters.payment_id ?? filters.merchant_order_id ?? filters.search);

/** Returns the condition on `events` for a search. */
export function buildEventSearchFilter(scope: Scope, filters: EventFilters): Expression<SqlBool> {
  const { event_id: id, payment_id, merchant_order_id, search } = filters;
  const values = { id, payment_id, merchant_order_id, merchant_id: scope };
  if (search) {
    const lookups = (['event_id', 'payment_id', 'merchant_order_id'] as const).map(
      (name) => sql`select id from events where ${buildEventSearchFilter(scope, { [name]: search })}`,
    );
    return sql`id in (${sql.join(lookups, sql` union all `)}) and ${buildEqualityFilter(values, [])}`;
  }
  return buildEqualityFilter(values, id ? ['id'] : [payment_id ? 'payment_id' : 'merchant_order_id', 'merchant_id']);
}

export const findEvent = ({ kysely }: Queryable, scope: Scope, id: string): Promise<EventRow | undefined> =>
  kysely.selectFrom('events').selectAll().where('id', '=', id).where(buildScopeFilter(scope)).executeTakeFirst();

export const findEvents = async (queryable: Queryable, ids: string[]): Promise<EventRow[]> =>
  ids.length === 0
    ? []
    : queryable.kysely
        .selectFrom('events')
        .selectAll()
        .where(buildMembershipFilter(queryable, 'id', ids))
        .execute();

/** Neither database reads a binary value to compute its length. */
export const SUMMARY_COLUMNS = sql`
  id, type, length(body) as "bodyBytes", (select count(*) from deliveries where event_id = events.id) as "deliveryCount"`;

export async function findEventSummaries(queryable: Queryable, ids: string[]): Promise<EventSummary[]> {
  if (ids.length === 0) return [];
  const isSelected = buildMembershipFilter(queryable, 'id', ids);
  return executePrepared(
    queryable,
    sql<EventSummary>`select ${SUMMARY_COLUMNS}, sort_key from events where ${isSelected}`,
  );
}

/** Returns the ids of the deliveries of `eventIds`, those of one event in endpoint order. */
export async function findDeliveryRefs(
  queryable: Queryable,
  eventIds: string[],
): Promise<Pick<DeliveryRow, 'id' | 'event_id' | 'endpoint_id'>[]> {
  if (eventIds.length === 0) return [];
  return queryable.kysely
    .selectFrom('deliveries')
    .select(['id', 'event_id', 'endpoint_id'])
    .where(buildMembershipFilter(queryable, 'event_id', eventIds))
    .orderBy('event_id')
    .orderBy('endpoint_id')
    .execute();
}

/** Blocks the erasure of these events, and other new deliveries of them, until the transaction ends. */
export const lockEvents = ({ kysely, isPostgres }: Transaction, scope: Scope, ids: string[]): Promise<EventRef[]> =>
  kysely
    .selectFrom('events')
    .select(['id', 'merchant_id', 'type'])
    .where('id', 'in', ids)
    .where(buildScopeFilter(scope))
    .orderBy('id')
    .$if(isPostgres, (select) => select.forUpdate())
    .execute();

/** Returns the next events that were accepted before `cutoff`, oldest first. */
export const findEventsBefore = (
  { kysely }: Queryable,
  { cutoff, afterSortKey, limit }: { cutoff: number; afterSortKey: string; limit: number },
): Promise<Pick<EventRow, 'id' | 'sort_key'>[]> =>
  kysely
    .selectFrom('events')
    .select(['id', 'sort_key'])
    .where('sort_key', '>', afterSortKey)
    .where('sort_key', '<', encodeSortKey(cutoff))
    .orderBy('sort_key')
    .limit(limit)
    .execute();

export async function findMerchantEventIds(
  { kysely }: Queryable,
  merchantId: string,
  limit: number,
): Promise<string[]> {
  const rows = await kysely
    .selectFrom('events')
    .select('id')
    .where('merchant_id', '=', merchantId)
    .limit(limit)
    .execute();
  return rows.map(({ id }) => id);
}

export async function deleteEvents({ kysely }: Transaction, ids: string[]): Promise<void> {
  if (ids.length === 0) return;
  const sortKeys = kysely.selectFrom('events').select('sort_key').where('id', 'in', ids);
  for (const table of ['undelivered_events', 'delivered_events'] as const) {
    await kysely.deleteFrom(table).where('sort_key', 'in', sortKeys).execute();
  }
  await kysely.deleteFrom('events').where('id', 'in', ids).execute();
}
