// The reads of the delivery writer: the endpoints' locks first, and then all that they guard in one statement.
import { type RawBuilder, sql } from 'kysely';
import type { Delivery, Lease, OutboxEntry } from '../domain/delivery.ts';
import type { DeliveryState } from '../domain/delivery-commands.ts';
import type { Endpoint } from '../domain/endpoint.ts';
import type { EndpointLoad } from '../domain/endpoint-capacity.ts';
import type { PauseState } from '../domain/pause.ts';
import type { Queryable, Transaction } from './database.ts';
import { lockEndpoints } from './endpoints.ts';
import { buildClaimableFilter, selectEndpointLoads } from './outbox.ts';
import { PAUSE_STATE, parsePauseState } from './pause.ts';
import { executePrepared } from './prepared.ts';
import { type DeliveryRow, type EventRow, fromJson } from './tables.ts';
import { buildMembershipFilter, selectValues } from './value-lists.ts';

export interface ClaimRequest {
  endpointId: string;
  maxCount: number;
}

export interface DeliverySelection {
  deliveryIds: string[];
  /** Those of `deliveryIds` whose event body is needed. */
  bodyIds?: string[];
  /** Also selects each endpoint's next `maxCount` claimable outbox entries. */
  claims?: ClaimRequest[];
}

/** What an attempt needs of its event. */
export type EventPayload = Pick<EventRow, 'body' | 'traceparent'>;

export interface StoredDeliveryState {
  deliveryId: string;
  endpointId: string;
  state: DeliveryState;
  payload: EventPayload | null;
  /** The event's ordering key. It is loaded only if a locked endpoint is ordered. */
  eventOrderingKey: string | null;
  endpointLoad: EndpointLoad;
}

/** Locks the endpoints that `selection` concerns. With `skipLocked`, it leaves out those that are locked already. */
export function lockSelectedEndpoints(
  transaction: Transaction,
  { deliveryIds, claims = [] }: DeliverySelection,
  options: { skipLocked: boolean },
): Promise<Endpoint[]> {
  const claimedIds = claims.map(({ endpointId }) => endpointId);
  if (deliveryIds.length === 0) return lockEndpoints(transaction, claimedIds, options);
  // An erased delivery that is in flight or has a workflow keeps its outbox entry.
  const endpointIds = sql`
    ${selectValues(transaction, claimedIds)}
    union select coalesce(
      (select endpoint_id from deliveries where id = value), (select endpoint_id from outbox where delivery_id = value)
    ) from (${selectValues(transaction, deliveryIds)}) as requested`;
  return lockEndpoints(transaction, endpointIds, options);
}

/** Returns queries for the ids of the next claimable entries of each of `claims`. SQLite has no lateral join. */
function selectClaimableIds({ isPostgres }: Queryable, claims: ClaimRequest[], now: number): RawBuilder<unknown>[] {
  const selectIds = (endpointId: unknown, maxCount: unknown) => sql`(
    select delivery_id as value from outbox where endpoint_id = ${endpointId} and ${buildClaimableFilter(now)}
    order by priority, delivery_id limit ${maxCount}
  ) as claimable`;
  if (!isPostgres)
    return claims.map(({ endpointId, maxCount }) => sql`select value from ${selectIds(endpointId, maxCount)}`);
  const claimRows = sql`json_to_recordset(${JSON.stringify(claims)}) as claim ("endpointId" text, "maxCount" integer)`;
  return [sql`select value from ${claimRows}, lateral ${selectIds(sql`"endpointId"`, sql`"maxCount"`)}`];
}

type Nullable<Row> = { [Column in keyof Row]: Row[Column] | null };
type JoinedRow = Nullable<DeliveryRow & OutboxEntry & Lease> &
  EndpointLoad & {
    delivery_id: string;
    owner_endpoint_id: string;
    body: Buffer | null;
    traceparent: string | null;
    event_ordering_key: string | null;
    pause: string | null;
  };

/**
 * Returns the state of each selected id that has one and, if there is any, the pause state. `endpointLoad` is valid
 * for `lockedEndpoints` only.
 */
