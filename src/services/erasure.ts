import { setTimeout as sleep } from 'node:timers/promises';
import { hasPendingAttempt } from '../domain/delivery.ts';
import { requireFound } from '../domain/errors.ts';
import { checkpointWal } from '../store/checkpoint.ts';
import { findEndpointIds, lockEndpoints } from '../store/endpoints.ts';
import { deleteEvents, findDeliveryRefs, findMerchantEventIds, lockEvents } from '../store/events.ts';
import { recordFeedExpiry } from '../store/feed.ts';
import type { Scope } from '../store/filters.ts';
import { deleteMerchant, lockMerchantExclusively, markMerchantErased } from '../store/merchants.ts';
import { recordAuditEntry } from './audit.ts';
import { runInTransaction, type ServiceContext, type TransactionContext } from './context.ts';
import { DeliveryBatch } from './delivery-batch.ts';
import { markEndpointDeleted } from './endpoints.ts';

/** Events per transaction: few enough that a publish never waits long. */
export const REMOVAL_PAGE_SIZE = 25;

/** Removes events with their deliveries and attempts. With `isExpiry`, one that has an attempt ahead of it stays. */
export async function removeEvents(
  context: TransactionContext,
  eventIds: string[],
  { isExpiry = false } = {},
): Promise<void> {
  const { transaction } = context;
  await lockEvents(transaction, null, eventIds);
  const deliveries = await findDeliveryRefs(transaction, eventIds);
  const endpoints = await lockEndpoints(transaction, [...new Set(deliveries.map((row) => row.endpoint_id))]);
  const batch = new DeliveryBatch(context, endpoints);
  await batch.load({ deliveryIds: deliveries.map(({ id }) => id) });

  const pending = isExpiry ? deliveries.filter(({ id }) => hasPendingAttempt(batch.getState(id).delivery)) : [];
  const removedIds = new Set(eventIds).difference(new Set(pending.map((row) => row.event_id)));
  for (const { id, event_id } of deliveries) if (removedIds.has(event_id)) batch.apply(id, { type: 'erase' });
  await batch.flush();
  if (isExpiry) await recordFeedExpiry(transaction, [...removedIds]);
  await deleteEvents(transaction, [...removedIds]);
}

/** Runs one transaction of a long removal, and then sleeps for as long as it took, so that requests get their share. */
export async function runThrottled<Result>(
  context: ServiceContext,
  work: (context: TransactionContext) => Promise<Result>,
): Promise<Result> {
  const startedAt = performance.now();
  const result = await runInTransaction(context, work);
  await sleep(performance.now() - startedAt);
  return result;
}

export async function eraseEvent(context: TransactionContext, scope: Scope, eventId: string): Promise<void> {
  const event = requireFound((await lockEvents(context.transaction, scope, [eventId]))[0], 'event');
  await removeEvents(context, [event.id]);
  await recordAuditEntry(context, { merchantId: event.merchant_id, action: 'event.erased', targetId: event.id });
  context.transaction.afterCommit(() => checkpointWal(context.database));
}

/** From this commit on, the merchant cannot sign in, be published to or be sent to. `MerchantEraser` does the rest. */
export async function beginMerchantErasure(context: TransactionContext, merchantId: string): Promise<void> {
  const { transaction, clock } = context;
  requireFound(await lockMerchantExclusively(transaction, merchantId), 'merchant');
  for (const endpoint of await lockEndpoints(transaction, await findEndpointIds(transaction, merchantId))) {
    await markEndpointDeleted(context, endpoint);
  }
  await markMerchantErased(transaction, merchantId, clock.now());
  await recordAuditEntry(context, { merchantId, action: 'merchant.erased', targetId: merchantId });
}

/** Removes the events and the row of a merchant whose erasure has begun. Concurrent calls share one loop. */
export type MerchantEraser = (merchantId: string) => Promise<void>;

/** After `signal` aborts, an erasure stops at its next page and rejects. The erasure job resumes it. */
export function createMerchantEraser(serviceContext: ServiceContext, signal: AbortSignal): MerchantEraser {
  const runningErasures = new Map<string, Promise<void>>();

  /** Returns whether a further page may remain. The merchant's lock makes several processes alternate. */
  async function eraseNextPage(context: TransactionContext, merchantId: string): Promise<boolean> {
    const merchant = await lockMerchantExclusively(context.transaction, merchantId);
    // Another process may have finished, and a new merchant may have taken the id since.
    if (!merchant?.erased_at) return false;
    const eventIds = await findMerchantEventIds(context.transaction, merchantId, REMOVAL_PAGE_SIZE);
    if (eventIds.length > 0) await removeEvents(context, eventIds);
    else await deleteMerchant(context.transaction, merchantId);
    return eventIds.length > 0;
  }

  async function eraseMerchant(merchantId: string): Promise<void> {
    while (await runThrottled(serviceContext, (context) => eraseNextPage(context, merchantId))) signal.throwIfAborted();
    await checkpointWal(serviceContext.database);
  }

  return (merchantId) =>
    runningErasures.getOrInsertComputed(merchantId, () =>
      eraseMerchant(merchantId).finally(() => runningErasures.delete(merchantId)),
    );
}
