import { randomUUID } from 'node:crypto';
import { request as sendRequest } from 'undici';
import { waitUntil } from './processes.ts';

/** Returns an HTTP client that never throws on a status code. A string or byte body is sent unchanged. */
export function createApiClient(getUrl: () => string, key?: string, defaultHeaders: Record<string, string> = {}) {
  async function request(method: string, path: string, body?: unknown, headers: Record<string, string> = {}) {
    const isRaw = body === undefined || typeof body === 'string' || body instanceof Uint8Array;
    // `fetch` takes several times as much CPU time per request.
    const response = await sendRequest(getUrl() + path, {
      method,
      headers: { ...(key && { Authorization: `Bearer ${key}` }), ...defaultHeaders, ...headers },
      body: isRaw ? body : JSON.stringify(body),
    });
    const text = await response.body.text();
    const isJson = response.headers['content-type']?.includes('json') && text !== '';
    return {
      status: response.statusCode,
      headers: new Headers(response.headers as Record<string, string>),
      text,
      body: isJson ? JSON.parse(text) : undefined,
    };
  }
  const bindMethod = (method: string) => (path: string, body?: unknown, headers?: Record<string, string>) =>
    request(method, path, body, headers);

  return {
    request,
    get: (path: string, headers?: Record<string, string>) => request('GET', path, undefined, headers),
    post: bindMethod('POST'),
    put: bindMethod('PUT'),
    patch: bindMethod('PATCH'),
    delete: bindMethod('DELETE'),
    /** Returns a client that sends the `Payhook-Merchant` header. */
    asMerchant: (merchantId: string) => createApiClient(getUrl, key, { 'Payhook-Merchant': merchantId }),
    withKey: (otherKey?: string) => createApiClient(getUrl, otherKey),
  };
}

export type Api = ReturnType<typeof createApiClient>;

/** Returns the response body, or throws if the status code is not 2xx. */
export async function expectSuccess(request: ReturnType<Api['request']>) {
  const { status, text, body } = await request;
  if (status >= 300) throw new Error(`The request failed with status ${status}: ${text}`);
  return body;
}

/** Creates a merchant, and returns its API client with helpers for the most common requests. */
export async function createMerchant(operator: Api, fields = {}) {
  const { id, api_key: key } = await expectSuccess(operator.post('/v1/merchants', { name: 'Test shop', ...fields }));
  const api = operator.withKey(key);
  const getDelivery = (deliveryId: string) => expectSuccess(api.get(`/v1/deliveries/${deliveryId}`));

  return {
    ...api,
    id,
    key,
    getDelivery,
    addEndpoint: (url: string, settings = {}) => expectSuccess(api.post('/v1/webhook_endpoints', { url, ...settings })),

    /** Publishes a payment event. `deliveryId` is the id of its first delivery. */
    async publish(event = {}) {
      const data = { payment_id: `pay_${randomUUID()}`, amount: '10.10' };
      const accepted = await expectSuccess(
        operator.post('/v1/events', { merchant_id: id, type: 'payment.succeeded', data, ...event }),
      );
      return { ...accepted, deliveryId: accepted.deliveries[0]?.id };
    },

    /** Waits until a delivery has the `expected` status or fields, and returns it with its attempt log. */
    async waitForDelivery(deliveryId: string, expected: string | Record<string, unknown>, timeoutMs?: number) {
      const fields = typeof expected === 'string' ? { status: expected } : expected;
      async function getMatchingDelivery() {
        const delivery = await getDelivery(deliveryId);
        if (Object.entries(fields).every(([name, value]) => delivery[name] === value)) return delivery;
        throw new Error(`The delivery is ${JSON.stringify(delivery)}`);
      }
      return waitUntil(`${deliveryId} to be ${JSON.stringify(fields)}`, getMatchingDelivery, timeoutMs);
    },
  };
}