export async function loadDeliveryStates(
  transaction: Transaction,
  { deliveryIds, bodyIds = [], claims = [] }: DeliverySelection,
  lockedEndpoints: Endpoint[],
  now: number,
): Promise<{ states: StoredDeliveryState[]; pauseState?: PauseState }> {
  // An endpoint takes no more claims than its concurrency, and none while another transaction holds its lock.
  const limits = new Map(lockedEndpoints.map(({ id, max_concurrency }) => [id, max_concurrency]));
  const limitedClaims = claims.flatMap(({ endpointId, maxCount }) => {
    const limit = limits.get(endpointId);
    return limit ? { endpointId, maxCount: Math.min(maxCount, limit) } : [];
  });
  if (deliveryIds.length + limitedClaims.length === 0) return { states: [] };
  const sources = [selectValues(transaction, deliveryIds), ...selectClaimableIds(transaction, limitedClaims, now)];
  const eventOrderingKey = lockedEndpoints.some(({ is_ordered }) => is_ordered)
    ? sql`(select coalesce(events.ordering_key, payment_id) from events where events.id = deliveries.event_id)`
    : sql`null`;
  const needsBody = buildMembershipFilter(transaction, 'selected.value', bodyIds);
  const selectPayload = (column: keyof EventPayload) =>
    bodyIds.length === 0
      ? sql`null`
      : sql`case when ${needsBody} then (select ${sql.ref(column)} from events where events.id = deliveries.event_id) end`;
  const loads = selectEndpointLoads(now, buildMembershipFilter(transaction, 'endpoint_id', [...limits.keys()]));

  const query = sql<JoinedRow>`
    select selected.value as delivery_id, coalesce(deliveries.endpoint_id, outbox.endpoint_id) as owner_endpoint_id,
      deliveries.*, priority, may_have_workflow, queued_at, available_at, owner_token, expires_at,
      ${eventOrderingKey} as event_ordering_key, ${PAUSE_STATE} as pause,
      ${selectPayload('body')} as body, ${selectPayload('traceparent')} as traceparent,
      coalesce("leaseCount", 0) as "leaseCount", coalesce("reservationCount", 0) as "reservationCount"
    from (${selectValues(transaction, sql.join(sources, sql` union `))}) as selected
    left join deliveries on deliveries.id = selected.value
    left join outbox on outbox.delivery_id = selected.value
    left join leases on leases.delivery_id = selected.value
    left join (${loads}) as loads on loads.endpoint_id = coalesce(deliveries.endpoint_id, outbox.endpoint_id)
    where coalesce(deliveries.id, outbox.delivery_id) is not null`;
  const rows = await executePrepared(transaction, query);
  return { states: rows.map(toStoredState), pauseState: rows[0] && parsePauseState(rows[0].pause) };
}

function toStoredState(row: JoinedRow): StoredDeliveryState {
  const {
    delivery_id,
    owner_endpoint_id,
    body,
    traceparent,
    event_ordering_key,
    pause,
    leaseCount,
    reservationCount,
    ...stateColumns
  } = row;
  const { priority, may_have_workflow, queued_at, available_at, owner_token, expires_at, ...columns } = stateColumns;
  const delivery = {
    ...columns,
    retry_cycle: fromJson(columns.retry_cycle),
    external_replay_state: fromJson(columns.external_replay_state),
  };
  const outboxEntry = { priority, may_have_workflow, queued_at, available_at };
  return {
    deliveryId: delivery_id,
    endpointId: owner_endpoint_id,
    state: {
      delivery: columns.id === null ? null : (delivery as Delivery),
      outboxEntry: priority === null ? null : (outboxEntry as OutboxEntry),
      lease: expires_at === null ? null : { owner_token, expires_at },
    },
    payload: body && { body, traceparent },
    eventOrderingKey: event_ordering_key,
    endpointLoad: { leaseCount, reservationCount },
  };
}

export async function loadEventPayloads(
  transaction: Transaction,
  eventIds: string[],
): Promise<Map<string, EventPayload>> {
  if (eventIds.length === 0) return new Map();
  const query = sql<EventPayload & { id: string }>`
    select id, body, traceparent from events where ${buildMembershipFilter(transaction, 'id', eventIds)}`;
  const rows = await executePrepared(transaction, query);
  return new Map(rows.map(({ id, ...payload }) => [id, payload]));
}

export async function isAttemptRecorded(
  { kysely }: Queryable,
  deliveryId: string,
  ownerToken: string,
): Promise<boolean> {
  const query = kysely.selectFrom('attempts').select('number').where('delivery_id', '=', deliveryId);
  return (await query.where('owner_token', '=', ownerToken).executeTakeFirst()) !== undefined;
}
