// Reads of deliveries. delivery-changes.ts has the writes.

import { type Expression, type SelectQueryBuilder, type SqlBool, sql } from 'kysely';
import type { Attempt } from '../domain/delivery.ts';
import { type DeliveryStatus, NON_TERMINAL_STATUSES } from '../domain/enums.ts';
import { selectFirstMember } from './chains.ts';
import type { Queryable } from './database.ts';
import { buildEventSearchFilter, type EventFilters, isEventSearch } from './events.ts';
import { buildEqualityFilter, buildScopeFilter, type Scope } from './filters.ts';
import { fetchPage, filterList, type Page, type PageRequest } from './pagination.ts';
import { buildPageFilter } from './partitioned-lists.ts';
import type { DeliveryRow, EventRow, Tables } from './tables.ts';
import { buildMembershipFilter } from './value-lists.ts';

/** A delivery with the search keys of its event and, if it is blocked, the id of its chain's head. */
export type DeliveryView = DeliveryRow &
  Pick<EventRow, 'payment_id' | 'merchant_order_id'> & { blocked_by: string | null };

const selectEventColumn = <Column extends 'payment_id' | 'merchant_order_id'>(column: Column) =>
  sql<string | null>`(select ${sql.ref(column)} from events where events.id = deliveries.event_id)`.as(column);

const BLOCKED_BY = sql<string | null>`
  case when is_blocked = 1 then ${selectFirstMember(sql`deliveries.endpoint_id`, sql`deliveries.ordering_key`)} end`.as(
  'blocked_by',
);

const selectViews = ({ kysely }: Queryable) =>
  kysely
    .selectFrom('deliveries')
    .selectAll()
    .select([selectEventColumn('payment_id'), selectEventColumn('merchant_order_id'), BLOCKED_BY]);

export const findDelivery = (queryable: Queryable, scope: Scope, id: string): Promise<DeliveryView | undefined> =>
  selectViews(queryable).where('id', '=', id).where(buildScopeFilter(scope)).executeTakeFirst();

/** Returns the deliveries of `eventIds`, those of one event in endpoint order. */
export const findEventDeliveries = (queryable: Queryable, eventIds: string[]): Promise<DeliveryView[]> =>
  selectViews(queryable)
    .where(buildMembershipFilter(queryable, 'event_id', eventIds))
    .orderBy('event_id')
    .orderBy('endpoint_id')
    .execute();

type DeliveryListRequest = EventFilters & PageRequest & { endpoint_id?: string; status?: DeliveryStatus[] };

const ORDERING = { column: 'id', prefix: 'dlv_' } as const;
/** From the status that no delivery leaves to the one that every delivery does. */
const READ_ORDER: DeliveryStatus[] = ['SUCCESS', 'CANCELLED', 'SKIPPED', 'FAILED', 'RETRYING', 'PENDING'];

function buildListFilter(queryable: Queryable, scope: Scope, request: DeliveryListRequest): Expression<SqlBool> {
  const { status: statuses = READ_ORDER, event_type, endpoint_id } = request;
  if (isEventSearch(request)) {
    // No index applies to the concatenation, so the lookup is by event.
    return sql`
      event_id in (select id from events where ${buildEventSearchFilter(scope, request)})
      and ${buildEqualityFilter({ endpoint_id, event_type }, [])} and status || '' in (${sql.join(statuses)})`;
  }
  // SQLite prefers the index that has every column of the query, which none would if an endpoint's had the merchant.
  const values = { endpoint_id, merchant_id: endpoint_id ? null : scope, event_type };
  const ids = queryable.kysely.selectFrom('deliveries').select('id');
  const partitions = READ_ORDER.filter((status) => statuses.includes(status)).map((status) =>
    filterList(ids, { ...values, status }, ['endpoint_id', 'merchant_id', 'status', 'event_type']),
  );
  return buildPageFilter(queryable, partitions, ORDERING, request);
}

export function listDeliveries(
  queryable: Queryable,
  scope: Scope,
  request: DeliveryListRequest,
): Promise<Page<DeliveryView>> {
  const query = selectViews(queryable)
    .where(buildListFilter(queryable, scope, request))
    .where(buildScopeFilter(scope));
  return fetchPage(query, { ...ORDERING, isSelective: true }, request);
}

/** An attempt with the URL that it was sent to. The URL is null once the endpoint is deleted. */
export type AttemptView = Attempt & { url: string | null };

