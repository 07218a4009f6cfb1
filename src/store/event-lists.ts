// Events are listed through two narrow tables, so that a 2xx rewrites no event.
import { type Expression, type RawBuilder, type SelectQueryBuilder, type SqlBool, sql } from 'kysely';
import { buildInsert, type Write } from './bulk-writes.ts';
import type { Queryable, Transaction } from './database.ts';
import {
  buildEventSearchFilter,
  type EventFilters,
  type EventSummary,
  isEventSearch,
  SUMMARY_COLUMNS,
} from './events.ts';
import { buildEqualityFilter, buildScopeFilter, type Scope } from './filters.ts';
import { fetchPage, filterList, type Page, type PageRequest } from './pagination.ts';
import { buildPageFilter } from './partitioned-lists.ts';
import type { EventRow, Tables } from './tables.ts';
import { buildMembershipFilter } from './value-lists.ts';

export type EventListRequest = EventFilters & PageRequest & { delivered?: boolean };

export const buildUndeliveredInsert = (transaction: Transaction, events: EventRow[]): Write[] =>
  buildInsert(
    transaction,
    'undelivered_events',
    events.map(({ sort_key, merchant_id, type }) => ({ sort_key, merchant_id, type })),
  );

/**
 * Returns the writes that move `eventIds` to `delivered_events`. Two processes can record deliveries of one event at
 * once, and neither waits for the other. Both may then insert a row, and a rollback of one may leave the old row.
 */
export function buildDeliveredWrites(transaction: Transaction, eventIds: string[]): Write[] {
  if (eventIds.length === 0) return [];
  const sortKeys = sql`select sort_key from events where ${buildMembershipFilter(transaction, 'id', eventIds)}`;
  const isSelected = buildMembershipFilter(transaction, 'sort_key', sortKeys);
  const isUnlocked = sql`ctid = any(array(select ctid from undelivered_events where ${isSelected} for update skip locked))`;
  return [
    sql`insert into delivered_events select * from undelivered_events where ${isSelected}`,
    sql`delete from undelivered_events where ${transaction.isPostgres ? isUnlocked : isSelected}`,
  ];
}

/** The `case` keeps PostgreSQL from joining the two tables, which could read all of `delivered_events`. */
const buildDeliveredFilter = (table: keyof Tables, delivered: boolean) => sql<SqlBool>`
  case when (select 1 from delivered_events as found where found.sort_key = ${sql.ref(`${table}.sort_key`)} limit 1) = 1
  then ${sql.lit(delivered)} else ${sql.lit(!delivered)} end`;

function buildListFilter(queryable: Queryable, scope: Scope, request: EventListRequest): Expression<SqlBool> {
  const { delivered, event_type: type } = request;
  if (isEventSearch(request)) {
    const deliveredFilter = delivered === undefined ? sql`true` : buildDeliveredFilter('events', delivered);
    return sql`${buildEventSearchFilter(scope, request)} and ${buildEqualityFilter({ type }, [])} and ${deliveredFilter}`;
  }
  const selectKeys = (table: 'delivered_events' | 'undelivered_events') =>
    filterList(queryable.kysely.selectFrom(table).select('sort_key'), { merchant_id: scope, type }, [
      'merchant_id',
      'type',
    ]);
  // Duplicates are removed during an index scan only if the groups have exactly the columns of the order.
  const leadingColumns = scope !== null ? (['merchant_id'] as const) : type ? (['type'] as const) : [];
  const deliveredKeys = selectKeys('delivered_events').groupBy([...leadingColumns, 'sort_key']);
  const undeliveredKeys = selectKeys('undelivered_events');
  const partitions =
    delivered === undefined
      ? [deliveredKeys, undeliveredKeys]
      : [delivered ? deliveredKeys : undeliveredKeys.where(buildDeliveredFilter('undelivered_events', false))];
  return buildPageFilter(queryable, partitions, { column: 'sort_key' }, request);
}

/** Returns a page of the events that match `request`, with the columns of `selection`. */
export function listEvents<Row>(
  queryable: Queryable,
  scope: Scope,
  request: EventListRequest,
  selection: RawBuilder<unknown>,
): Promise<Page<Row & Pick<EventRow, 'sort_key'>>> {
  const query = queryable.kysely
    .selectFrom('events')
    .select(sql`${selection}, sort_key`.as('sort_key'))
    .where(buildListFilter(queryable, scope, request))
    .where(buildScopeFilter(scope));
  const events = query as unknown as SelectQueryBuilder<Tables, 'events', Row & Pick<EventRow, 'sort_key'>>;
  return fetchPage(events, { column: 'sort_key', isSelective: true }, request);
}

export const listEventSummaries = (
  queryable: Queryable,
  scope: Scope,
  request: EventListRequest,
): Promise<Page<EventSummary>> => listEvents(queryable, scope, request, SUMMARY_COLUMNS);
