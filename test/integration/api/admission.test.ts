import { describe, expect, vi } from 'vitest';
import { expectSuccess } from '../../support/api.ts';
import { isPostgres } from '../../support/fixtures.ts';
import { test } from '../../support/in-process.ts';
import { waitUntil } from '../../support/processes.ts';
import { openConnection } from './connection.ts';
import { buildEvent, buildList, expectedError, KIB } from './support.ts';

/** Suspends each request after its commit if `shouldSuspend` accepts its response body, until `resume` is called. */
function suspendRequests(payhook, shouldSuspend: (body) => boolean) {
  const { database } = payhook.application.context;
  const { runTransaction } = database;
  const { promise, resolve } = Promise.withResolvers<void>();
  const suspension = { count: 0, resume: resolve };
  vi.spyOn(database, 'runTransaction').mockImplementation(async (work) => {
    const result = await runTransaction(work);
    const body = (result?.[0] ?? result)?.body;
    if (body && shouldSuspend(body)) {
      suspension.count++;
      await promise;
    }
    return result;
  });
  return suspension;
}

describe('the rate limit', () => {
  test('is 100 requests a second by default, with a burst of 200', async ({ launch }) => {
    const merchant = await (await launch({ PAYHOOK_API_RATE_LIMIT: undefined })).createMerchant();
    const responses = [];
    const rejection = await waitUntil('a 429 response', async () => {
      responses.push(...(await Promise.all(buildList(210, () => merchant.get('/v1/egress_ips')))));
      return responses.find(({ status }) => status !== 200);
    });

    expect(rejection).toMatchObject(
      expectedError(429, { code: 'rate_limited', message: expect.stringMatching(/100 .* 200/) }),
    );
    expect(rejection.headers.get('Retry-After')).toMatch(/^[12]$/);
    expect(responses.filter(({ status }) => status === 200).length).toBeGreaterThanOrEqual(200);
  });

  test('is shared by a merchant’s keys and links, and applies to no other merchant or operator key', async ({
    launch,
  }) => {
    const payhook = await launch({ PAYHOOK_API_RATE_LIMIT: '1' });
    const { operator } = payhook;
    const [merchant, otherMerchant] = [await payhook.createMerchant(), await payhook.createMerchant()];
    const { api_key } = await expectSuccess(operator.post(`/v1/merchants/${merchant.id}/keys`));
    const { url } = await expectSuccess(operator.post(`/v1/merchants/${merchant.id}/sign_in_links`));
    const listStatuses = async (apis) =>
      (await Promise.all(apis.map((api) => api.get('/v1/me')))).map(({ status }) => status).sort();

    expect(await listStatuses([merchant, merchant.withKey(api_key), merchant.withKey(url.split('token=')[1])])).toEqual(
      [200, 200, 429],
    );
    expect(
      await listStatuses([otherMerchant, otherMerchant, ...Array(5).fill(operator.asMerchant(merchant.id))]),
    ).toEqual(Array(7).fill(200));
  });
});

describe('the concurrency limit', () => {
  test('runs 2 requests of a merchant, queues 256 and rejects more, while serving others', async ({
    launch,
    receiver: { url },
  }) => {
    const payhook = await launch();
    const [merchant, otherMerchant] = [await payhook.createMerchant(), await payhook.createMerchant()];
    const suspension = suspendRequests(payhook, (body) => body.merchant_id === merchant.id);
    const running = buildList(2, () => merchant.addEndpoint(url));
    await expect.poll(() => suspension.count).toBe(2);
    const queued = buildList(257, () => merchant.get('/v1/egress_ips'));

    const rejection = await Promise.race(queued);
    expect(rejection).toMatchObject(
      expectedError(429, { code: 'rate_limited', message: expect.stringContaining('256') }),
    );
    expect(rejection.headers.get('Retry-After')).toBe('1');
    await otherMerchant.addEndpoint(url);
    await otherMerchant.waitForDelivery((await otherMerchant.publish()).deliveryId, 'SUCCESS');
    await expectSuccess(payhook.operator.asMerchant(merchant.id).get('/v1/me'));

    suspension.resume();
    await Promise.all(running);
    expect((await Promise.all(queued)).filter(({ status }) => status === 200)).toHaveLength(256);
  });

  test('does not count a request whose body is still arriving', async ({ payhook, merchant, onTestFinished }) => {
    const uploads = await Promise.all(buildList(4, () => openConnection(payhook, onTestFinished)));
    for (const { sendHead } of uploads) sendHead('/v1/webhook_endpoints', 'Content-Length: 2', merchant.key);
    await expectSuccess(merchant.get('/v1/me'));
    await expectSuccess(merchant.get('/v1/me'));

    // A 408 here would mean that the requests above had waited for the uploads.
    for (const { socket, readResponse } of uploads) {
      socket.write('{}');
      expect(await readResponse()).toMatchObject(expectedError(400, { param: 'url' }));
    }
  });

  test('does not keep counting a request whose response is not read', async ({ launch, onTestFinished }) => {
    const payhook = await launch();
    const merchant = await payhook.createMerchant();
    const events = buildList(16, () => buildEvent(merchant, { data: { text: 'x'.repeat(255 * KIB) } }));
    await expectSuccess(payhook.operator.post('/v1/events/batch', { events }));
    const responses = [];
    payhook.application.httpServer.on('request', (_, response) => responses.push(response));
    const { socket } = await openConnection(payhook, onTestFinished);
    socket
      .pause()
      .write(`GET /v1/events HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer ${merchant.key}\r\n\r\n`.repeat(4));
    await expect.poll(() => responses.filter((response) => response.writableEnded)).toHaveLength(4);

    await expectSuccess(merchant.get('/v1/me'));
    expect(responses.find((response) => response.socket && !response.writableFinished).socket.timeout).toBe(10_000);
  });
});

test('batches are queued, and single events and probes do not wait for them', async ({ launch }) => {
  const concurrency = isPostgres ? 2 : 1;
  const payhook = await launch();
  const [merchant, otherMerchant] = [await payhook.createMerchant(), await payhook.createMerchant()];
  const suspension = suspendRequests(payhook, (body) => body.data);
  const publishBatch = (textLength, headers = {}) => {
    const events = buildList(2, () => buildEvent(merchant, { data: { text: 'x'.repeat(textLength) } }));
    return expectSuccess(payhook.operator.post('/v1/events/batch', { events }, headers));
  };
  // These are too large to share a transaction.
  const batches = buildList(3, (index) => publishBatch(130 * KIB, { 'Idempotency-Key': String(index) }));
  await expect.poll(() => suspension.count).toBe(concurrency);
  batches.push(publishBatch(0));

  await otherMerchant.publish();
  await expectSuccess(payhook.operator.post('/v1/events', buildEvent(otherMerchant), { 'Idempotency-Key': 'single' }));
  await expectSuccess(payhook.operator.get('/healthz'));
  expect((await expectSuccess(merchant.get('/v1/events'))).data).toHaveLength(2 * concurrency);

  suspension.resume();
  await Promise.all(batches);
  expect((await expectSuccess(merchant.get('/v1/events'))).data).toHaveLength(8);
});
