// The request that Payhook sends to an endpoint, for the `webhooks` section of the OpenAPI document.
import { z } from 'zod';
import { timestamp } from './fields.ts';

export const WebhookEvent = z
  .object({
    id: z.string().describe('The same on every attempt and replay. Deduplicate by it.'),
    event_id: z.string().describe('Equal to `id`.'),
    type: z.string().describe('A name from `GET /v1/event_types`.'),
    occurred_at: timestamp,
    data: z.record(z.string(), z.unknown()).describe('The published `data`, byte for byte.'),
  })
  .meta({ id: 'WebhookEvent' });

const eventId = z.string().describe('The event’s id.');
const signedAt = z.string().describe('When this attempt was signed, in Unix seconds.');

export const WebhookHeaders = z.object({
  'X-PGW-Event-Id': eventId,
  'X-PGW-Delivery-Id': z.string().describe('The delivery’s id, which is the same on all its attempts.'),
  'X-PGW-Attempt': z.string().describe('The attempt number, from 1. It counts retries and replays.'),
  'X-PGW-Timestamp': signedAt,
  'X-PGW-Signature': z
    .string()
    .describe(
      '`t=<timestamp>, v1=<hex>`: the HMAC-SHA256 of `<timestamp>.<body>`. During a rotation overlap it uses the previous secret.',
    ),
  'X-PGW-Signature-Alg': z.literal('HMAC-SHA256'),
  'X-Paygate-Signature': z
    .string()
    .describe('`t=<timestamp>,v1=<hex>`: the same HMAC. During a rotation overlap it has one `v1` for each secret.'),
  'webhook-id': eventId,
  'webhook-timestamp': signedAt,
  'webhook-signature': z.string().describe('`v1,<base64>`, as Standard Webhooks defines it.'),
});
