import type { Alert } from '../domain/built-in-event-types.ts';
import { type Attempt, isLeaseActive, type Lease, OUTBOX_PRIORITY, type OutboxPriority } from '../domain/delivery.ts';
import type { DeliveryCommand, DeliveryState, Effect, Transition } from '../domain/delivery-commands.ts';
import { getOrderingKey } from '../domain/delivery-ordering.ts';
import { transitionDelivery } from '../domain/delivery-state.ts';
import { type Endpoint, type EndpointRef, type EndpointStatus, getEndpointStatus } from '../domain/endpoint.ts';
import { computeNextSendTime, type EndpointLoad } from '../domain/endpoint-capacity.ts';
import { OPERATOR_MERCHANT } from '../domain/enums.ts';
import { selectRecipients } from '../domain/event-routing.ts';
import { getIdTimestamp, type IdGenerator } from '../domain/ids.ts';
import { getResumeTime, isSuspended, NEVER_PAUSED } from '../domain/pause.ts';
import { type DeliveryChange, writeChangeSet } from '../store/delivery-changes.ts';
import { type DeliverySelection, type EventPayload, loadDeliveryStates } from '../store/delivery-states.ts';
import type { RecoveryCounts } from '../store/recoveries.ts';
import { lockSubscribers, type Subscriber } from '../store/subscribers.ts';
import type { EventRow, HourlyStatsRow } from '../store/tables.ts';
import { ChangedChains } from './changed-chains.ts';
import type { OutboxEventName, TransactionContext } from './context.ts';
import { buildEmails } from './emails.ts';
import { buildEvent } from './event-builder.ts';

export interface DeliveryRef {
  id: string;
  endpoint_id: string;
}

type LoadedDelivery = DeliveryChange & { eventOrderingKey: string | null; payload?: EventPayload | null };

const EMPTY_STATE: DeliveryState = { delivery: null, outboxEntry: null, lease: null };

/**
 * The changes of one transaction to deliveries, outbox entries and leases, and the only way to make any. Commands run
 * through `transitionDelivery` in memory, and `flush` writes their net result with a constant number of statements.
 */
export class DeliveryBatch {
  readonly context: TransactionContext;
  readonly now: number;
  readonly #endpoints: Map<string, Endpoint>;
  readonly #loads = new Map<string, EndpointLoad>();
  readonly #deliveries = new Map<string, LoadedDelivery>();
  readonly #changedEndpointIds = new Set<string>();
  readonly #notifications = new Map<string, { name: OutboxEventName; endpointRef: EndpointRef }>();
  readonly #events: EventRow[] = [];
  readonly #attempts: Attempt[] = [];
  readonly #hourlyStats = new Map<string, HourlyStatsRow>();
  readonly #alerts: { endpoint: Endpoint; alert: Alert }[] = [];
  readonly #recoveryCounts = new Map<string, RecoveryCounts>();
  readonly #changedChains = new ChangedChains();
  #pauseState = NEVER_PAUSED;

  /** Only deliveries of `lockedEndpoints` can be changed. Creating a delivery needs a lock only to be ordered. */
  constructor(context: TransactionContext, lockedEndpoints: Endpoint[] = []) {
    this.context = context;
    this.now = context.clock.now();
    this.#endpoints = new Map(lockedEndpoints.map((endpoint) => [endpoint.id, endpoint]));
  }

