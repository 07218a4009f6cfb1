import { type RawBuilder, sql } from 'kysely';
import type { Endpoint, EndpointHealth } from '../domain/endpoint.ts';
import { INITIAL_HEALTH } from '../domain/endpoint-health.ts';
import type { HealthState } from '../domain/enums.ts';
import { buildInsert, overwriteOnConflict, type Write } from './bulk-writes.ts';
import type { Queryable, Transaction } from './database.ts';
import { buildScopeFilter, COUNT_ALL, type Scope } from './filters.ts';
import { fetchPage, filterList, type Page, type PageRequest } from './pagination.ts';
import { executePrepared } from './prepared.ts';
import { type EndpointRow, fromJson, type PreviousUrlRow, toJson } from './tables.ts';
import { buildMembershipFilter } from './value-lists.ts';

const toEndpoint = (row: EndpointRow): Endpoint => ({
  ...row,
  events: fromJson(row.events),
  payload_filter: fromJson(row.payload_filter),
  recent_attempts: fromJson(row.recent_attempts),
  last_failure: fromJson(row.last_failure),
});

const toEndpointRow = (endpoint: Endpoint): EndpointRow => ({
  ...endpoint,
  events: toJson(endpoint.events),
  payload_filter: toJson(endpoint.payload_filter),
  recent_attempts: toJson(endpoint.recent_attempts),
  last_failure: toJson(endpoint.last_failure),
});

const selectEndpoints = ({ kysely }: Queryable) =>
  kysely.selectFrom('endpoints').selectAll().where('deleted_at', 'is', null);

export async function findEndpoint(queryable: Queryable, scope: Scope, id: string): Promise<Endpoint | undefined> {
  const row = await selectEndpoints(queryable).where('id', '=', id).where(buildScopeFilter(scope)).executeTakeFirst();
  return row && toEndpoint(row);
}

/** Returns the ids of a merchant's endpoints, oldest first. */
export async function findEndpointIds(queryable: Queryable, merchantId: string): Promise<string[]> {
  const query = selectEndpoints(queryable).clearSelect().select('id').where('merchant_id', '=', merchantId);
  return (await query.orderBy('id').execute()).map(({ id }) => id);
}

export async function listEndpoints(
  queryable: Queryable,
  scope: Scope,
  {
    health,
    enabled,
    paused,
    ...pageRequest
  }: PageRequest & { health?: HealthState; enabled?: boolean; paused?: boolean },
): Promise<Page<Endpoint>> {
  const query = filterList(selectEndpoints(queryable), { merchant_id: scope, health }, [
    scope ? 'merchant_id' : 'health',
  ])
    .$if(enabled !== undefined, (select) => select.where('disabled_reason', enabled ? 'is' : 'is not', null))
    .$if(paused !== undefined, (select) => select.where('paused_at', paused ? 'is not' : 'is', null));
  const page = await fetchPage(query, { column: 'id', prefix: 'ep_' }, pageRequest);
  return { ...page, rows: page.rows.map(toEndpoint) };
}

/** Returns up to `limit` endpoints whose secret was created before `cutoff` and has not been reported. */
export async function findStaleSecretEndpointIds(
  queryable: Queryable,
  cutoff: number,
  limit: number,
): Promise<string[]> {
  const query = selectEndpoints(queryable).clearSelect().select('id').where('secret_reported_stale', '=', 0);
  return (await query.where('secret_created_at', '<', cutoff).limit(limit).execute()).map(({ id }) => id);
}

export async function countEnabledEndpoints(queryable: Queryable, health: HealthState): Promise<number> {
  const query = selectEndpoints(queryable).clearSelect().select(COUNT_ALL).where('health', '=', health);
  return (await query.where('disabled_reason', 'is', null).executeTakeFirstOrThrow()).count;
}

/** Returns a merchant's endpoints, oldest first. */
export const findMerchantEndpoints = async (queryable: Queryable, merchantId: string): Promise<Endpoint[]> =>
  (await selectEndpoints(queryable).where('merchant_id', '=', merchantId).orderBy('id').execute()).map(toEndpoint);

export async function findEndpointIdsWithDueCertificateAlert({ kysely }: Queryable, now: number): Promise<string[]> {
  const rows = await kysely.selectFrom('endpoints').select('id').where('certificate_alert_at', '<=', now).execute();
  return rows.map(({ id }) => id);
}

export async function findEndpointIdsBeingSkipped({ kysely }: Queryable): Promise<string[]> {
  const rows = await kysely.selectFrom('endpoints').select('id').where('skip_cursor', 'is not', null).execute();
  return rows.map(({ id }) => id);
}

/**
 * An endpoint's row lock guards the endpoint, its deliveries, its outbox entries and its leases. Locks are taken in
 * the order merchant, event, endpoint, and among endpoints by id. SQLite needs none: it runs one write at a time.
 *
 * `ids` is a list or a query. The result includes deleted endpoints, whose emptied rows stay for as long as deliveries
 * refer to them. With `skipLocked`, it leaves out those that are locked already.
 */
export async function lockEndpoints(
  transaction: Transaction,
  ids: string[] | RawBuilder<unknown>,
  { skipLocked = false } = {},
): Promise<Endpoint[]> {
  if (Array.isArray(ids) && ids.length === 0) return [];
  const lock = sql.raw(transaction.isPostgres ? `for update ${skipLocked ? 'skip locked' : ''}` : '');
  const query = sql<EndpointRow>`
    select * from endpoints where ${buildMembershipFilter(transaction, 'id', ids)} order by id ${lock}`;
  return (await executePrepared(transaction, query)).map(toEndpoint);
}

export async function insertEndpoint({ kysely }: Transaction, endpoint: Endpoint): Promise<void> {
  await kysely.insertInto('endpoints').values(toEndpointRow(endpoint)).execute();
}

/** Overwrites a locked endpoint. */
export async function updateEndpoint({ kysely }: Transaction, endpoint: Endpoint): Promise<void> {
  const { id, ...columns } = toEndpointRow(endpoint);
  await kysely.updateTable('endpoints').set(columns).where('id', '=', id).execute();
}

const STATE_UPDATE = overwriteOnConflict<'endpoints'>('id', [
  ...(Object.keys(INITIAL_HEALTH) as (keyof EndpointHealth)[]),
  'next_send_at',
  'disabled_reason',
  'disabled_at',
  'skip_cursor',
]);

/** Returns the write of what attempts change in locked endpoints. */
export const buildEndpointStateWrite = (transaction: Transaction, endpoints: Endpoint[]): Write[] =>
  buildInsert(transaction, 'endpoints', endpoints.map(toEndpointRow), STATE_UPDATE);

export async function insertPreviousUrl({ kysely }: Transaction, row: PreviousUrlRow): Promise<void> {
  await kysely.insertInto('endpoint_previous_urls').values(row).execute();
}

export async function deletePreviousUrls({ kysely }: Transaction, endpointId: string): Promise<void> {
  await kysely.deleteFrom('endpoint_previous_urls').where('endpoint_id', '=', endpointId).execute();
}
