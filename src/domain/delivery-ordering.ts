// Ordering. An endpoint's deliveries with one `ordering_key` form a chain, sorted by id. All but its head are blocked.
import {
  type Delivery,
  hasPendingAttempt,
  hasPendingReplay,
  isAttemptInFlight,
  OUTBOX_PRIORITY,
  type OutboxPriority,
} from './delivery.ts';
import type { DeliveryState, TransitionContext } from './delivery-commands.ts';
import { postponeRetry } from './delivery-status.ts';
import type { TransitionBuilder } from './transition-builder.ts';

/** Returns null for an event that is not ordered. */
export const getOrderingKey = (event: { ordering_key: string | null; payment_id: string | null }): string | null =>
  event.ordering_key ?? event.payment_id;

/** Adds the delivery to its chain, blocked until the head is selected, or removes it. */
export function updateOrderingKey(next: TransitionBuilder, context: TransitionContext): void {
  const { delivery, lease } = next.state;
  if (!delivery) return;
  const ordering_key =
    isAttemptInFlight(lease, context.now) || hasPendingAttempt(delivery) ? context.orderingKey : null;
  if (ordering_key === delivery.ordering_key) return;
  next.setDelivery({ ...delivery, ordering_key });
  if (ordering_key === null) unblockDelivery(next, context);
  else blockDelivery(next, context);
}

/** The last step of every transition, which is why the other steps can ignore ordering. */
export function applyOrdering(next: TransitionBuilder, previous: DeliveryState, context: TransitionContext): void {
  updateOrderingKey(next, context);
  const { delivery, lease } = next.state;
  if (delivery?.is_blocked) {
    next.releaseLease();
    next.dequeue();
  }

  const [previousKey, key] = [previous.delivery?.ordering_key ?? null, delivery?.ordering_key ?? null];
  const hasEndedAttempt = Boolean(previous.lease?.owner_token) && !lease?.owner_token;
  const orderingKey = key ?? previousKey;
  if (orderingKey !== null && (key !== previousKey || hasEndedAttempt)) {
    next.effects.push({ type: 'selectHead', orderingKey });
  }
}

/** A POST in flight cannot be recalled. Its record selects the head again. */
export function blockDelivery(next: TransitionBuilder, { now }: TransitionContext): void {
  const { delivery, lease } = next.state;
  if (!delivery || delivery.ordering_key === null || delivery.is_blocked || isAttemptInFlight(lease, now)) return;
  next.setDelivery({ ...delivery, is_blocked: 1 });
}

export function unblockDelivery(next: TransitionBuilder, { now }: TransitionContext): void {
  const { delivery } = next.state;
  if (!delivery?.is_blocked) return;
  next.setDelivery({ ...postponeRetry(delivery, now), is_blocked: 0 });
  if (!hasPendingAttempt(delivery)) return;
  const isSleeping = delivery.status === 'RETRYING' && delivery.has_workflow === 1;
  next.mergeEntry({ priority: getPriority(delivery), may_have_workflow: isSleeping ? 1 : 0 }, now);
}

function getPriority(delivery: Delivery): OutboxPriority {
  if (delivery.recovery_id) return OUTBOX_PRIORITY.bulk;
  return hasPendingReplay(delivery) ? OUTBOX_PRIORITY.urgent : OUTBOX_PRIORITY.normal;
}

/** Returns the id of the chain's head: the member with a POST in flight, or else the oldest. */
export function selectHead(members: { deliveryId: string; state: DeliveryState }[], now: number): string | undefined {
  const inFlight = members.filter(({ state }) => isAttemptInFlight(state.lease, now));
  return (inFlight.length > 0 ? inFlight : members).map(({ deliveryId }) => deliveryId).sort()[0];
}
