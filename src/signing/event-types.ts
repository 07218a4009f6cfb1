/** The built-in payment events. They are distinct names, not aliases. */
export const PAYMENT_EVENT_TYPES = [
  'payment.succeeded',
  'payment.failed',
  'payment.expired',
  'payment.refunded',
  'payment.paid',
  'payment.reversed',
  'payment.underpaid',
] as const;

export type PaymentEventType = (typeof PAYMENT_EVENT_TYPES)[number];

/** The types that Payhook sends unless the operator configures a custom catalogue. */
export const KNOWN_EVENT_TYPES = [...PAYMENT_EVENT_TYPES, 'webhook.test'] as const;

export type KnownEventType = (typeof KNOWN_EVENT_TYPES)[number];

/** The usual `data` of a payment event. Each field is optional, because Payhook forwards the published `data` unchanged. */
export interface PaymentData {
  payment_id?: string;
  merchant_order_id?: string;
  /** A decimal string, such as `"149.90"`. */
  amount?: string;
  currency?: string;
  network?: string;
  tx_hash?: string | null;
  address?: string;
  status?: string;
  metadata?: Record<string, unknown> | null;
  confirmed_at?: string | null;
  [field: string]: unknown;
}

/** An event of any type, including types added after this release. `isKnownEvent` narrows it. */
export interface WebhookEvent<Type extends string = string, Data = Record<string, unknown>> {
  /** The deduplication key. It is identical in every attempt and replay. */
  id: string;
  /** Equal to `id`. */
  event_id: string;
  type: Type;
  /** ISO 8601, in UTC. */
  occurred_at: string;
  data: Data;
}

export type PaymentEvent = { [Type in PaymentEventType]: WebhookEvent<Type, PaymentData> }[PaymentEventType];

export type TestEvent = WebhookEvent<'webhook.test'>;

/** A union discriminated by `type`, so the compiler can check a `switch` for exhaustiveness. */
export type KnownEvent = PaymentEvent | TestEvent;

export const isKnownEvent = (event: WebhookEvent): event is KnownEvent =>
  KNOWN_EVENT_TYPES.some((type) => type === event.type);
