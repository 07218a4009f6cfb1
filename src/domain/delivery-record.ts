// The transition that records a completed attempt.
import {
  type CompletedAttempt,
  type Delivery,
  hasPendingAttempt,
  hasPendingReplay,
  OUTBOX_PRIORITY,
} from './delivery.ts';
import type { TransitionContext } from './delivery-commands.ts';
import { NO_RETRY, postponeRetry, shouldSkip, startNewCycle, toSkipped } from './delivery-status.ts';
import { isNonTerminal, TEST_EVENT_TYPE } from './enums.ts';
import { decideRetry, getTerminalDecision, type RetryDecision, startCycle } from './retry-policy.ts';
import type { TransitionBuilder } from './transition-builder.ts';

export function recordAttempt(next: TransitionBuilder, completed: CompletedAttempt, context: TransitionContext): void {
  const { now } = context;
  const { delivery: previous, lease } = next.state;
  const delivery = previous && applyAttempt(next, previous, completed, context);
  const isDue = delivery !== null && (delivery.status === 'PENDING' || hasPendingReplay(delivery));

  if (lease?.owner_token === completed.attempt.owner_token) {
    next.releaseLease();
    if (completed.isDirect && hasPendingAttempt(delivery)) next.mergeEntry({ priority: OUTBOX_PRIORITY.normal }, now);
    else if (isDue) next.mergeEntry({ priority: OUTBOX_PRIORITY.bulk, may_have_workflow: 1 }, now);
    else next.dequeue();
  } else if (delivery) {
    // The lease expired and was taken over, so the workflow's timer is based on an older state.
    next.mergeEntry({ priority: OUTBOX_PRIORITY.normal, may_have_workflow: 1 }, now);
  }
}

function applyAttempt(
  next: TransitionBuilder,
  previous: Delivery,
  completed: CompletedAttempt,
  context: TransitionContext,
): Delivery {
  const { attempt, replaysRequested } = completed;
  const decision = decideAttempt(previous, completed, context);
  // After a lease expiry another attempt can have taken this one's number.
  const number = previous.attempts + 1;
  next.effects.push({ type: 'logAttempt', attempt: { ...attempt, number } });
  const delivery: Delivery = {
    ...applyDecision(previous, decision, attempt.at, context),
    attempts: number,
    last_attempt_at: attempt.at,
    response_code: attempt.response_code,
    response_time_ms: attempt.response_time_ms,
    replays_completed: Math.max(previous.replays_completed, replaysRequested),
    has_workflow: completed.isDirect ? previous.has_workflow : 1,
  };

  if (decision?.status === 'FAILED' && delivery.event_type !== TEST_EVENT_TYPE) {
    const details = { delivery_id: delivery.id, event_id: delivery.event_id, stop_reason: decision.stopReason };
    next.effects.push({ type: 'emitAlert', alert: { type: 'delivery.failed', details } });
  }
  if (delivery.recovery_id && !hasPendingReplay(delivery)) {
    const isDelivered = delivery.status === 'SUCCESS';
    next.effects.push({ type: 'countRecoveryReplay', recoveryId: delivery.recovery_id, isDelivered });
  }
  if (shouldSkip(delivery, context)) return next.setDelivery(toSkipped(delivery, context));
  return next.setDelivery(hasPendingReplay(delivery) ? startNewCycle(delivery) : delivery);
}

/** Returns undefined if the attempt leaves the status and the retry cycle as they are. */
function decideAttempt(
  delivery: Delivery,
  { attempt, outcome, cycleNumber }: CompletedAttempt,
  { now, random, policy, resumedAt, endpointFailureCount }: TransitionContext,
): RetryDecision | undefined {
  const terminalDecision = getTerminalDecision(outcome);
  // A 2xx counts whatever has happened since the POST began.
  if (terminalDecision?.status === 'SUCCESS') return terminalDecision;
  if (!isNonTerminal(delivery) || delivery.cycle_number !== cycleNumber) return undefined;
  const isExtraAttempt = attempt.trigger === 'replay' || attempt.number <= delivery.attempts;
  if (delivery.retry_cycle && isExtraAttempt) return terminalDecision;

  const newPolicy = delivery.event_type === TEST_EVENT_TYPE ? { ...policy, scheduleMs: [] } : policy;
  const cycle =
    postponeRetry(delivery, Math.min(resumedAt, attempt.at)).retry_cycle ?? startCycle(newPolicy, attempt.at);
  return decideRetry(
    cycle,
    outcome,
    { at: Math.max(attempt.at, delivery.next_retry_at ?? 0), now, endpointFailureCount },
    random,
  );
}

function applyDecision(
  delivery: Delivery,
  decision: RetryDecision | undefined,
  sentAt: number,
  { now }: TransitionContext,
): Delivery {
  if (!decision) return delivery;
  if (decision.status === 'RETRYING') {
    return {
      ...delivery,
      status: 'RETRYING',
      next_retry_at: decision.retryAt,
      retry_cycle: decision.cycle,
      stopped_at: null,
    };
  }
  const terminal = { ...delivery, ...NO_RETRY, status: decision.status, stop_reason: decision.stopReason };
  if (decision.status === 'FAILED') return { ...terminal, stopped_at: now };
  return { ...terminal, stopped_at: null, delivered_at: delivery.delivered_at ?? sentAt };
}
