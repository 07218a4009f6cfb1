import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { createClient } from '../../../src/client/index.ts';

const respondJson = (status, body, headers?) => () => Response.json(body, { status, headers });
const respondError = (status, code, headers?) =>
  respondJson(status, { error: { code, message: `${code}.`, param: null } }, headers);
const respondRateLimited = (retryAfter) => respondError(429, 'rate_limited', { 'Retry-After': retryAfter });
const resetConnection = () => Promise.reject(new Error('connection reset'));

/** Creates a client whose `fetch` calls `responders` in order, and repeats the last one. */
function createStubClient(responders, options = {}) {
  const requests = [];
  async function fetch(url, { headers }) {
    const respond = responders[requests.length] ?? responders.at(-1);
    requests.push({ url, headers, sentAtMs: Date.now() });
    return respond();
  }
  return { requests, client: createClient({ url: 'http://127.0.0.1', apiKey: 'key', fetch, ...options }) };
}

const CREATE_MERCHANT = ['POST /v1/merchants', { body: { name: 'Acme' } }];

describe('retries', () => {
  beforeEach(() => {
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'Date'], now: Date.UTC(2027, 0, 4) });
    vi.setTimerTickMode('nextTimerAsync');
  });
  afterEach(() => void vi.useRealTimers());

  test.each([408, 429, 503])('a %i response is retried with the same Idempotency-Key', async (status) => {
    const { client, requests } = createStubClient([respondError(status, 'busy'), respondJson(201, { id: 'mer_1' })]);

    expect(await client.call(...CREATE_MERCHANT)).toEqual({ id: 'mer_1' });
    await client.call(...CREATE_MERCHANT);

    const [firstKey, retryKey, nextCallKey] = requests.map(({ headers }) => headers['Idempotency-Key']);
    expect(retryKey).toBe(firstKey);
    expect(nextCallKey).not.toBe(firstKey);
  });

  test('a 409 response is not retried', async () => {
    const { client, requests } = createStubClient([respondError(409, 'recovery_in_progress')]);
    await expect(client.call(...CREATE_MERCHANT)).rejects.toMatchObject({ status: 409 });
    expect(requests).toHaveLength(1);
  });

  test.each([
    [429, '7'],
    [429, 'Mon, 04 Jan 2027 00:00:07 GMT'],
    [503, '7'],
  ])('a %i response with Retry-After: %s is retried after that delay', async (status, retryAfter) => {
    const responders = [respondError(status, 'busy', { 'Retry-After': retryAfter }), respondJson(200, {})];
    const { client, requests } = createStubClient(responders);
    await client.call('GET /v1/me');
    expect(requests[1].sentAtMs - requests[0].sentAtMs).toBe(7000);
  });

  test('rate limiting consumes no retries, and ends the call after 60 s of delays', async () => {
    const { client, requests } = createStubClient([respondRateLimited('2')], { retries: 1 });
    await expect(client.call('GET /v1/me')).rejects.toMatchObject({ code: 'rate_limited', retryAfterMs: 2000 });
    expect(requests).toHaveLength(31);
  });

  test.each([
    ['a Retry-After of an hour', '3600', {}, 1],
    ['retries set to 0', '1', { retries: 0 }, 1],
    ['a Retry-After of 0', '0', {}, 4],
    ['a malformed Retry-After', 'in 5', {}, 4],
  ])('with %s, the number of requests is bounded', async (_, retryAfter, options, expectedCount) => {
    const { client, requests } = createStubClient([respondRateLimited(retryAfter)], options);
    await expect(client.call('GET /v1/me')).rejects.toMatchObject({ status: 429 });
    expect(requests).toHaveLength(expectedCount);
  });

  test('an abort interrupts the Retry-After delay', async () => {
    const { client, requests } = createStubClient([respondRateLimited('30')]);
    const controller = new AbortController();
    setTimeout(() => controller.abort(new Error('cancelled')), 1000);
    await expect(client.call('GET /v1/me', { signal: controller.signal })).rejects.toThrow('cancelled');
    expect([requests.length, Date.now() - requests[0].sentAtMs]).toEqual([1, 1000]);
  });

  test.each([
    ['a 503', respondError(503, 'unavailable'), /^not_found\. Either the id is wrong, or an earlier/],
    ['a lost response', resetConnection, /^not_found\. Either the id is wrong, or an earlier/],
    ['a 429', respondRateLimited('1'), /^not_found\.$/],
  ])('a DELETE that gets 404 after %s is not reported as a success', async (_, respondFirst, messagePattern) => {
    const { client } = createStubClient([respondFirst, respondError(404, 'not_found')]);
    await expect(client.call('DELETE /v1/events/{id}', { params: { id: 'evt_1' } })).rejects.toMatchObject({
      status: 404,
      code: 'not_found',
      message: expect.stringMatching(messagePattern),
    });
  });
});

