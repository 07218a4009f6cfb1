import { InFlightCounter } from './in-flight-counter.ts';

/** How long the process counts as shared after it has dispatched for two different merchants. */
const SHARED_PERIOD_MS = 60_000;
/** A dispatch that takes this many times as long as the fastest one has queued in Temporal. */
const QUEUEING_RATIO = 1.5;
/** How many tasks one merchant may have in Temporal's task queue, for each slot of the window. */
const QUEUED_TASKS_PER_SLOT = 2;

export interface AdaptiveLimiter {
  /** Whether several merchants are sending. */
  isShared(): boolean;
  /** Returns how many more dispatches `merchantId` may start, beside those that are `planned` and not yet running. */
  getCapacity(merchantId: string, planned?: { merchantId: string; maxCount: number }[]): number;
  runDispatch<Result>(merchantId: string, dispatch: () => Promise<Result>): Promise<Result>;
  /** Counts a task in Temporal's task queue until the result is disposed. Its wait says nothing about the window. */
  trackQueuedTask(merchantId: string): Disposable;
}

/**
 * Dispatches in flight slow one another, however fair their order is. So while several merchants are sending, the busy
 * ones share a window: as many dispatches as Temporal takes without queueing. An idle merchant bypasses the window.
 */
export function createAdaptiveLimiter(maxWindow: number, attempts: InFlightCounter): AdaptiveLimiter {
  const dispatches = new InFlightCounter();
  const queuedTasks = new InFlightCounter();
  let windowSize = 1;
  let usedSlots = 0;
  let fastestMs = Number.POSITIVE_INFINITY;
  let lastMerchantId: string | undefined;
  let sharedUntil = 0;

  const isShared = () => Date.now() < sharedUntil;
  const isBusy = (merchantId: string) => dispatches.getCount(merchantId) + attempts.getCount(merchantId) > 0;

  /** Additive increase and multiplicative decrease, as in TCP. */
  function recordLatency(latencyMs: number): void {
    // A dispatch that is slow even in the smallest window shows that Temporal itself has become slower.
    fastestMs = Math.min(latencyMs, isShared() && windowSize === 1 ? fastestMs * 1.02 : fastestMs);
    const hasQueued = latencyMs > QUEUEING_RATIO * fastestMs;
    windowSize = Math.max(1, Math.min(maxWindow, hasQueued ? windowSize / 2 : windowSize + 1 / windowSize));
  }

  return {
    isShared,
    trackQueuedTask: (merchantId) => queuedTasks.trackOperation(merchantId),

    getCapacity(merchantId, planned = []) {
      if (!isShared()) return maxWindow;
      const slotCount = Math.floor(windowSize);
      const ownTaskCount = queuedTasks.getCount(merchantId);
      if (ownTaskCount >= QUEUED_TASKS_PER_SLOT * slotCount) return 0;
      // Other merchants' tasks shrink the window without taking a slot of it, which this makes up for.
      const extraSlotCount = Math.min(queuedTasks.total - ownTaskCount, QUEUED_TASKS_PER_SLOT);
      const plannedCount = planned.reduce((sum, { maxCount }) => sum + maxCount, 0);
      const isIdle = !isBusy(merchantId) && !planned.some((request) => request.merchantId === merchantId);
      return Math.max(slotCount + extraSlotCount - usedSlots - plannedCount, isIdle ? 1 : 0);
    },

    async runDispatch(merchantId, dispatch) {
      if (merchantId !== (lastMerchantId ?? merchantId)) sharedUntil = Date.now() + SHARED_PERIOD_MS;
      lastMerchantId = merchantId;
      // Even an idle merchant takes a slot of an empty window, or a burst would get two.
      const slotCount = isBusy(merchantId) || usedSlots === 0 ? 1 : 0;
      const startedAt = performance.now();
      using _operation = dispatches.trackOperation(merchantId);
      usedSlots += slotCount;
      const result = await dispatch().finally(() => {
        usedSlots -= slotCount;
      });
      recordLatency(performance.now() - startedAt);
      return result;
    },
  };
}
