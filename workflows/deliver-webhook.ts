import {
  ApplicationFailure,
  CancellationScope,
  condition,
  continueAsNew,
  defineQuery,
  defineSignal,
  isCancellation,
  proxyActivities,
  proxyLocalActivities,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import {
  type Activities,
  type AttemptInput,
  type AttemptResult,
  type DeliverySummary,
  REPLAY_SIGNAL,
  type ReplayRequest,
  STATUS_QUERY,
  WAKE_SIGNAL,
} from './contract.ts';

const replaySignal = defineSignal<[ReplayRequest?]>(REPLAY_SIGNAL);
const wakeSignal = defineSignal(WAKE_SIGNAL);
const statusQuery = defineQuery<DeliverySummary>(STATUS_QUERY);

/** Covers the longest `PAYHOOK_TIMEOUT`, which is 60 s, and the record. */
const ACTIVITY_TIMEOUT_MS = 90_000;

// A local activity makes a delivery that succeeds at once a single workflow task. Its retries would grow the history.
const localActivities = proxyLocalActivities<Activities>({
  startToCloseTimeout: ACTIVITY_TIMEOUT_MS,
  retry: { maximumAttempts: 1 },
  summary: 'First attempt',
});

// An activity fails only on an infrastructure error. Its retries add no history event, so they have no limit.
const remoteActivities = proxyActivities<Activities>({
  startToCloseTimeout: ACTIVITY_TIMEOUT_MS,
  heartbeatTimeout: 15_000,
  retry: { initialInterval: 500, maximumInterval: 10_000 },
});

/** Delivers one event to one endpoint. The workflow's id is the delivery's, and the database says what is due. */
export async function deliverWebhook(): Promise<DeliverySummary> {
  let summary: DeliverySummary = {
    status: 'PENDING',
    stop_reason: null,
    attempts: 0,
    response_code: null,
    next_retry_at: null,
  };
  let isSignalled = false;
  let externalReplayCount = 0;

  setHandler(statusQuery, () => summary);
  setHandler(wakeSignal, () => {
    isSignalled = true;
  });
  setHandler(replaySignal, (request) => {
    if (request?.number === undefined) externalReplayCount++;
    isSignalled = true;
  });

  try {
    for (let isFirstRun = true; ; isFirstRun = false) {
      isSignalled = false;
      const input = { now: Date.now(), bareReplays: externalReplayCount };
      const result = await (isFirstRun ? runFirstAttempt(input) : remoteActivities.attempt(input));
      if (!result && isFirstRun) throw createUnknownDeliveryFailure();

      summary = result?.state ?? toCancelledSummary(summary);
      if (!result) return summary;
      if (isSignalled) continue;
      if (result.wakeAt === null) return summary;
      if (workflowInfo().continueAsNewSuggested) await continueAsNew();
      await condition(() => isSignalled, Math.max(1, result.wakeAt - Date.now()), {
        summary: formatTimerSummary(summary),
      });
    }
  } catch (error) {
    if (isCancellation(error)) {
      // A POST in flight may have got its 2xx, so the final status comes from the database.
      summary =
        (await CancellationScope.nonCancellable(() => remoteActivities.cancel())) ?? toCancelledSummary(summary);
    }
    throw error;
  }
}

async function runFirstAttempt(input: AttemptInput): Promise<AttemptResult | null> {
  try {
    return await localActivities.attempt(input);
  } catch (error) {
    if (isCancellation(error)) throw error;
    return remoteActivities.attempt(input);
  }
}

/** The summary of a delivery that has been erased. */
const toCancelledSummary = (last: DeliverySummary): DeliverySummary => ({
  ...last,
  status: 'CANCELLED',
  next_retry_at: null,
});

const formatTimerSummary = ({ status, attempts }: DeliverySummary): string =>
  status === 'RETRYING' ? `Wait for attempt ${attempts + 1}` : 'Wait for endpoint capacity';

const createUnknownDeliveryFailure = (): ApplicationFailure =>
  ApplicationFailure.nonRetryable(
    `There is no delivery with the id "${workflowInfo().workflowId}". It is mistyped, erased or past its retention.`,
    'UnknownDelivery',
  );
