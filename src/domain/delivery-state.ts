// Every transition of a delivery, its outbox entry and its lease. docs/architecture.md lists the invariants.
import {
  computeLeaseExpiry,
  type Delivery,
  type ExternalReplayCount,
  getDueTrigger,
  hasPendingAttempt,
  hasPendingReplay,
  INITIAL_PROGRESS,
  isAttemptInFlight,
  OUTBOX_PRIORITY,
  type OutboxPriority,
} from './delivery.ts';
import type { Command, DeliveryCommand, DeliveryState, Transition, TransitionContext } from './delivery-commands.ts';
import { applyOrdering, blockDelivery, unblockDelivery, updateOrderingKey } from './delivery-ordering.ts';
import { recordAttempt } from './delivery-record.ts';
import {
  canDeliverToEndpoint,
  dropReplays,
  NO_RETRY,
  restorePreviousCycle,
  shouldSkip,
  startNewCycle,
  toSkipped,
} from './delivery-status.ts';
import { isNonTerminal } from './enums.ts';
import { TransitionBuilder } from './transition-builder.ts';

/** Exceeds the workflow's longest activity retry interval, so that each retry renews the reservation in time. */
const ABANDONED_LEASE_MS = 30_000;

/** Returns the state and effects that follow from `command`. A command that does not apply changes nothing. */
export function transitionDelivery(
  state: DeliveryState,
  command: DeliveryCommand,
  context: TransitionContext,
): Transition {
  const next = new TransitionBuilder(state);
  switch (command.type) {
    case 'create':
      createDelivery(next, command, context);
      break;
    case 'claim':
      claimDelivery(next, context);
      break;
    case 'releaseClaim':
      releaseClaim(next, command, context);
      break;
    case 'beginAttempt':
      beginAttempt(next, command, context);
      break;
    case 'abandonAttempt':
      abandonAttempt(next, command, context);
      break;
    case 'recordAttempt':
      recordAttempt(next, command, context);
      break;
    case 'requestReplay':
      requestReplay(next, command, context);
      break;
    case 'withdrawReplay':
      withdrawReplay(next, command, context);
      break;
    case 'cancel':
      cancelDelivery(next, command, context);
      break;
    case 'terminate':
      terminateDelivery(next, command, context);
      break;
    case 'skip':
      skipDelivery(next, context);
      break;
    case 'erase':
      stopDelivery(next, null, OUTBOX_PRIORITY.cleanup, context);
      break;
    case 'block':
      blockDelivery(next, context);
      break;
    case 'unblock':
      unblockDelivery(next, context);
      break;
    case 'updateOrderingKey':
      // A chain can have lost its head while `ordered` was briefly off.
      if (context.orderingKey !== null) next.effects.push({ type: 'selectHead', orderingKey: context.orderingKey });
      break;
    default:
      command satisfies never;
  }
  const { delivery } = next.state;
  if (delivery?.recovery_id && !hasPendingReplay(delivery)) next.setDelivery({ ...delivery, recovery_id: null });
  applyOrdering(next, state, context);
  return { state: next.state, effects: next.effects };
}

function createDelivery(
  next: TransitionBuilder,
  { identity, priority }: Command<'create'>,
  context: TransitionContext,
): void {
  const delivery = next.setDelivery({ ...identity, ...INITIAL_PROGRESS });
  if (canDeliverToEndpoint(delivery, context)) next.mergeEntry({ priority }, context.now);
  else next.setDelivery(toSkipped(delivery, context));
}

function claimDelivery(next: TransitionBuilder, context: TransitionContext): void {
  const { delivery, outboxEntry, lease } = next.state;
  if (!outboxEntry || isAttemptInFlight(lease, context.now)) return;
  next.setLease({ owner_token: null, expires_at: computeLeaseExpiry(context.now) });
  // Signal-with-start is about to run. If the entry is dispatched again, that run may have been terminated.
  if (delivery && hasPendingReplay(delivery)) next.enqueue({ ...outboxEntry, may_have_workflow: 1 });
}

function releaseClaim(next: TransitionBuilder, { retryAt }: Command<'releaseClaim'>, { now }: TransitionContext): void {
  const { delivery, outboxEntry, lease } = next.state;
  if (isAttemptInFlight(lease, now)) return;
  next.releaseLease();
  if (outboxEntry && retryAt !== undefined) next.enqueue({ ...outboxEntry, available_at: retryAt });
  else if (!hasPendingAttempt(delivery)) next.dequeue();
}

/** Reads from the state what is due, so an activity that runs again after its record sends nothing. */
function beginAttempt(next: TransitionBuilder, command: Command<'beginAttempt'>, context: TransitionContext): void {
  const { sendAt, ownerToken, timeoutMs, workflow } = command;
  if (workflow) countExternalReplays(next, workflow.externalReplays, context);
  if (isAttemptInFlight(next.state.lease, context.now)) return;
  updateOrderingKey(next, context);

  const now = Math.max(context.now, workflow?.time ?? 0);
  let { delivery } = next.state;
  if (delivery && shouldSkip(delivery, { ...context, now })) delivery = next.setDelivery(toSkipped(delivery, context));
  const trigger = delivery && !delivery.is_blocked && getDueTrigger(delivery, now);
  if (trigger && sendAt !== null) {
    next.setLease({ owner_token: ownerToken, expires_at: computeLeaseExpiry(sendAt + timeoutMs) });
    next.effects.push({ type: 'sendRequest', trigger, sendAt });
    return;
  }

  next.releaseLease();
  // The record of an attempt sets the flag too, which saves a write.
  if (workflow && delivery?.has_workflow === 0) next.setDelivery({ ...delivery, has_workflow: 1 });
  if (!trigger) {
    next.dequeue();
  } else if (workflow) {
    const priority = trigger === 'replay' ? OUTBOX_PRIORITY.bulk : OUTBOX_PRIORITY.normal;
    next.mergeEntry({ priority, may_have_workflow: 1 }, context.now);
  }
}

