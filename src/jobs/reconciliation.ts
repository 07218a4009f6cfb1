import type { WorkflowEngine } from '../domain/workflow-engine.ts';
import type { DeliveryWriter } from '../services/delivery-writer.ts';
import { reconcileDelivery } from '../services/reconciliation.ts';
import { findPendingDeliveries, findScheduledRetries, type WorkflowDelivery } from '../store/deliveries.ts';
import type { Job } from './periodic.ts';

const PAGE_SIZE = 200;
const MAX_TERMINATIONS = 1000;
/** Temporal's listings lag behind its workflows. */
const LISTING_LAG_MS = 60_000;
/** After this many consecutive failures the rest of a page is left for the next pass, since Temporal seems down. */
const OUTAGE_THRESHOLD = 5;

/**
 * Returns the jobs that reconcile deliveries that depend on a workflow's timer. The dispatcher does the same for every
 * other non-terminal delivery, since those have an outbox entry.
 */
export function createReconciliationJobs(writer: DeliveryWriter, engine: WorkflowEngine, intervalMs: number): Job[] {
  const { database, clock, log } = writer.context;

  /** Returns whether any delivery needed a repair. `onProgress` is called before each delivery, even one that fails. */
  async function reconcileBatch(
    deliveries: WorkflowDelivery[],
    signal: AbortSignal,
    onProgress?: (id: string) => void,
  ): Promise<boolean> {
    let hasRepaired = false;
    let failureCount = 0;
    for (const { id, merchant_id, endpoint_id, event_id, event_type } of deliveries) {
      if (signal.aborted) return false;
      onProgress?.(id);
      const labels = {
        deliveryId: id,
        merchantId: merchant_id,
        endpointId: endpoint_id,
        eventId: event_id,
        eventType: event_type,
      };
      try {
        const result = await reconcileDelivery(writer, engine, labels);
        failureCount = 0;
        if (result === 'unchanged') continue;
        log.info({ delivery_id: id, result }, 'reconciled a delivery without a running workflow');
        hasRepaired = true;
      } catch (error) {
        if (++failureCount === OUTAGE_THRESHOLD) throw error;
        log.warn({ err: error, delivery_id: id }, 'reconciliation of a delivery failed and will be retried');
      }
    }
    return hasRepaired;
  }

  /** Checks `PAGE_SIZE` retrying deliveries per run, and further pages for as long as they need repairs. */
  function createScanJob(name: string, overdueByMs?: number): Job {
    let afterId = '';
    async function run(signal: AbortSignal): Promise<void> {
      const dueBefore = overdueByMs === undefined ? undefined : clock.now() - overdueByMs;
      for (let shouldContinue = true; shouldContinue;) {
        const page = await findScheduledRetries(database, { afterId, limit: PAGE_SIZE, dueBefore });
        const hasRepaired = await reconcileBatch(page, signal, (id) => {
          afterId = id;
        });
        if (page.length < PAGE_SIZE) afterId = '';
        shouldContinue = hasRepaired && afterId !== '';
      }
    }
    return { name, intervalMs, run };
  }

  async function reconcileTerminations(signal: AbortSignal): Promise<void> {
    const ids = await engine.listTerminatedIds(clock.now() - intervalMs - LISTING_LAG_MS, MAX_TERMINATIONS);
    if (ids.length > 0) await reconcileBatch(await findPendingDeliveries(database, ids), signal);
  }

  // A full scan of many retrying deliveries takes hours. Overdue retries and terminations cannot wait for it.
  return [
    createScanJob('scheduled retries'),
    createScanJob('overdue retries', intervalMs),
    { name: 'terminations', intervalMs, run: reconcileTerminations },
  ];
}
