// What a person asks of single deliveries: replays, cancellations and tests.
import { buildTestEventData } from '../domain/built-in-event-types.ts';
import { OUTBOX_PRIORITY } from '../domain/delivery.ts';
import { type Endpoint, getEndpointStatus } from '../domain/endpoint.ts';
import { TEST_EVENT_TYPE } from '../domain/enums.ts';
import { ConflictError, NotFoundError, requireFound } from '../domain/errors.ts';
import { selectRecipients } from '../domain/event-routing.ts';
import { findDelivery, findEventDeliveries } from '../store/deliveries.ts';
import { findEndpointIds, lockEndpoints } from '../store/endpoints.ts';
import { findEvent, lockEvents } from '../store/events.ts';
import { recordAuditEntry } from './audit.ts';
import type { TransactionContext } from './context.ts';
import { applyToDeliveries, DeliveryBatch, type DeliveryRef } from './delivery-batch.ts';
import { assertEndpointEnabled, lockMerchantEndpoint } from './endpoints.ts';
import { buildEvent } from './event-builder.ts';

const REPLAY = { type: 'requestReplay', priority: OUTBOX_PRIORITY.urgent } as const;

async function lockDeliveryEndpoint(
  { transaction }: TransactionContext,
  merchantId: string,
  deliveryId: string,
): Promise<Endpoint> {
  const delivery = requireFound(await findDelivery(transaction, merchantId, deliveryId), 'delivery');
  const [endpoint] = await lockEndpoints(transaction, [delivery.endpoint_id]);
  return requireFound(endpoint, 'delivery');
}

export async function replayDelivery(
  context: TransactionContext,
  merchantId: string,
  deliveryId: string,
): Promise<void> {
  const endpoint = await lockDeliveryEndpoint(context, merchantId, deliveryId);
  assertEndpointEnabled(endpoint);
  await applyToDeliveries(context, [endpoint], [deliveryId], REPLAY);
  await recordAuditEntry(context, { merchantId, action: 'delivery.replayed', targetId: deliveryId });
}

export async function cancelDelivery(
  context: TransactionContext,
  merchantId: string,
  deliveryId: string,
): Promise<void> {
  const endpoint = await lockDeliveryEndpoint(context, merchantId, deliveryId);
  const [transition] = await applyToDeliveries(context, [endpoint], [deliveryId], { type: 'cancel', source: 'api' });
  if (transition?.effects.length === 0) return;
  await recordAuditEntry(context, { merchantId, action: 'delivery.cancelled', targetId: deliveryId });
}

/** Replays an event to each enabled endpoint that subscribes to it now, or only to `endpointId`. */
export async function replayEvent(
  context: TransactionContext,
  merchantId: string,
  eventId: string,
  endpointId?: string,
): Promise<DeliveryRef[]> {
  const { transaction } = context;
  await lockEvents(transaction, merchantId, [eventId]);
  const event = requireFound(await findEvent(transaction, merchantId, eventId), 'event');
  const endpointIds = await findEndpointIds(transaction, merchantId);
  if (endpointId && !endpointIds.includes(endpointId))
    throw new NotFoundError('endpoint', { param: 'endpoint_id', id: endpointId });
  const endpoints = await lockEndpoints(transaction, endpointId ? [endpointId] : endpointIds);
  if (endpointId) endpoints.forEach(assertEndpointEnabled);

  const existing = new Map((await findEventDeliveries(transaction, [event.id])).map((row) => [row.endpoint_id, row]));
  // A test event belongs to the endpoint that it was sent to.
  const matching =
    event.type === TEST_EVENT_TYPE
      ? endpoints.filter(({ id }) => existing.has(id))
      : selectRecipients(endpoints, event);
  const recipients = matching.filter((endpoint) => getEndpointStatus(endpoint) === 'enabled');
  if (recipients.length === 0)
    throw new ConflictError(
      'no_endpoint',
      `No enabled endpoint subscribes to ${event.type} with a filter that the event matches.`,
    );

  const batch = new DeliveryBatch(context, recipients);
  await batch.load({ deliveryIds: recipients.flatMap(({ id }) => existing.get(id)?.id ?? []) });
  const deliveries = recipients.map(({ id }) => {
    const delivery = existing.get(id);
    if (delivery) batch.apply(delivery.id, REPLAY);
    return (
      delivery ?? batch.createDelivery(event, { endpointId: id, endpointStatus: 'enabled' }, OUTBOX_PRIORITY.urgent)
    );
  });
  await batch.flush();
  await recordAuditEntry(context, { merchantId, action: 'event.replayed', targetId: event.id });
  return deliveries;
}

/** Sends `webhook.test` to one endpoint, even a disabled one. */
export async function sendTestEvent(
  context: TransactionContext,
  merchantId: string,
  endpointId: string,
): Promise<{ eventId: string; deliveryId: string }> {
  const endpointStatus = getEndpointStatus(await lockMerchantEndpoint(context, merchantId, endpointId));
  const event = buildEvent(context.ids, {
    merchantId,
    type: TEST_EVENT_TYPE,
    data: JSON.stringify(buildTestEventData(context.settings.brand.name)),
  });
  const batch = new DeliveryBatch(context);
  batch.addEvent(event);
  const delivery = batch.createDelivery(event, { endpointId, endpointStatus }, OUTBOX_PRIORITY.urgent);
  await batch.flush();
  return { eventId: event.id, deliveryId: delivery.id };
}
