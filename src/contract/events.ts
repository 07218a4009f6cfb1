import { z } from 'zod';
import { LIMITS } from '../domain/limits.ts';
import { Delivery } from './deliveries.ts';
import {
  buildNonEmptyTextSchema,
  buildPageSchema,
  EventFilterQuery,
  eventTypeName,
  id,
  PageQuery,
  queryBoolean,
  SettingsPageQuery,
  timestamp,
  timestampInput,
} from './fields.ts';
import type { RouteTable } from './route.ts';

export const Event = z
  .object({
    id: z.string(),
    merchant_id: z.string(),
    type: z.string(),
    occurred_at: timestamp,
    payment_id: z.string().nullable(),
    merchant_order_id: z.string().nullable(),
    ordering_key: z.string().nullable().describe('As published. Null if `payment_id` orders the event.'),
    body: z.string().describe('The exact body that is signed and sent.'),
    deliveries: z.array(Delivery),
    created_at: timestamp,
  })
  .meta({ id: 'Event' });
export type Event = z.infer<typeof Event>;

export const EventType = z
  .object({
    name: z.string(),
    description: z.string(),
    example: z.record(z.string(), z.unknown()).describe('An example of `data`.'),
    schema: z.record(z.string(), z.unknown()).nullable().describe('The JSON Schema that `data` must satisfy.'),
  })
  .meta({ id: 'EventType' });
export type EventType = z.infer<typeof EventType>;

const NewEvent = z
  .strictObject({
    merchant_id: id,
    type: eventTypeName,
    data: z.record(z.string(), z.unknown(), 'must be a JSON object').describe('Delivered byte for byte.'),
    id: id.optional().describe('Your own id for the event, which makes publishing idempotent.'),
    occurred_at: timestampInput.optional(),
    ordering_key: buildNonEmptyTextSchema(LIMITS.searchKeyLength)
      .optional()
      .describe('An `ordered` endpoint receives the events with one key in order. Defaults to `data.payment_id`.'),
  })
  .meta({ id: 'NewEvent' });
export type NewEvent = z.infer<typeof NewEvent>;

const DeliveryReference = z.object({ id: z.string(), endpoint_id: z.string() }).meta({ id: 'DeliveryReference' });
const deliveries = z.array(DeliveryReference);
const AcceptedEvent = z.object({ id: z.string(), deliveries }).meta({ id: 'AcceptedEvent' });

const EventListQuery = EventFilterQuery.safeExtend({
  delivered: queryBoolean
    .optional()
    .describe('`false` selects the events that no endpoint has accepted, also those without a delivery.'),
});

const replayRoute = {
  description:
    'Sends the event to each enabled endpoint that currently subscribes to its type and whose filter it matches, including endpoints created after the event. Returns 409 if there is none.',
  access: 'merchant',
  scope: 'write',
  status: 202,
  response: z.object({ deliveries }).meta({ id: 'ReplayedEvent' }),
} as const;

export const eventRoutes = {
  'POST /v1/events': {
    operationId: 'publishEvent',
    summary: 'Publish an event',
    description: 'Responds after the event is committed. The same `id` with different content returns 409.',
    access: 'operator',
    scope: 'publish',
    body: NewEvent,
    status: 202,
    unchangedDescription: 'The event was already accepted. Nothing is resent.',
    response: AcceptedEvent,
  },
  'POST /v1/events/batch': {
    operationId: 'publishBatchOfEvents',
    summary: 'Publish a batch of events',
    description: 'The batch is atomic. An error gives the index of the invalid event.',
    access: 'operator',
    scope: 'publish',
    body: z
      .strictObject({ events: z.array(NewEvent).min(1, 'must contain at least one event').max(LIMITS.batchEvents) })
      .meta({ id: 'NewEventBatch' }),
    status: 202,
    response: z.object({ data: z.array(AcceptedEvent) }).meta({ id: 'AcceptedEventBatch' }),
  },
  'POST /v1/sample_events': {
    operationId: 'sendSampleEvent',
    summary: 'Publish a sample event',
    description: 'Works in sandbox and test mode. In live mode it returns 403 `live_mode`.',
    access: 'merchant',
    scope: 'write',
    body: NewEvent.pick({ type: true, id: true })
      .extend({ data: NewEvent.shape.data.optional().describe('Defaults to the type’s example, as a new payment.') })
      .meta({ id: 'NewSampleEvent' }),
    status: 202,
    unchangedDescription: 'The event was already accepted. Nothing is resent.',
    response: AcceptedEvent,
  },
  'GET /v1/events': {
    operationId: 'listEvents',
    summary: 'List events',
    access: 'reader',
    scope: 'read',
    query: EventListQuery.safeExtend(PageQuery.shape),
    status: 200,
    response: buildPageSchema('EventPage', Event),
  },
  'GET /v1/exports/events': {
    operationId: 'exportEvents',
    summary: 'Export events as CSV',
    description:
      'Streams one row for each event, newest first. After an error the connection closes before the last chunk.',
    access: 'reader',
    scope: 'read',
    query: EventListQuery,
    status: 200,
    download: { contentType: 'text/csv', fileName: 'events.csv' },
  },
  'GET /v1/events/{id}': {
    operationId: 'readEvent',
    summary: 'Get an event',
    access: 'reader',
    scope: 'read',
    status: 200,
    response: Event,
  },
  'DELETE /v1/events/{id}': {
    operationId: 'eraseEvent',
    summary: 'Erase an event',
    description: 'Cancels its non-terminal deliveries, then deletes the event, its deliveries and their responses.',
    access: 'operator',
    scope: 'erase',
    status: 204,
  },
  'POST /v1/events/{id}/replay': {
    operationId: 'replayEvent',
    summary: 'Replay an event',
    body: z
      .strictObject({ endpoint_id: id.optional().describe('Replay to this endpoint only.') })
      .meta({ id: 'EventReplay' }),
    ...replayRoute,
  },
  'POST /api/v1/webhooks/resend': {
    operationId: 'resendEvent',
    summary: 'Resend an event',
    body: z.strictObject({ event_id: id }).meta({ id: 'EventResend' }),
    ...replayRoute,
  },
  'GET /v1/event_types': {
    operationId: 'listEventTypes',
    summary: 'List the event types',
    description: 'For the merchant `operator`, these are the operational events.',
    access: 'reader',
    scope: 'read',
    query: SettingsPageQuery,
    status: 200,
    response: buildPageSchema('EventTypePage', EventType),
  },
} as const satisfies RouteTable;
