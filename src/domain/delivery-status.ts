// The changes of a delivery's status that several transitions share.
import { type Delivery, getDueTrigger, hasPendingAttempt } from './delivery.ts';
import type { TransitionContext } from './delivery-commands.ts';
import { isNonTerminal, type StopReason, TEST_EVENT_TYPE } from './enums.ts';

export const NO_RETRY = { next_retry_at: null, retry_cycle: null } as const;

/** A test event is also sent to a disabled endpoint. */
export const canDeliverToEndpoint = ({ event_type }: Delivery, { endpointStatus }: TransitionContext): boolean =>
  endpointStatus === 'enabled' || (endpointStatus === 'disabled' && event_type === TEST_EVENT_TYPE);

/** A disabled endpoint may be enabled again, so its retries are skipped only once they are due. */
export const shouldSkip = (delivery: Delivery, context: TransitionContext): boolean =>
  !canDeliverToEndpoint(delivery, context) &&
  (context.endpointStatus === 'deleted'
    ? hasPendingAttempt(delivery)
    : getDueTrigger(delivery, context.now) !== undefined);

export const dropReplays = (delivery: Delivery): Delivery => ({
  ...delivery,
  replays_completed: delivery.replays_requested,
});

/** A terminal delivery keeps its status, and only loses its pending replay. */
export function toSkipped(delivery: Delivery, { now, endpointStatus }: TransitionContext): Delivery {
  if (!isNonTerminal(delivery)) return dropReplays(delivery);
  const stop_reason = endpointStatus === 'deleted' ? 'endpoint_deleted' : 'endpoint_disabled';
  return dropReplays({
    ...delivery,
    ...NO_RETRY,
    status: 'SKIPPED',
    stop_reason,
    stopped_at: delivery.stopped_at ?? now,
  });
}

/** SUCCESS is final, and a non-terminal delivery keeps its cycle: for both, a replay is one extra attempt. */
export function startNewCycle(delivery: Delivery): Delivery {
  if (delivery.status === 'SUCCESS' || isNonTerminal(delivery)) return delivery;
  const { stop_reason: previous_stop_reason, cycle_number } = delivery;
  return { ...delivery, status: 'PENDING', stop_reason: null, previous_stop_reason, cycle_number: cycle_number + 1 };
}

const SKIP_REASONS: StopReason[] = ['endpoint_deleted', 'endpoint_disabled'];

/** Undoes `startNewCycle`. */
export function restorePreviousCycle(delivery: Delivery): Delivery {
  const { previous_stop_reason: stop_reason } = delivery;
  if (delivery.status !== 'PENDING' || stop_reason === null) return delivery;
  return { ...delivery, status: SKIP_REASONS.includes(stop_reason) ? 'SKIPPED' : 'FAILED', stop_reason };
}

/** Makes a retry that could not be sent before `time` due at `time`, and extends its retry window by the wait. */
export function postponeRetry(delivery: Delivery, time: number): Delivery {
  const { retry_cycle: cycle, next_retry_at: dueAt } = delivery;
  if (!cycle || dueAt === null || dueAt >= time) return delivery;
  return { ...delivery, next_retry_at: time, retry_cycle: { ...cycle, startedAt: cycle.startedAt + time - dueAt } };
}
