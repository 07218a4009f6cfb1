import { describe, expect } from 'vitest';
import { expectSuccess } from '../../support/api.ts';
import { test } from './fixtures.ts';
import { buildList, ENDPOINTS, expectedError, listAll, sendTestEvent } from './support.ts';

describe('endpoints', () => {
  test('only the URL is required, and no later read returns the secret', async ({ merchant, receiver }) => {
    const created = await merchant.post(ENDPOINTS, { url: receiver.url });
    const { secret, ...endpoint } = created.body;

    expect(created.status).toBe(201);
    expect(secret).toMatch(/^whsec_[A-Za-z0-9+/]{43}=$/);
    expect(endpoint).toMatchObject({
      url: receiver.url,
      events: ['*'],
      enabled: true,
      disabled_reason: null,
      disabled_at: null,
      health: { last_failure: null },
      headers: [],
      max_concurrency: 16,
      rate_limit: null,
    });
    expect(await expectSuccess(merchant.get(`${ENDPOINTS}/${endpoint.id}`))).toEqual(endpoint);
    expect(await expectSuccess(merchant.patch(`${ENDPOINTS}/${endpoint.id}`))).toEqual(endpoint);
    expect(await listAll(merchant, ENDPOINTS)).toEqual([endpoint]);
  });

  test('a PATCH changes only the fields that it contains', async ({ merchant, receiver }) => {
    const { secret: _, ...before } = await merchant.addEndpoint(receiver.url, { headers: { A: '1' }, rate_limit: 5 });
    let expected = before;

    for (const change of [
      { url: `${receiver.url}/2` },
      { description: '<b>店</b> \' "' },
      { events: ['payment.paid', 'payment.*'] },
      { max_concurrency: 128 },
      { rate_limit: null },
    ]) {
      expected = { ...expected, ...change, version: expected.version + 1 };
      expect(await expectSuccess(merchant.patch(`${ENDPOINTS}/${before.id}`, change))).toEqual(expected);
    }
  });

  test('a disabled endpoint’s deliveries are SKIPPED, and enabling it resends nothing', async ({
    merchant,
    receiver,
  }) => {
    const endpoint = await merchant.addEndpoint(receiver.url);
    const setEnabled = (enabled: boolean) => expectSuccess(merchant.patch(`${ENDPOINTS}/${endpoint.id}`, { enabled }));

    expect(await setEnabled(false)).toMatchObject({ enabled: false, disabled_reason: 'manual' });
    const { deliveryId } = await merchant.publish();
    expect(await setEnabled(true)).toMatchObject({ enabled: true, disabled_reason: null });
    await sendTestEvent(merchant, endpoint, receiver);

    expect(await merchant.getDelivery(deliveryId)).toMatchObject({
      status: 'SKIPPED',
      stop_reason: 'endpoint_disabled',
    });
    expect(receiver.requests).toHaveLength(1);
  });

  test('a deleted endpoint returns 404 and receives no events, and its deliveries remain', async ({
    merchant,
    receiver,
  }) => {
    const { id } = await merchant.addEndpoint(receiver.url, { enabled: false });
    const { deliveryId } = await merchant.publish();

    expect(await merchant.delete(`${ENDPOINTS}/${id}`)).toMatchObject({ status: 204, text: '' });
    for (const request of [merchant.get, merchant.patch, merchant.delete]) {
      expect(await request(`${ENDPOINTS}/${id}`)).toMatchObject(expectedError(404));
    }
    expect(await listAll(merchant, ENDPOINTS)).toEqual([]);
    expect((await merchant.publish()).deliveries).toEqual([]);
    expect(await merchant.post(`/v1/deliveries/${deliveryId}/replay`)).toMatchObject(
      expectedError(409, { code: 'endpoint_deleted' }),
    );
  });

  test('an event is routed to the endpoints whose subscription matches it', async ({ merchant, receiver }) => {
    const subscribe = async (...events) => (await merchant.addEndpoint(receiver.url, { events, enabled: false })).id;
    const matchingIds = [await subscribe('*'), await subscribe('payment.*'), await subscribe(' Payment.Paid ', '*')];
    await subscribe('payment.succeeded', 'webhook.test');

    const { deliveries } = await merchant.publish({ type: 'payment.paid' });
    expect(deliveries.map(({ endpoint_id }) => endpoint_id)).toEqual(matchingIds);
  });

  test.for([
    ['payment.suceeded', 'payment.succeeded'],
    ['payments.*', 'payment.*'],
    ['payment*', 'payment.*'],
    ['payment.paid.*', 'payment.*'],
  ])('a subscription to %s is rejected with the suggestion %s', async ([name, hint], { merchant, receiver }) => {
    expect(await merchant.post(ENDPOINTS, { url: receiver.url, events: ['*', name] })).toMatchObject(
      expectedError(400, {
        code: 'unknown_event_type',
        param: 'events',
        message: expect.stringContaining(`mean "${hint}"?`),
      }),
    );
  });

  test('a merchant has at most 100 endpoints, also under concurrent requests', async ({ merchant, receiver }) => {
    const responses = await Promise.all(buildList(104, () => merchant.post(ENDPOINTS, { url: receiver.url })));

    expect(responses.filter(({ status }) => status !== 201)).toMatchObject(
      buildList(4, () => expectedError(400, { code: 'limit_exceeded', message: expect.stringContaining('100') })),
    );
    const [newest] = await listAll(merchant, ENDPOINTS);
    await expectSuccess(merchant.delete(`${ENDPOINTS}/${newest.id}`));
    expect((await merchant.post(ENDPOINTS, { url: receiver.url })).status).toBe(201);
  });

  test('a test event is sent to one endpoint, even a disabled one, and is not retried', async ({
    merchant,
    receiver,
  }) => {
    await merchant.addEndpoint(receiver.url);
    const { id } = await merchant.addEndpoint(receiver.url, { enabled: false, events: ['payment.paid'] });
    receiver.respond(500);
    const { status, body } = await merchant.post(`${ENDPOINTS}/${id}/test`);

    expect(status).toBe(202);
    expect(await merchant.waitForDelivery(body.delivery_id, 'FAILED')).toMatchObject({
      attempts: 1,
      next_retry_at: null,
    });
    expect(await expectSuccess(merchant.get(`/v1/events/${body.event_id}`))).toMatchObject({
      type: 'webhook.test',
      deliveries: [{ endpoint_id: id }],
    });
  });

  test('an endpoint’s health and hourly statistics count its attempts', async ({ merchant, receiver }) => {
    const { id } = await merchant.addEndpoint(receiver.url);
    receiver.respond(200, 500);
    await merchant.waitForDelivery((await merchant.publish()).deliveryId, 'SUCCESS');
    await merchant.waitForDelivery((await merchant.publish()).deliveryId, 'RETRYING');

    const { data } = await expectSuccess(merchant.get(`${ENDPOINTS}/${id}/stats?hours=3`));
    const sumField = (name: string) => data.reduce((sum, hour) => sum + hour[name], 0);
    expect([data.length, sumField('successes'), sumField('failures')]).toEqual([3, 1, 1]);
    expect(await listAll(merchant, ENDPOINTS, { health: 'healthy' })).toMatchObject([
      { id, health: { success_rate: 0.5, consecutive_failures: 1, secret_age_days: 0 } },
    ]);
    expect(await listAll(merchant, ENDPOINTS, { health: 'failing' })).toEqual([]);
  });

  test('disabled_at is the time at which a request or a 410 disabled the endpoint', async ({ merchant, receiver }) => {
    const path = `${ENDPOINTS}/${(await merchant.addEndpoint(receiver.url)).id}`;
    const setEnabled = (enabled: boolean) => expectSuccess(merchant.patch(path, { enabled }));
    const expectTimeSince = (startedAt: string) =>
      expect.toSatisfy((time) => time >= startedAt && time <= new Date().toISOString());

    const manualTime = expectTimeSince(new Date().toISOString());
    const { disabled_at } = await setEnabled(false);
    expect(disabled_at).toEqual(manualTime);
    expect(await setEnabled(false)).toMatchObject({ disabled_at });
    expect(await setEnabled(true)).toMatchObject({ disabled_at: null });

    receiver.respond(410);
    const { last_attempt_at } = await merchant.waitForDelivery((await merchant.publish()).deliveryId, 'FAILED');
    expect(await expectSuccess(merchant.get(path))).toMatchObject({
      disabled_reason: 'gone',
      disabled_at: expectTimeSince(last_attempt_at),
    });
  });

  test('health.last_failure is the latest failed attempt at the current URL', async ({ merchant, receiver }) => {
    const path = `${ENDPOINTS}/${(await merchant.addEndpoint(receiver.url)).id}`;
    receiver.respond(503, ({ response }) => void response.socket.end('not HTTP\r\n\r\n'));

    for (const [response_code, error] of [
      [503, null],
      [null, { code: 'invalid_response', message: expect.any(String) }],
    ]) {
      const { last_attempt_at: at } = await merchant.waitForDelivery((await merchant.publish()).deliveryId, 'RETRYING');
      expect((await expectSuccess(merchant.get(path))).health.last_failure).toEqual({ at, response_code, error });
    }
    expect((await expectSuccess(merchant.patch(path, { url: `${receiver.url}/2` }))).health.last_failure).toBeNull();
  });
});

test('a change with an outdated expected_version is a conflict', async ({ merchant, receiver }) => {
  const { id, version } = await merchant.addEndpoint(receiver.url);
  const describeAs = (description) =>
    merchant.patch(`/v1/webhook_endpoints/${id}`, { description, expected_version: version });

  expect((await describeAs('First')).body).toMatchObject({ version: version + 1 });
  expect(await describeAs('Second')).toMatchObject(expectedError(409, { code: 'edit_conflict' }));
});