/** Returns the attempts of `delivery` that have one of `numbers`, oldest first. */
export const findAttempts = ({ kysely }: Queryable, delivery: DeliveryRow, numbers: number[]): Promise<AttemptView[]> =>
  kysely
    .selectFrom('attempts')
    .selectAll()
    .select(
      sql<string | null>`coalesce(
        (select url from endpoints
          where id = ${delivery.endpoint_id} and url_version = attempts.url_version and deleted_at is null),
        (select url from endpoint_previous_urls
          where endpoint_id = ${delivery.endpoint_id} and url_version = attempts.url_version)
      )`.as('url'),
    )
    .where('delivery_id', '=', delivery.id)
    .where('number', 'in', numbers)
    .orderBy('number')
    .execute();

/** An endpoint, a merchant or, without either id, all merchants. */
interface DeliveryOwner {
  merchant_id?: string | null;
  endpoint_id?: string | null;
}

/** Returns a query, without a selection, for the deliveries of `owner` in `status`. Only their index has its order. */
export const selectByStatus = (
  { kysely }: Queryable,
  { merchant_id, endpoint_id }: DeliveryOwner,
  status: DeliveryStatus,
): SelectQueryBuilder<Tables, 'deliveries', object> =>
  filterList(
    kysely.selectFrom('deliveries'),
    { merchant_id, endpoint_id, status },
    [endpoint_id ? 'endpoint_id' : 'merchant_id', 'status'],
    'asc',
  ).orderBy('id');

interface DeliveryScan {
  owner: DeliveryOwner;
  filter?: Expression<SqlBool>;
  statuses: DeliveryStatus[];
  afterId: string;
  limit: number;
}

/** Returns the next deliveries by id. It reads status by status, and so never the successes between. */
export async function scanDeliveries(
  queryable: Queryable,
  { owner, filter = sql`true`, statuses, afterId, limit }: DeliveryScan,
): Promise<Pick<DeliveryRow, 'id' | 'endpoint_id'>[]> {
  const rowsByStatus = await Array.fromAsync(statuses, (status) =>
    selectByStatus(queryable, owner, status)
      .select(['id', 'endpoint_id'])
      .where(filter)
      .where('id', '>', afterId)
      .limit(limit)
      .execute(),
  );
  return rowsByStatus
    .flat()
    .sort((a, b) => (a.id < b.id ? -1 : 1))
    .slice(0, limit);
}

/** Returns the next ids of an endpoint's non-terminal deliveries. */
export async function scanBacklog(
  queryable: Queryable,
  endpointId: string,
  page: Pick<DeliveryScan, 'afterId' | 'limit'>,
): Promise<string[]> {
  const scan = { ...page, owner: { endpoint_id: endpointId }, statuses: NON_TERMINAL_STATUSES };
  return (await scanDeliveries(queryable, scan)).map(({ id }) => id);
}

export type WorkflowDelivery = Pick<DeliveryRow, 'id' | 'merchant_id' | 'endpoint_id' | 'event_id' | 'event_type'>;

const WORKFLOW_COLUMNS = ['id', 'merchant_id', 'endpoint_id', 'event_id', 'event_type'] as const;

/** Returns RETRYING deliveries that are neither blocked nor in the outbox, and so depend on their workflow's timer alone. */
export const findScheduledRetries = (
  queryable: Queryable,
  { afterId, limit, dueBefore }: { afterId: string; limit: number; dueBefore?: number },
): Promise<WorkflowDelivery[]> =>
  selectByStatus(queryable, {}, 'RETRYING')
    .select(WORKFLOW_COLUMNS)
    .where('id', '>', afterId)
    .where('is_blocked', '=', 0)
    .$if(dueBefore !== undefined, (select) => select.where('next_retry_at', '<', dueBefore as number))
    .where(sql<SqlBool>`not exists (select 1 from outbox where delivery_id = deliveries.id)`)
    .limit(limit)
    .execute();

/** Returns those of `ids` that are not blocked, and are non-terminal or have a pending replay. */
export const findPendingDeliveries = (queryable: Queryable, ids: string[]): Promise<WorkflowDelivery[]> =>
  queryable.kysely
    .selectFrom('deliveries')
    .select(WORKFLOW_COLUMNS)
    .orderBy('id')
    .where('id', 'in', ids)
    .where('is_blocked', '=', 0)
    // No index applies to the `case`, so the lookup is by id.
    .where(
      sql<SqlBool>`case when status in ('PENDING', 'RETRYING') then true else replays_requested > replays_completed end`,
    )
    .execute();