  async load(selection: DeliverySelection): Promise<void> {
    const { transaction } = this.context;
    const { states, pauseState } = await loadDeliveryStates(
      transaction,
      selection,
      [...this.#endpoints.values()],
      this.now,
    );
    this.#pauseState = pauseState ?? this.#pauseState;
    for (const { endpointLoad, ...row } of states) {
      this.#deliveries.getOrInsert(row.deliveryId, { ...row, storedState: row.state });
      this.#loads.getOrInsert(row.endpointId, endpointLoad);
    }
  }

  getState(deliveryId: string): DeliveryState {
    return this.#deliveries.get(deliveryId)?.state ?? EMPTY_STATE;
  }

  /** Returns undefined if nothing is stored under `deliveryId`. */
  getEndpointId(deliveryId: string): string | undefined {
    return this.#deliveries.get(deliveryId)?.endpointId;
  }

  getPayload(deliveryId: string): EventPayload {
    const payload = this.#deliveries.get(deliveryId)?.payload;
    if (!payload) throw new Error(`The event body of ${deliveryId} was not loaded.`);
    return payload;
  }

  /** Returns each loaded or created delivery, with its stored and its current state. */
  listChanges(): DeliveryChange[] {
    return [...this.#deliveries.values()];
  }

  holdsLock(endpointId: string): boolean {
    return this.#endpoints.has(endpointId);
  }

  getEndpoint(endpointId: string): Endpoint {
    const endpoint = this.#endpoints.get(endpointId);
    if (!endpoint) throw new Error(`Endpoint ${endpointId} is not locked by this transaction.`);
    return endpoint;
  }

  getLoad(endpointId: string): EndpointLoad {
    return this.#loads.getOrInsert(endpointId, { leaseCount: 0, reservationCount: 0 });
  }

  isSuspended(endpointId: string): boolean {
    return isSuspended(this.getEndpoint(endpointId), this.#pauseState);
  }

  getResumeTime(endpointId: string): number {
    return getResumeTime(this.#endpoints.get(endpointId) ?? { resumed_at: null }, this.#pauseState);
  }

  /** Applies `command` to a loaded delivery. An id under which nothing is stored stays empty. */
  apply(deliveryId: string, command: DeliveryCommand): Transition {
    const change = this.#deliveries.get(deliveryId);
    if (!change) return { state: EMPTY_STATE, effects: [] };
    const endpoint = this.getEndpoint(change.endpointId);
    return this.#runTransition(change, command, endpoint.merchant_id, getEndpointStatus(endpoint));
  }

  addEvent(event: EventRow): void {
    this.#events.push(event);
  }

  createDelivery(
    event: EventRow,
    { endpointId, endpointStatus }: Pick<Subscriber, 'endpointId' | 'endpointStatus'>,
    priority: OutboxPriority,
    ids: IdGenerator = this.context.ids,
  ): DeliveryRef {
    const id = ids.generateId('dlv');
    const eventOrderingKey = getOrderingKey(event);
    const change = { deliveryId: id, endpointId, eventOrderingKey, storedState: EMPTY_STATE, state: EMPTY_STATE };
    const identity = {
      id,
      merchant_id: event.merchant_id,
      endpoint_id: endpointId,
      event_id: event.id,
      event_type: event.type,
      created_at: getIdTimestamp(id),
    };
    this.#deliveries.set(id, change);
    this.#runTransition(change, { type: 'create', identity, priority }, event.merchant_id, endpointStatus);
    return { id, endpoint_id: endpointId };
  }

  /** Adds a new event, and a delivery for each of `recipients`. */
  publishEvent(event: EventRow, recipients: Subscriber[], ids?: IdGenerator): DeliveryRef[] {
    this.addEvent(event);
    return recipients.map((recipient) => this.createDelivery(event, recipient, OUTBOX_PRIORITY.normal, ids));
  }

  /** Stores the health, rate-limit and disabling fields of a locked endpoint. */
  updateEndpoint(endpoint: Endpoint): void {
    this.#endpoints.set(endpoint.id, endpoint);
    this.#changedEndpointIds.add(endpoint.id);
  }

  addHourlyStats({ endpoint_id, hour, successes, failures, total_ms }: HourlyStatsRow): void {
    const empty = { endpoint_id, hour, successes: 0, failures: 0, total_ms: 0 };
    const totals = this.#hourlyStats.getOrInsert(`${endpoint_id} ${hour}`, empty);
    totals.successes += successes;
    totals.failures += failures;
    totals.total_ms += total_ms;
  }

  /** Publishes `alerts` in the transaction of the change that they report, so each is emitted exactly once. */
  emitAlerts(endpoint: Endpoint, alerts: Alert[]): void {
    // An alert about an alert endpoint could cause further alerts without end.
    if (endpoint.merchant_id !== OPERATOR_MERCHANT) this.#alerts.push(...alerts.map((alert) => ({ endpoint, alert })));
  }

  /** The dispatcher has claimed from this endpoint in this batch, so it needs no notification of the commit. */
  suppressNotification(endpointId: string): void {
    this.#notifications.delete(endpointId);
  }

  async flush(): Promise<void> {
    const { transaction, outboxEvents } = this.context;
    await this.#changedChains.updateHeads(this);
    if (this.#alerts.length > 0) await this.#publishAlerts();
    await writeChangeSet(transaction, {
      deliveries: this.listChanges(),
      events: this.#events,
      attempts: this.#attempts,
      endpoints: [...this.#changedEndpointIds].map((id) => this.getEndpoint(id)),
      hourlyStats: [...this.#hourlyStats.values()],
      emails: this.#alerts.flatMap(({ endpoint, alert }) => buildEmails(this.context, endpoint, alert)),
      recoveryCounts: this.#recoveryCounts,
    });
    transaction.afterCommit(() => {
      for (const { name, endpointRef } of this.#notifications.values()) outboxEvents.emit(name, endpointRef);
    });
  }

  #runTransition(
    change: LoadedDelivery,
    command: DeliveryCommand,
    merchantId: string,
    endpointStatus: EndpointStatus,
  ): Transition {
    const { settings, random } = this.context;
    const endpoint = this.#endpoints.get(change.endpointId);
    const context = {
      now: this.now,
      random: random(),
      policy: settings.policy,
      endpointStatus,
      endpointFailureCount: endpoint?.consecutive_failures ?? 0,
      orderingKey: endpoint?.is_ordered ? change.eventOrderingKey : null,
      resumedAt: this.getResumeTime(change.endpointId),
    };
    const transition = transitionDelivery(change.state, command, context);
    this.#countLease(change.endpointId, change.state.lease, -1);
    this.#countLease(change.endpointId, transition.state.lease, 1);
    change.state = transition.state;
    for (const effect of transition.effects) this.#applyEffect(effect, { merchantId, endpointId: change.endpointId });
    return transition;
  }

  #countLease(endpointId: string, lease: Lease | null, increment: 1 | -1): void {
    if (!isLeaseActive(lease, this.now)) return;
    const load = this.getLoad(endpointId);
    load.leaseCount += increment;
    if (lease?.owner_token === null) load.reservationCount += increment;
  }

  #applyEffect(effect: Effect, endpointRef: EndpointRef): void {
    const { endpointId } = endpointRef;
    switch (effect.type) {
      case 'enqueue':
        this.#notifications.getOrInsert(endpointId, { name: 'enqueued', endpointRef });
        break;
      case 'releaseLease':
        this.#notifications.set(endpointId, { name: 'leaseReleased', endpointRef });
        break;
      case 'dequeue':
      case 'setLease':
        break;
      case 'sendRequest': {
        const endpoint = this.getEndpoint(endpointId);
        if (endpoint.rate_limit === null) break;
        this.updateEndpoint({ ...endpoint, next_send_at: computeNextSendTime(effect.sendAt, endpoint.rate_limit) });
        break;
      }
      case 'logAttempt':
        this.#attempts.push(effect.attempt);
        break;
      case 'countRecoveryReplay':
        this.#recoveryCounts.getOrInsert(effect.recoveryId, { delivered: 0, failed: 0 })[
          effect.isDelivered ? 'delivered' : 'failed'
        ]++;
        break;
      case 'selectHead':
        if (!this.getEndpoint(endpointId).is_ordered) break;
        this.#changedChains.add({ endpointId, orderingKey: effect.orderingKey });
        break;
      case 'emitAlert':
        this.emitAlerts(this.getEndpoint(endpointId), [effect.alert]);
        break;
      default:
        effect satisfies never;
    }
  }

  /** An alert without a subscriber is not stored. */
  async #publishAlerts(): Promise<void> {
    const { transaction, ids } = this.context;
    const subscribers = (await lockSubscribers(transaction, [OPERATOR_MERCHANT])).get(OPERATOR_MERCHANT) ?? [];
    for (const { endpoint, alert } of this.#alerts) {
      const data = JSON.stringify({ merchant_id: endpoint.merchant_id, endpoint_id: endpoint.id, ...alert.details });
      const event = buildEvent(ids, { merchantId: OPERATOR_MERCHANT, type: alert.type, data });
      const recipients = selectRecipients(subscribers, event);
      if (recipients.length > 0) this.publishEvent(event, recipients);
    }
  }
}

/** Applies one command to deliveries of `lockedEndpoints`, as one step of the caller's transaction. */
export async function applyToDeliveries(
  context: TransactionContext,
  lockedEndpoints: Endpoint[],
  deliveryIds: string[],
  command: DeliveryCommand,
): Promise<Transition[]> {
  const batch = new DeliveryBatch(context, lockedEndpoints);
  await batch.load({ deliveryIds });
  const transitions = deliveryIds.map((id) => batch.apply(id, command));
  await batch.flush();
  return transitions;
}
