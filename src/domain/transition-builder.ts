import type { Delivery, Lease, OutboxEntry } from './delivery.ts';
import type { DeliveryState, Effect, Transition } from './delivery-commands.ts';

/** Accumulates the state and effects of one transition, without mutating the state that it starts from. */
export class TransitionBuilder implements Transition {
  state: DeliveryState;
  readonly effects: Effect[] = [];

  constructor(state: DeliveryState) {
    this.state = state;
  }

  setDelivery<Next extends Delivery | null>(delivery: Next): Next {
    this.state = { ...this.state, delivery };
    return delivery;
  }

  /** Inserts or replaces the outbox entry. */
  enqueue(outboxEntry: OutboxEntry): void {
    this.state = { ...this.state, outboxEntry };
    this.effects.push({ type: 'enqueue' });
  }

  /** Adds an outbox entry, or merges `request` into the existing one without lowering its priority. */
  mergeEntry(request: Pick<OutboxEntry, 'priority'> & Partial<OutboxEntry>, now: number): void {
    const existing = this.state.outboxEntry;
    this.enqueue({
      priority: existing && existing.priority < request.priority ? existing.priority : request.priority,
      may_have_workflow: request.may_have_workflow || existing?.may_have_workflow || 0,
      queued_at: existing?.queued_at ?? now,
      available_at: 0,
    });
  }

  dequeue(): void {
    if (!this.state.outboxEntry) return;
    this.state = { ...this.state, outboxEntry: null };
    this.effects.push({ type: 'dequeue' });
  }

  setLease(lease: Lease): void {
    this.state = { ...this.state, lease };
    this.effects.push({ type: 'setLease' });
  }

  releaseLease(): void {
    if (!this.state.lease) return;
    this.state = { ...this.state, lease: null };
    this.effects.push({ type: 'releaseLease' });
  }
}
