import { z } from 'zod';
import { ATTEMPT_ERROR_CODES, ATTEMPT_TRIGGERS, DELIVERY_STATUSES, STOP_REASONS } from '../domain/enums.ts';
import {
  allowNull,
  buildEnumSchema,
  buildPageSchema,
  buildQueryListSchema,
  EventFilterQuery,
  PageQuery,
  timestamp,
} from './fields.ts';
import type { RouteTable } from './route.ts';

const statusFields = {
  status: z.enum(DELIVERY_STATUSES),
  attempts: z.int(),
  last_attempt_at: timestamp.nullable(),
  next_retry_at: timestamp.nullable(),
  response_code: z.int().nullable(),
  response_time_ms: z.int().nullable(),
};

export const Delivery = z
  .object({
    id: z.string().describe('Also the id of its Temporal workflow.'),
    merchant_id: z.string(),
    event_id: z.string(),
    event_type: z.string(),
    payment_id: z.string().nullable().describe('The `payment_id` in the event’s data.'),
    merchant_order_id: z.string().nullable().describe('The `merchant_order_id` in the event’s data.'),
    endpoint_id: z.string(),
    stop_reason: z.enum(STOP_REASONS).nullable(),
    ...statusFields,
    delivered_at: timestamp.nullable().describe('When the first attempt that got a 2xx was sent.'),
    blocked_by: z
      .string()
      .nullable()
      .describe('On an ordered endpoint, the id of the delivery that this one waits for.'),
    replay_pending: z.boolean().describe('Whether a replay has been requested and has not had its attempt.'),
    has_workflow: z.boolean().describe('Whether a Temporal workflow has run for it.'),
    created_at: timestamp,
  })
  .meta({ id: 'Delivery' });
export type Delivery = z.infer<typeof Delivery>;

export const AttemptError = z
  .object({ code: z.enum(ATTEMPT_ERROR_CODES), message: z.string() })
  .meta({ id: 'AttemptError' });

export const Attempt = z
  .object({
    number: z.int(),
    trigger: z.enum(ATTEMPT_TRIGGERS),
    at: timestamp,
    url: z.string().nullable().describe('The URL that it was sent to. Null once the endpoint is deleted.'),
    response_code: z.int().nullable(),
    response_time_ms: z.int(),
    response_body: z.string().nullable().describe('The first 4 KiB, as text.'),
    response_body_truncated: z.boolean().describe('Whether `response_body` is only the start of the body.'),
    error: allowNull(AttemptError),
  })
  .meta({ id: 'Attempt' });
export type Attempt = z.infer<typeof Attempt>;

const STATUS_LIST_FORMAT = `one or more of ${DELIVERY_STATUSES.join(', ')}, separated by commas`;
const statusList = buildQueryListSchema(buildEnumSchema(DELIVERY_STATUSES), `must be ${STATUS_LIST_FORMAT}`);

const listRoute = {
  access: 'reader',
  scope: 'read',
  query: EventFilterQuery.safeExtend({
    ...PageQuery.shape,
    status: statusList.optional().describe(`Takes ${STATUS_LIST_FORMAT}.`),
  }),
  status: 200,
  response: buildPageSchema('DeliveryPage', Delivery),
} as const;

export const deliveryRoutes = {
  'GET /v1/deliveries': {
    operationId: 'listDeliveries',
    summary: 'List deliveries',
    ...listRoute,
  },
  'GET /v1/webhook_endpoints/{id}/deliveries': {
    operationId: 'listEndpointDeliveries',
    summary: 'List an endpoint’s deliveries',
    ...listRoute,
  },
  'GET /v1/deliveries/{id}': {
    operationId: 'readDeliveryAndItsAttempts',
    summary: 'Get a delivery and its attempts',
    access: 'reader',
    scope: 'read',
    status: 200,
    response: Delivery.extend({ attempt_log: z.array(Attempt).describe('Oldest first.') }).meta({
      id: 'DeliveryWithAttempts',
    }),
  },
  'POST /v1/deliveries/{id}/replay': {
    operationId: 'replayDelivery',
    summary: 'Replay a delivery',
    description:
      'A RETRYING or SUCCESS delivery gets one extra attempt. A FAILED, SKIPPED or CANCELLED delivery starts a new ' +
      'retry cycle. Returns 409 if the endpoint is disabled or deleted.',
    access: 'merchant',
    scope: 'write',
    status: 202,
    response: Delivery,
  },
  'POST /v1/deliveries/{id}/cancel': {
    operationId: 'cancelDelivery',
    summary: 'Cancel a delivery',
    description: 'A terminal delivery is unchanged. If a request in flight gets a 2xx, the status becomes SUCCESS.',
    access: 'merchant',
    scope: 'write',
    status: 202,
    response: Delivery,
  },
  'GET /api/v1/webhooks/deliveries/{event_id}': {
    operationId: 'readEventDeliveryStatus',
    summary: 'Get an event’s delivery status',
    description:
      'The top-level fields are those of the least successful delivery. An event without deliveries is SKIPPED with 0 attempts.',
    access: 'reader',
    scope: 'read',
    status: 200,
    response: z
      .object({ event_id: z.string(), ...statusFields, deliveries: z.array(Delivery) })
      .meta({ id: 'EventDeliveryStatus' }),
  },
} as const satisfies RouteTable;
