// The only statements that write deliveries, attempts, outbox entries or the leases of deliveries.

import { type Attempt, type Delivery, INITIAL_PROGRESS } from '../domain/delivery.ts';
import type { DeliveryState } from '../domain/delivery-commands.ts';
import type { Endpoint } from '../domain/endpoint.ts';
import { buildDelete, buildInsert, executeWrites, overwriteOnConflict } from './bulk-writes.ts';
import type { Transaction } from './database.ts';
import { buildEndpointStateWrite } from './endpoints.ts';
import { buildDeliveredWrites, buildUndeliveredInsert } from './event-lists.ts';
import { buildEventInsert } from './feed.ts';
import { buildHourlyStatsWrite } from './hourly-stats.ts';
import { buildRecoveryCountWrite, type RecoveryCounts } from './recoveries.ts';
import { type DeliveryRow, type EmailRow, type EventRow, type HourlyStatsRow, toJson } from './tables.ts';

/** A part of the state has changed if it is another object in `state` than in `storedState`. */
export interface DeliveryChange {
  deliveryId: string;
  endpointId: string;
  storedState: DeliveryState;
  state: DeliveryState;
}

export interface ChangeSet {
  deliveries: DeliveryChange[];
  events: EventRow[];
  attempts: Attempt[];
  endpoints: Endpoint[];
  hourlyStats: HourlyStatsRow[];
  emails: EmailRow[];
  /** By recovery id, how many more of its replays have had their attempt. */
  recoveryCounts: Map<string, RecoveryCounts>;
}

const PROGRESS_COLUMNS = Object.keys(INITIAL_PROGRESS) as (keyof typeof INITIAL_PROGRESS)[];
const DELIVERY_UPDATE = overwriteOnConflict<'deliveries'>('id', PROGRESS_COLUMNS);
const OUTBOX_UPDATE = overwriteOnConflict<'outbox'>('delivery_id', [
  'priority',
  'may_have_workflow',
  'queued_at',
  'available_at',
]);
const LEASE_UPDATE = overwriteOnConflict<'leases'>('delivery_id', ['owner_token', 'expires_at']);

const toDeliveryRow = (delivery: Delivery): DeliveryRow => ({
  ...delivery,
  retry_cycle: toJson(delivery.retry_cycle),
  external_replay_state: toJson(delivery.external_replay_state),
});

const toRowWithKey = <Value>(value: Value, { deliveryId, endpointId }: DeliveryChange) => ({
  delivery_id: deliveryId,
  endpoint_id: endpointId,
  ...value,
});

/** Returns the rows of each `part` that is new or has changed, and the ids whose `part` is gone. */
function diffPart<Part extends keyof DeliveryState, Row>(
  changes: DeliveryChange[],
  part: Part,
  toRow: (value: NonNullable<DeliveryState[Part]>, change: DeliveryChange) => Row,
) {
  const [inserts, updates, deletedIds]: [Row[], Row[], string[]] = [[], [], []];
  for (const change of changes) {
    const [stored, value] = [change.storedState[part], change.state[part]];
    if (value === stored) continue;
    if (value) (stored ? updates : inserts).push(toRow(value as NonNullable<DeliveryState[Part]>, change));
    else deletedIds.push(change.deliveryId);
  }
  return { inserts, updates, deletedIds };
}

/** Writes `changeSet` with one set-based write per kind of change. */
export function writeChangeSet(transaction: Transaction, changeSet: ChangeSet): Promise<void> {
  const deliveries = diffPart(changeSet.deliveries, 'delivery', toDeliveryRow);
  const outbox = diffPart(changeSet.deliveries, 'outboxEntry', toRowWithKey);
  const leases = diffPart(changeSet.deliveries, 'lease', toRowWithKey);
  const deliveredEventIds = changeSet.deliveries.flatMap(({ storedState, state: { delivery } }) =>
    delivery?.status === 'SUCCESS' && storedState.delivery?.status !== 'SUCCESS' ? delivery.event_id : [],
  );

  return executeWrites(transaction, [
    ...buildEventInsert(transaction, changeSet.events),
    ...buildUndeliveredInsert(transaction, changeSet.events),
    ...buildDeliveredWrites(transaction, deliveredEventIds),
    ...buildInsert(transaction, 'deliveries', deliveries.inserts),
    ...buildInsert(transaction, 'deliveries', deliveries.updates, DELIVERY_UPDATE),
    ...buildDelete(transaction, 'deliveries', 'id', deliveries.deletedIds),
    ...buildInsert(transaction, 'attempts', changeSet.attempts),
    ...buildDelete(transaction, 'attempts', 'delivery_id', deliveries.deletedIds),
    ...buildInsert(transaction, 'outbox', outbox.inserts),
    ...buildInsert(transaction, 'outbox', outbox.updates, OUTBOX_UPDATE),
    ...buildDelete(transaction, 'outbox', 'delivery_id', outbox.deletedIds),
    ...buildInsert(transaction, 'leases', leases.inserts),
    ...buildInsert(transaction, 'leases', leases.updates, LEASE_UPDATE),
    ...buildDelete(transaction, 'leases', 'delivery_id', leases.deletedIds),
    ...buildEndpointStateWrite(transaction, changeSet.endpoints),
    ...buildInsert(transaction, 'emails', changeSet.emails),
    ...buildHourlyStatsWrite(transaction, changeSet.hourlyStats),
    ...changeSet.recoveryCounts.entries().map(([id, counts]) => buildRecoveryCountWrite(id, counts)),
  ]);
}
