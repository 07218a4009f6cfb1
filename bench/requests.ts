// The load generator's HTTP client. It uses `node:http`, because `fetch` needs more CPU than the server under test.
import { randomUUID } from 'node:crypto';
import http from 'node:http';

export const MAX_BATCH_SIZE = 1000;

const agent = new http.Agent({ keepAlive: true, timeout: 4000 });

export interface ApiRequest {
  url: string;
  apiKey?: string;
  /** The `Payhook-Merchant` header. */
  merchantId?: string;
  idempotencyKey?: string;
  /** The method is POST with a body, and GET without. */
  body?: string;
}

/** Payhook, or a baseline that accepts `POST /v1/events`. */
export interface EventApi {
  url: string;
  operatorKey?: string;
}

/** Sends the request, discards the response body and returns the status code. */
export function fetchStatusCode({ url, apiKey, merchantId, idempotencyKey, body }: ApiRequest): Promise<number> {
  const { promise, resolve, reject } = Promise.withResolvers<number>();
  const headers = {
    Authorization: `Bearer ${apiKey}`,
    ...(merchantId && { 'Payhook-Merchant': merchantId }),
    ...(idempotencyKey && { 'Idempotency-Key': idempotencyKey }),
  };
  http
    .request(url, { agent, method: body ? 'POST' : 'GET', headers }, (response) => {
      response.on('error', reject).on('end', () => resolve(response.statusCode ?? 0));
      response.resume();
    })
    .on('error', reject)
    .end(body);
  return promise;
}

/** Throws unless the status is 2xx, so that a rejected or rate-limited request is never measured as a fast one. */
export async function sendRequest(request: ApiRequest): Promise<void> {
  const statusCode = await fetchStatusCode(request);
  if (statusCode >= 300) throw new Error(`${request.url} responded with status ${statusCode}, expected 2xx.`);
}

/** Builds a `payment.succeeded` event with unique ids, whose JSON has about `byteCount` bytes, or 190 below 300. */
export function buildPaymentEvent(merchantId: string, byteCount = 1024) {
  const uuid = randomUUID();
  const lineItem = { sku: 'SKU-20418', name: 'Stoneware mug, 350 ml', quantity: 2, price: '12.50' };
  const itemCount = Math.floor((byteCount - 300) / (JSON.stringify(lineItem).length + 1));
  const details = itemCount >= 0 && {
    merchant_order_id: `order-${uuid.slice(0, 13)}`,
    amount: '149.90',
    currency: 'USDT',
    metadata: { items: Array<object>(itemCount).fill(lineItem) },
  };
  const data = { payment_id: `pay_${uuid}`, ...details };
  return { id: `evt_${uuid}`, merchant_id: merchantId, type: 'payment.succeeded', data };
}

export type PaymentEvent = ReturnType<typeof buildPaymentEvent>;

export function buildPublishRequest({ url, operatorKey }: EventApi, event: PaymentEvent): ApiRequest {
  return { url: `${url}/v1/events`, apiKey: operatorKey, body: JSON.stringify(event) };
}

export function buildBatchRequest(
  { url, operatorKey }: EventApi,
  eventCount: number,
  buildEvent: (index: number) => object,
): ApiRequest {
  const events = Array.from({ length: eventCount }, (_, index) => buildEvent(index));
  return { url: `${url}/v1/events/batch`, apiKey: operatorKey, body: JSON.stringify({ events }) };
}

export function publishEvent(api: EventApi, event: PaymentEvent): Promise<void> {
  return sendRequest(buildPublishRequest(api, event));
}

export async function publishInBatches(
  api: EventApi,
  eventCount: number,
  buildEvent: (index: number) => PaymentEvent,
  batchSize = MAX_BATCH_SIZE,
): Promise<void> {
  for (let offset = 0; offset < eventCount; offset += batchSize) {
    const count = Math.min(batchSize, eventCount - offset);
    await sendRequest(buildBatchRequest(api, count, (index) => buildEvent(offset + index)));
  }
}
