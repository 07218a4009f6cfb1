import { DEFAULT_BRAND_NAME } from './brand.ts';
import { TEST_EVENT_TYPE } from './enums.ts';

export interface EventTypeEntry {
  name: string;
  description: string;
  example: Record<string, unknown>;
  schema: Record<string, unknown> | null;
}

const EXAMPLE_PAYMENT = {
  payment_id: 'pay_7Hq2LxV9mTcR4aZe',
  merchant_order_id: 'order-10482',
  amount: '149.90',
  currency: 'USDT',
  network: 'TRON',
  tx_hash: '5d1c0f7be94a2c83e6b7d09f41a8c35e72b6d4f0198ce3a7b52d60f8e914c7a3',
  address: 'TExamp1eAddressForPayhookDocs9x2Qf',
  status: 'succeeded',
  metadata: { cart: 'c_5521' },
  confirmed_at: '2027-01-04T10:30:44.000Z',
};

const UNCONFIRMED = { tx_hash: null, confirmed_at: null };

const PAYMENT_TYPES: Record<string, [description: string, exampleOverrides?: object]> = {
  'payment.succeeded': ['A payment is confirmed and complete.'],
  'payment.failed': ['A payment could not be completed.', UNCONFIRMED],
  'payment.expired': ['A payment was not made in time.', UNCONFIRMED],
  'payment.refunded': ['A payment was returned to the payer.'],
  'payment.paid': ['The funds for a payment have arrived.'],
  'payment.reversed': ['A payment that was reported earlier has been undone.'],
  'payment.underpaid': ['Less than the amount due has arrived.', { amount: '120.00' }],
};

export const PAYMENT_EVENTS: EventTypeEntry[] = Object.entries(PAYMENT_TYPES).map(
  ([name, [description, overrides]]) => {
    const status = name.slice('payment.'.length);
    return { name, description, example: { ...EXAMPLE_PAYMENT, status, ...overrides }, schema: null };
  },
);

/** The `data` of `webhook.test`. */
export const buildTestEventData = (brandName: string): { message: string } => ({
  message: `This is a test from ${brandName}. No payment was made.`,
});

export const TEST_EVENT: EventTypeEntry = {
  name: TEST_EVENT_TYPE,
  description: 'Sent only by an endpoint’s test request, regardless of its subscription.',
  example: buildTestEventData(DEFAULT_BRAND_NAME),
  schema: null,
};

const EXAMPLE_ENDPOINT = {
  merchant_id: 'mer_01jgq8v5c0x3k7d2m9r4t6w8yb',
  endpoint_id: 'ep_01jgq8v5c0x3k7d2m9r4t6w8yc',
};

const ALERT_TYPES = {
  'endpoint.failing': ['Five consecutive attempts have failed.', { consecutive_failures: 5 }],
  'endpoint.slow': ['The endpoint’s p95 response time is over 4 s.', { p95_response_time_ms: 4350 }],
  'endpoint.recovered': ['An endpoint that was failing or slow is healthy again.', {}],
  'endpoint.disabled': ['An endpoint was disabled.', { disabled_reason: 'gone' }],
  'endpoint.secret_stale': ['A signing secret is 90 days old.', { secret_created_at: '2026-10-06T10:30:00.000Z' }],
  'endpoint.certificate_expiring': [
    'A client or CA certificate of an endpoint expires within 30 days.',
    { expires_at: '2027-02-03T10:30:00.000Z' },
  ],
  'delivery.failed': [
    'A delivery’s retry cycle ended without a 2xx.',
    {
      delivery_id: 'dlv_01jgq8v5c0x3k7d2m9r4t6w8ye',
      event_id: 'evt_01jgq8v5c0x3k7d2m9r4t6w8yd',
      stop_reason: 'exhausted',
    },
  ],
} as const;

/** An operational event about an endpoint. `details` is added to its `data`. */
export interface Alert {
  type: keyof typeof ALERT_TYPES;
  details?: Record<string, unknown>;
}

export const OPERATIONAL_EVENTS: EventTypeEntry[] = Object.entries(ALERT_TYPES).map(
  ([name, [description, details]]) => ({
    name,
    description,
    example: { ...EXAMPLE_ENDPOINT, ...details },
    schema: null,
  }),
);
