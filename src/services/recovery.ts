import { OUTBOX_PRIORITY } from '../domain/delivery.ts';
import { OPERATOR_MERCHANT, RECOVERABLE_STATUSES } from '../domain/enums.ts';
import { ConflictError, requireFound, ValidationError } from '../domain/errors.ts';
import { getIdTimestamp } from '../domain/ids.ts';
import { lockEndpoints } from '../store/endpoints.ts';
import type { Scope } from '../store/filters.ts';
import { setMetaValue } from '../store/meta.ts';
import {
  countRecoverableDeliveries,
  findPendingReplays,
  findRecoverableDeliveries,
  findRecoveryStart,
  type RecoverableCounts,
  type RecoveryRange,
} from '../store/recoverable-deliveries.ts';
import {
  findActiveRecoveries,
  findRecovery,
  insertRecovery,
  markRecoveryCancelled,
  markRecoveryCompleted,
  markRecoveryWithdrawn,
  moveRecoveryCursor,
} from '../store/recoveries.ts';
import type { RecoveryRow } from '../store/tables.ts';
import { recordAuditEntry } from './audit.ts';
import type { ServiceContext, TransactionContext } from './context.ts';
import { DeliveryBatch, type DeliveryRef } from './delivery-batch.ts';
import { assertEndpointEnabled, lockMerchantEndpoint } from './endpoints.ts';
import { runThrottled } from './erasure.ts';

const PAGE_SIZE = 200;

/** A recovery of one endpoint also has its `merchant_id`. */
export type RecoveryRequest = Omit<RecoveryRange, 'until'> & { until?: number };

/** Returns what a recovery would cover if it started now. */
export async function planRecovery(
  { transaction, clock }: TransactionContext,
  request: RecoveryRequest,
): Promise<{ position: RecoveryRange & { last_queued_id: string }; counts: RecoverableCounts }> {
  // What happens after the request is not part of the range.
  const range = { ...request, until: Math.min(request.until ?? Number.POSITIVE_INFINITY, clock.now() + 1) };
  if (range.since >= range.until) throw new ValidationError('since', 'must be in the past, and before until');
  const position = { ...range, last_queued_id: await findRecoveryStart(transaction, range) };
  return { position, counts: await countRecoverableDeliveries(transaction, position) };
}

function isOverlapping(a: RecoveryRange, b: RecoveryRange): boolean {
  const mayBeEqual = (name: 'merchant_id' | 'endpoint_id') =>
    a[name] === null || b[name] === null || a[name] === b[name];
  return a.since < b.until && b.since < a.until && mayBeEqual('merchant_id') && mayBeEqual('endpoint_id');
}

export async function startRecovery(context: TransactionContext, request: RecoveryRequest): Promise<RecoveryRow> {
  const { transaction, ids } = context;
  const { merchant_id: merchantId, endpoint_id: endpointId } = request;
  const { position, counts } = await planRecovery(context, request);
  const id = ids.generateId('rec');
  // The write makes concurrent starts wait for one another, so that each sees the other's range.
  await setMetaValue(transaction, 'recovery_lock', '');
  if (merchantId && endpointId) assertEndpointEnabled(await lockMerchantEndpoint(context, merchantId, endpointId));
  const overlapping = (await findActiveRecoveries(transaction)).find((other) => isOverlapping(other, position));
  if (overlapping) {
    const message = `Recovery ${overlapping.id} is running over an overlapping range. Wait until it has completed.`;
    throw new ConflictError('recovery_in_progress', message, 'since');
  }

  const recovery: RecoveryRow = {
    ...position,
    id,
    status: 'running',
    total: counts.total,
    excluded: counts.excluded,
    queued: 0,
    replayed: 0,
    delivered: 0,
    failed: 0,
    is_withdrawing: 0,
    created_at: getIdTimestamp(id),
  };
  await insertRecovery(transaction, recovery);
  const audited = endpointId
    ? ({ action: 'endpoint.recovery_started', targetId: endpointId } as const)
    : ({ action: 'recovery.started', targetId: id } as const);
  await recordAuditEntry(context, { ...audited, merchantId: merchantId ?? OPERATOR_MERCHANT });
  return (await queueNextPage(context, recovery)) ?? recovery;
}