/** Turns a run's new external signals into one replay request, however often the activity runs. */
function countExternalReplays(
  next: TransitionBuilder,
  externalReplays: ExternalReplayCount,
  context: TransitionContext,
): void {
  const { delivery } = next.state;
  const counted = delivery?.external_replay_state;
  if (!delivery || externalReplays.count <= (counted?.runId === externalReplays.runId ? counted.count : 0)) return;
  next.setDelivery({ ...delivery, external_replay_state: externalReplays });
  requestReplay(next, { priority: OUTBOX_PRIORITY.bulk }, context);
}

/** Keeps the slot reserved, so the dispatcher neither signals this workflow nor starts more during the outage. */
function abandonAttempt(
  next: TransitionBuilder,
  { ownerToken }: Command<'abandonAttempt'>,
  { now }: TransitionContext,
): void {
  const { lease } = next.state;
  // The slot of an expired lease may have been given to another delivery.
  if (lease?.owner_token !== ownerToken || !isAttemptInFlight(lease, now)) return;
  next.setLease({ owner_token: null, expires_at: now + ABANDONED_LEASE_MS });
}

function requestReplay(
  next: TransitionBuilder,
  { priority, recoveryId }: Omit<Command<'requestReplay'>, 'type'>,
  context: TransitionContext,
): void {
  const { delivery } = next.state;
  if (!delivery || !canDeliverToEndpoint(delivery, context)) return;
  // A delivery belongs to one recovery at a time.
  if (recoveryId && delivery.recovery_id) return;
  next.mergeEntry({ priority, may_have_workflow: mayHaveSleepingWorkflow(next.state) ? 1 : 0 }, context.now);
  next.setDelivery({
    ...startNewCycle(delivery),
    replays_requested: delivery.replays_requested + 1,
    replay_requested_at: context.now,
    recovery_id: recoveryId ?? delivery.recovery_id,
  });
}

function withdrawReplay(
  next: TransitionBuilder,
  { recoveryId }: Command<'withdrawReplay'>,
  context: TransitionContext,
): void {
  const { delivery, lease } = next.state;
  if (delivery?.recovery_id !== recoveryId || isAttemptInFlight(lease, context.now)) return;
  const hasOtherReplay = delivery.replays_requested > delivery.replays_completed + 1;
  const withdrawn = hasOtherReplay ? { ...delivery, recovery_id: null } : dropReplays(restorePreviousCycle(delivery));
  if (hasPendingAttempt(withdrawn)) next.setDelivery(withdrawn);
  else stopDelivery(next, withdrawn, OUTBOX_PRIORITY.cleanup, context);
}

function cancelDelivery(
  next: TransitionBuilder,
  { source }: Omit<Command<'cancel'>, 'type'>,
  context: TransitionContext,
): void {
  const { delivery } = next.state;
  if (!delivery || !hasPendingAttempt(delivery)) return;
  const cancelled = dropReplays(isNonTerminal(delivery) ? { ...delivery, ...NO_RETRY, status: 'CANCELLED' } : delivery);
  stopDelivery(next, cancelled, source === 'api' ? OUTBOX_PRIORITY.urgent : null, context);
}

function terminateDelivery(
  next: TransitionBuilder,
  { terminatedAt }: Command<'terminate'>,
  context: TransitionContext,
): void {
  const { delivery, outboxEntry } = next.state;
  if (!delivery) return;
  // A termination does not apply to a later replay. One that has yet to start a workflow is later by any clock.
  const isReplayUndispatched = hasPendingReplay(delivery) && outboxEntry?.may_have_workflow === 0;
  if (isReplayUndispatched || (delivery.replay_requested_at ?? 0) > terminatedAt) return;
  cancelDelivery(next, { source: 'workflow' }, context);
}

function skipDelivery(next: TransitionBuilder, context: TransitionContext): void {
  const { delivery, lease } = next.state;
  // The record of a POST in flight applies the same rule.
  if (!delivery || isAttemptInFlight(lease, context.now) || !shouldSkip(delivery, context)) return;
  stopDelivery(next, toSkipped(delivery, context), OUTBOX_PRIORITY.cleanup, context);
}

/** Stores a delivery that has no attempt left. Its workflow is signalled with `signalPriority`, only if it has one. */
function stopDelivery(
  next: TransitionBuilder,
  stopped: Delivery | null,
  signalPriority: OutboxPriority | null,
  { now }: TransitionContext,
): void {
  const needsSignal = signalPriority !== null && mayHaveSleepingWorkflow(next.state);
  next.setDelivery(stopped);
  // If the worker of a POST in flight crashes, the entry makes the dispatcher remove its lease.
  if (needsSignal || isAttemptInFlight(next.state.lease, now)) {
    const priority = signalPriority ?? OUTBOX_PRIORITY.cleanup;
    next.enqueue({ priority, may_have_workflow: 1, queued_at: now, available_at: 0 });
  } else {
    next.releaseLease();
    next.dequeue();
  }
}

const mayHaveSleepingWorkflow = ({ delivery, outboxEntry }: DeliveryState): boolean =>
  delivery?.status === 'RETRYING' || outboxEntry?.may_have_workflow === 1;
