import { type SignOptions, sign } from './sign.ts';

export const DEFAULT_USER_AGENT = 'Payve-Webhook/1.0';

/** Builds the request body. `event.data` is JSON source text and is embedded verbatim. */
export function buildBody(event: { id: string; type: string; occurredAt: number; data: string }): Buffer {
  const { id, type, occurredAt, data } = event;
  const envelope = JSON.stringify({ id, event_id: id, type, occurred_at: new Date(occurredAt) });
  return Buffer.from(`${envelope.slice(0, -1)},"data":${data}}`);
}

interface AttemptOptions extends SignOptions {
  deliveryId: string;
  /** The 1-based attempt number. */
  number: number;
  userAgent: string;
}

/** Builds the request headers of an attempt, excluding the endpoint's custom and authentication headers. */
export const buildHeaders = (attempt: AttemptOptions): Record<string, string> => ({
  'Content-Type': 'application/json',
  'User-Agent': attempt.userAgent,
  'X-PGW-Delivery-Id': attempt.deliveryId,
  'X-PGW-Attempt': String(attempt.number),
  ...sign(attempt),
});