/** Cancelling a recovery that has ended changes nothing. */
export async function cancelRecovery(context: TransactionContext, scope: Scope, id: string): Promise<RecoveryRow> {
  const recovery = requireFound(await findRecovery(context.transaction, scope, id), 'recovery');
  if (recovery.status !== 'running') return recovery;
  await withdrawNextPage(context, id);
  const cancelled = await markRecoveryCancelled(context.transaction, id);
  if (!cancelled) return requireFound(await findRecovery(context.transaction, scope, id), 'recovery');
  await recordAuditEntry(context, {
    merchantId: recovery.merchant_id ?? OPERATOR_MERCHANT,
    action: 'recovery.cancelled',
    targetId: id,
  });
  return cancelled;
}

/** Queues or withdraws a recovery's next page, or completes it. Returns whether it can continue at once. */
export const advanceRecovery = (serviceContext: ServiceContext, id: string): Promise<boolean> =>
  runThrottled(serviceContext, async (context) => {
    const recovery = await findRecovery(context.transaction, null, id);
    if (recovery?.status === 'running') return (await queueNextPage(context, recovery))?.status === 'running';
    if (!recovery?.is_withdrawing) return false;
    const { pendingCount, withdrawnCount } = await withdrawNextPage(context, id);
    if (pendingCount === 0) await markRecoveryWithdrawn(context.transaction, id);
    return withdrawnCount > 0;
  });

async function loadDeliveries(context: TransactionContext, deliveries: DeliveryRef[]): Promise<DeliveryBatch> {
  const endpointIds = [...new Set(deliveries.map(({ endpoint_id }) => endpoint_id))];
  const batch = new DeliveryBatch(context, await lockEndpoints(context.transaction, endpointIds));
  await batch.load({ deliveryIds: deliveries.map(({ id }) => id) });
  return batch;
}

/**
 * Returns the changed recovery, or undefined if it has to wait. One of a single endpoint keeps one or two pages in the
 * outbox. One of several endpoints queues all of its range, or a slow endpoint would delay the others.
 */
async function queueNextPage(context: TransactionContext, recovery: RecoveryRow): Promise<RecoveryRow | undefined> {
  const { transaction } = context;
  const waiting = await findPendingReplays(transaction, recovery.id, { isBlocked: false, limit: PAGE_SIZE });
  if (recovery.endpoint_id && waiting.length === PAGE_SIZE) return undefined;

  const deliveries = await findRecoverableDeliveries(transaction, recovery, PAGE_SIZE);
  const lastId = deliveries.at(-1)?.id;
  if (lastId === undefined) {
    const blocked = await findPendingReplays(transaction, recovery.id, { isBlocked: true, limit: 1 });
    // A replay can be unblocked between the two reads, so the first is repeated.
    const unblocked = await findPendingReplays(transaction, recovery.id, { isBlocked: false, limit: 1 });
    return waiting.length + blocked.length + unblocked.length > 0
      ? undefined
      : markRecoveryCompleted(transaction, recovery);
  }

  const batch = await loadDeliveries(context, deliveries);
  const advanced = await moveRecoveryCursor(transaction, recovery, { lastId, count: deliveries.length });
  if (!advanced) return undefined;
  for (const { id } of deliveries) {
    // The scan ran before the locks were taken.
    if (!RECOVERABLE_STATUSES.some((status) => status === batch.getState(id).delivery?.status)) continue;
    batch.apply(id, { type: 'requestReplay', priority: OUTBOX_PRIORITY.bulk, recoveryId: recovery.id });
  }
  await batch.flush();
  return advanced;
}

/** Blocked replays go first, since withdrawing their head would release them. One in flight stays pending. */
async function withdrawNextPage(
  context: TransactionContext,
  recoveryId: string,
): Promise<{ pendingCount: number; withdrawnCount: number }> {
  const blocked = await findPendingReplays(context.transaction, recoveryId, { isBlocked: true, limit: 2 * PAGE_SIZE });
  const page = { isBlocked: false, limit: 2 * PAGE_SIZE - blocked.length };
  const deliveries = [...blocked, ...(await findPendingReplays(context.transaction, recoveryId, page))];
  const batch = await loadDeliveries(context, deliveries);
  const states = deliveries.map(({ id }) => batch.apply(id, { type: 'withdrawReplay', recoveryId }).state);
  await batch.flush();
  return {
    pendingCount: deliveries.length,
    withdrawnCount: states.filter(({ delivery }) => delivery?.recovery_id !== recoveryId).length,
  };
}