const eventWithId = { merchant_id: 'acme', type: 'payment.paid', data: {}, id: 'evt_1' };
const eventWithoutId = { ...eventWithId, id: undefined };

test.each([
  ['an event with an id', false, 'POST /v1/events', { body: eventWithId }],
  ['an event with an id, as text', false, 'POST /v1/events', { body: JSON.stringify(eventWithId) }],
  ['a batch in which all events have ids', false, 'POST /v1/events/batch', { body: { events: [eventWithId] } }],
  ['an event without an id', true, 'POST /v1/events', { body: eventWithoutId }],
  ['a batch with a missing id', true, 'POST /v1/events/batch', { body: { events: [eventWithId, eventWithoutId] } }],
  ['an event with an explicit key', true, 'POST /v1/events', { body: eventWithId, idempotencyKey: 'key-1' }],
  ['a merchant with an id', true, 'POST /v1/merchants', { body: { id: 'acme', name: 'Acme' } }],
])('%s is sent with an Idempotency-Key: %s', async (_, expectsKey, routeName, request) => {
  const { client, requests } = createStubClient([respondJson(202, {})]);
  await client.call(routeName, request);
  expect('Idempotency-Key' in requests[0].headers).toBe(expectsKey);
});

test('each follows next_cursor past short and empty pages', async () => {
  const { client, requests } = createStubClient([
    respondJson(200, { data: [1], next_cursor: 'a' }),
    respondJson(200, { data: [], next_cursor: 'b' }),
    respondJson(200, { data: [2], next_cursor: null }),
  ]);
  expect(await Array.fromAsync(client.each('GET /v1/events', { query: { limit: 50 } }))).toEqual([1, 2]);
  expect(requests.at(-1).url).toBe('http://127.0.0.1/v1/events?limit=50&cursor=b');
});

test('a 200 response that is not JSON is an error', async () => {
  const { client } = createStubClient([() => new Response('<h1>Sign in</h1>')]);
  await expect(client.call('GET /v1/me')).rejects.toMatchObject({ status: 200, code: 'unexpected_answer' });
});

test('ids and filters cannot change the route, and a path prefix is preserved', async () => {
  const options = { url: ' http://127.0.0.1/payhook/ ', apiKey: 'key\n' };
  const { client, requests } = createStubClient([respondJson(200, {})], options);

  await client.call('GET /v1/events/{id}', { params: { id: '../merchants?x#' } });
  await client.call('GET /v1/events', { query: { payment_id: 'a&limit=1+', since: undefined } });
  await expect(client.call('GET /v1/events/{id}', { params: { id: '..' } })).rejects.toThrow('is not an id');

  expect(requests.map(({ url }) => url)).toEqual([
    'http://127.0.0.1/payhook/v1/events/..%2Fmerchants%3Fx%23',
    'http://127.0.0.1/payhook/v1/events?payment_id=a%26limit%3D1%2B',
  ]);
});

test('an empty merchant is an error, not a request for all merchants', async () => {
  const { client } = createStubClient([respondJson(200, {})]);
  await expect(client.call('GET /v1/events', { merchant: '' })).rejects.toThrow('merchant is empty');
});

test.each([undefined, ' ', 'canary\nkey', 'canary’'])('the API key %j is rejected without being quoted', (apiKey) => {
  expect(() => createClient({ url: 'http://127.0.0.1', apiKey })).toThrow(
    /^apiKey is empty or contains a character other than printable ASCII\.$/,
  );
});
