import { getOrderingKey } from '../domain/delivery-ordering.ts';
import { ConflictError, DomainError, LimitExceededError, NotFoundError } from '../domain/errors.ts';
import { selectRecipients } from '../domain/event-routing.ts';
import { LIMITS } from '../domain/limits.ts';
import { buildBody } from '../signing/request.ts';
import type { Transaction } from '../store/database.ts';
import { findDeliveryRefs, findEventSummaries, findEvents } from '../store/events.ts';
import { lockSubscribers, type Subscriber } from '../store/subscribers.ts';
import type { EventRow } from '../store/tables.ts';
import type { ServiceContext, TransactionContext } from './context.ts';
import { DeliveryBatch, type DeliveryRef } from './delivery-batch.ts';
import { buildEvent, type EventInput } from './event-builder.ts';
import { lockOrderedEndpoints } from './ordering.ts';

export interface PublishResult {
  event: EventRow;
  deliveries: DeliveryRef[];
  /** The event had been accepted before. */
  isDuplicate: boolean;
}

/** An upper bound on what `buildBody` adds to `data`. */
const MAX_ENVELOPE_BYTES = 1024;

const pendingCalls = new WeakMap<
  Transaction,
  { requests: EventInput[][]; results: ReturnType<typeof publishRequests> }
>();

/** Accepts all of `inputs` or none, as one step of the caller's transaction. Simultaneous calls share their statements. */
export async function publishEvents(context: TransactionContext, inputs: EventInput[]): Promise<PublishResult[]> {
  const { requests, results } = pendingCalls.getOrInsertComputed(context.transaction, () => {
    const requests: EventInput[][] = [];
    const results = Promise.resolve().then(() => {
      pendingCalls.delete(context.transaction);
      return publishRequests(context, requests);
    });
    return { requests, results };
  });
  const index = requests.push(inputs) - 1;
  const result = (await results)[index];
  if (!Array.isArray(result)) throw result;
  return result;
}

/** Accepts or rejects each request as a whole, independently of the others. */
async function publishRequests(
  context: TransactionContext,
  requests: EventInput[][],
): Promise<(PublishResult[] | DomainError)[]> {
  const inputs = requests.flat();
  const subscribers = await lockSubscribers(context.transaction, [...new Set(inputs.map((input) => input.merchantId))]);
  const { accepted, conflictingIds } = await findAcceptedEvents(context.transaction, inputs);
  const knownEvents = new Map(accepted.entries().map(([id, { event }]) => [id, event]));
  const plans = requests.map((request) => {
    const plan = planRequest(context, request, subscribers, { knownEvents, conflictingIds });
    if (!(plan instanceof DomainError)) for (const { event } of plan) knownEvents.set(event.id, event);
    return plan;
  });
  const { endpoints, ids } = await lockOrderedEndpoints(context, listOrderedEndpointIds(plans));
  const batch = new DeliveryBatch(context, endpoints);

  function acceptEvent({ event, recipients }: PlannedEvent): PublishResult {
    const earlier = accepted.get(event.id);
    if (earlier) return { ...earlier, isDuplicate: true };
    const result = { event, deliveries: batch.publishEvent(event, recipients, ids), isDuplicate: false };
    accepted.set(event.id, result);
    return result;
  }
  const results = plans.map((plan) => (plan instanceof DomainError ? plan : plan.map(acceptEvent)));
  await batch.flush();
  return results;
}

function listOrderedEndpointIds(plans: (PlannedEvent[] | DomainError)[]): string[] {
  const recipients = plans
    .flatMap((plan) => (plan instanceof DomainError ? [] : plan))
    .flatMap(({ event, recipients }) => (getOrderingKey(event) === null ? [] : recipients));
  return [...new Set(recipients.flatMap(({ isOrdered, endpointId }) => (isOrdered ? endpointId : [])))];
}

interface EarlierEvents {
  accepted: Map<string, PublishResult>;
  /** Stored events that are too large to equal any input with their id. They are not loaded, which bounds the memory. */
  conflictingIds: Set<string>;
}

async function findAcceptedEvents(transaction: Transaction, inputs: EventInput[]): Promise<EarlierEvents> {
  const inputsById = Map.groupBy(inputs, (input) => input.id);
  const summaries = await findEventSummaries(
    transaction,
    [...inputsById.keys()].filter((id) => id !== undefined),
  );
  const { comparable = [], conflicting = [] } = Object.groupBy(summaries, ({ id, bodyBytes }) =>
    inputsById.get(id)?.some(({ data }) => bodyBytes <= Buffer.byteLength(data) + MAX_ENVELOPE_BYTES)
      ? 'comparable'
      : 'conflicting',
  );
  const eventIds = comparable.map(({ id }) => id);
  const events = await findEvents(transaction, eventIds);
  const deliveriesByEvent = Map.groupBy(await findDeliveryRefs(transaction, eventIds), (delivery) => delivery.event_id);
  return {
    accepted: new Map(
      events.map((event) => [
        event.id,
        { event, deliveries: deliveriesByEvent.get(event.id) ?? [], isDuplicate: true },
      ]),
    ),
    conflictingIds: new Set(conflicting.map(({ id }) => id)),
  };
}

interface PlannedEvent {
  event: EventRow;
  recipients: Subscriber[];
}

/** Validates a request and routes its events, without changing anything. */
function planRequest(
  { ids }: ServiceContext,
  inputs: EventInput[],
  subscribersByMerchant: Map<string, Subscriber[]>,
  { knownEvents, conflictingIds }: { knownEvents: Map<string, EventRow>; conflictingIds: Set<string> },
): PlannedEvent[] | DomainError {
  const plan: PlannedEvent[] = [];
  const newEvents = new Map<string, EventRow>();
  let deliveryCount = 0;
  for (const input of inputs) {
    const { id, merchantId, fieldPrefix = '' } = input;
    const subscribers = subscribersByMerchant.get(merchantId);
    if (!subscribers) return new NotFoundError('merchant', { param: `${fieldPrefix}merchant_id`, id: merchantId });

    const earlier = id === undefined ? undefined : (knownEvents.get(id) ?? newEvents.get(id));
    if (earlier ? !hasSameContent(input, earlier) : id !== undefined && conflictingIds.has(id)) {
      const param = `${fieldPrefix}id`;
      return new ConflictError('event_conflict', `${param} ${id} was already published with different content.`, param);
    }
    const event = earlier ?? buildEvent(ids, input);
    const recipients = earlier ? [] : selectRecipients(subscribers, event);
    newEvents.set(event.id, event);
    plan.push({ event, recipients });
    deliveryCount += recipients.length;
  }
  if (deliveryCount <= LIMITS.deliveriesPerRequest) return plan;
  const problem = `would create ${deliveryCount} deliveries, and the limit for one request is ${LIMITS.deliveriesPerRequest}`;
  return new LimitExceededError(`events ${problem}. Send smaller batches.`, 'events');
}

/** A duplicate need not state `occurredAt`, since the first request may have left it to Payhook. */
function hasSameContent(input: EventInput, event: EventRow): boolean {
  const body = buildBody({ ...input, id: event.id, occurredAt: input.occurredAt ?? event.occurred_at });
  const hasSameKey = (input.orderingKey ?? null) === event.ordering_key;
  return input.merchantId === event.merchant_id && hasSameKey && body.equals(event.body);
}
