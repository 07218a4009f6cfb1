import type { RouteName } from './index.ts';

const SINCE = '2027-01-04T10:00:00Z';
const PAYMENT = { payment_id: 'pay_7Xk2m9', merchant_order_id: 'order-10482', amount: '149.90', currency: 'USDT' };
const EVENT = { merchant_id: 'acme', type: 'payment.succeeded', data: PAYMENT };
const URL = 'https://shop.example/webhooks';

/** A valid body for each route that takes one. The OpenAPI document shows them, and a test sends them. */
export const REQUEST_EXAMPLES: Partial<Record<RouteName, object>> = {
  'POST /v1/events': EVENT,
  'POST /v1/events/batch': { events: [EVENT] },
  'POST /v1/sample_events': { type: 'payment.succeeded' },
  'POST /v1/events/{id}/replay': {},
  'POST /api/v1/webhooks/resend': { event_id: 'evt_01jgq8v5c0x3k7d2m9r4t6w8yd' },
  'POST /v1/webhook_endpoints': { url: URL, events: ['payment.*'] },
  'PATCH /v1/webhook_endpoints/{id}': { description: 'Production', ordered: true },
  'POST /v1/webhook_endpoints/{id}/rotate_secret': { overlap_seconds: 3600 },
  'POST /v1/webhook_endpoints/{id}/compare_credentials': { secret: 'whsec_ZXhhbXBsZS1zZWNyZXQtb2YtMjQtYnl0ZXM=' },
  'POST /v1/webhook_endpoints/{id}/preview_filter': { filter: [{ path: 'amount', op: 'gte', value: '1000' }] },
  'POST /v1/webhook_endpoints/{id}/recover': { since: SINCE },
  'PUT /api/v1/merchant/webhook': { url: URL },
  'POST /v1/recoveries': { since: SINCE, dry_run: true },
  'POST /v1/pause': { reason: 'Bad deploy' },
  'POST /v1/operator_keys': { name: 'Gateway', scopes: ['publish'] },
  'POST /v1/merchants': { id: 'acme', name: 'Acme' },
  'PATCH /v1/merchants/{id}': { notification_email: 'webhooks@shop.example' },
  'POST /v1/merchants/{id}/keys': { label: 'Reporting', scopes: ['read'] },
  'POST /v1/merchants/{id}/sign_in_links': { view: 'deliveries', expires_in_seconds: 900 },
};
