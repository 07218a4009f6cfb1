import { describe, expect } from 'vitest';
import { expectSuccess } from '../../support/api.ts';
import { test } from './fixtures.ts';
import { buildList, createCanary, dumpTables, expectedError, findLeaks, listAll, listIds } from './support.ts';

const UTC_TIMESTAMP = expect.stringMatching(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/);

const setEnabled = (merchant, { id }, enabled: boolean) =>
  expectSuccess(merchant.patch(`/v1/webhook_endpoints/${id}`, { enabled }));

describe('deliveries', () => {
  test('a delivery has its status, and each attempt the first 4 KiB of its response', async ({
    merchant,
    receiver,
  }) => {
    const endpoint = await merchant.addEndpoint(receiver.url);
    receiver.respond(({ response }) => void response.writeHead(503).end('x'.repeat(5000)));
    const event = await merchant.publish({ data: { payment_id: 'pay_1', merchant_order_id: 'order-1' } });
    const response = { response_code: 503, response_time_ms: expect.any(Number) };

    expect(await merchant.waitForDelivery(event.deliveryId, 'RETRYING')).toEqual({
      id: event.deliveryId,
      merchant_id: merchant.id,
      event_id: event.id,
      event_type: 'payment.succeeded',
      payment_id: 'pay_1',
      merchant_order_id: 'order-1',
      endpoint_id: endpoint.id,
      delivered_at: null,
      blocked_by: null,
      replay_pending: false,
      has_workflow: true,
      status: 'RETRYING',
      stop_reason: null,
      attempts: 1,
      last_attempt_at: UTC_TIMESTAMP,
      next_retry_at: UTC_TIMESTAMP,
      created_at: UTC_TIMESTAMP,
      ...response,
      attempt_log: [
        {
          number: 1,
          trigger: 'scheduled',
          at: UTC_TIMESTAMP,
          url: receiver.url,
          response_body: 'x'.repeat(4096),
          response_body_truncated: true,
          error: null,
          ...response,
        },
      ],
    });
  });

  test('cancel terminates a delivery, replay restarts it, and SUCCESS is final', async ({ merchant, receiver }) => {
    await merchant.addEndpoint(receiver.url);
    receiver.respond(500, 200);
    const { deliveryId } = await merchant.publish();
    const postAction = (action: string) => merchant.post(`/v1/deliveries/${deliveryId}/${action}`);
    await merchant.waitForDelivery(deliveryId, 'RETRYING');

    expect(await postAction('cancel')).toMatchObject({
      status: 202,
      body: { status: 'CANCELLED', next_retry_at: null },
    });
    expect(await postAction('replay')).toMatchObject({ status: 202, body: { status: 'PENDING' } });
    await merchant.waitForDelivery(deliveryId, 'SUCCESS');
    expect(await postAction('cancel')).toMatchObject({ status: 202, body: { status: 'SUCCESS' } });
  });

  test('delivered_at is the time of the first 2xx, and a replay does not change it', async ({ merchant, receiver }) => {
    await merchant.addEndpoint(receiver.url);
    receiver.respond(500, 200, 200, 409);
    const { deliveryId } = await merchant.publish({ data: {} });
    for (const attempts of [1, 2, 3]) {
      await merchant.waitForDelivery(deliveryId, { attempts });
      await expectSuccess(merchant.post(`/v1/deliveries/${deliveryId}/replay`));
    }
    const { attempt_log, ...delivery } = await merchant.waitForDelivery(deliveryId, { attempts: 4 });

    expect(delivery).toMatchObject({
      status: 'SUCCESS',
      delivered_at: attempt_log[1].at,
      payment_id: null,
      merchant_order_id: null,
    });
    expect(await listAll(merchant, '/v1/deliveries')).toEqual([delivery]);
  });

  test('an attempt has the URL that it was sent to, until the endpoint is deleted', async ({
    payhook,
    merchant,
    receiver,
  }) => {
    const paths = [createCanary('first'), createCanary('second')];
    const urls = paths.map((path) => `${receiver.url}/${path}`);
    const endpointPath = `/v1/webhook_endpoints/${(await merchant.addEndpoint(urls[0])).id}`;
    receiver.respond(500);
    const { deliveryId } = await merchant.publish();
    const listAttemptUrls = async (expected) =>
      (await merchant.waitForDelivery(deliveryId, expected)).attempt_log.map(({ url }) => url);
    await merchant.waitForDelivery(deliveryId, 'RETRYING');

    await expectSuccess(merchant.patch(endpointPath, { url: urls[1] }));
    await expectSuccess(merchant.post(`/v1/deliveries/${deliveryId}/replay`));
    expect(await listAttemptUrls({ attempts: 2 })).toEqual(urls);
    expect(findLeaks(await dumpTables(payhook.env), paths)).toEqual(paths);

    await expectSuccess(merchant.delete(endpointPath));
    expect(await listAttemptUrls('SKIPPED')).toEqual([null, null]);
    expect(findLeaks(await dumpTables(payhook.env), paths)).toEqual([]);
  });

  test('nothing is replayed to a disabled endpoint', async ({ merchant, receiver }) => {
    const { id } = await merchant.addEndpoint(receiver.url, { enabled: false });
    const event = await merchant.publish();

    for (const [path, body, code] of [
      [`/v1/deliveries/${event.deliveryId}/replay`, {}, 'endpoint_disabled'],
      [`/v1/webhook_endpoints/${id}/recover`, { since: '2020-01-01T00:00:00Z' }, 'endpoint_disabled'],
      [`/v1/events/${event.id}/replay`, { endpoint_id: id }, 'endpoint_disabled'],
      [`/v1/events/${event.id}/replay`, {}, 'no_endpoint'],
      ['/api/v1/webhooks/resend', { event_id: event.id }, 'no_endpoint'],
    ]) {
      expect(await merchant.post(path, body), path).toMatchObject(expectedError(409, { code }));
    }
    expect((await merchant.getDelivery(event.deliveryId)).status).toBe('SKIPPED');
  });

  test('an event is replayed to the enabled endpoints that subscribe now', async ({ merchant, receiver }) => {
    const [subscribed, disabled, unsubscribed] = await Promise.all(
      buildList(3, () => merchant.addEndpoint(receiver.url, { enabled: false })),
    );
    const event = await merchant.publish();
    await setEnabled(merchant, subscribed, true);
    await expectSuccess(
      merchant.patch(`/v1/webhook_endpoints/${unsubscribed.id}`, { enabled: true, events: ['payment.paid'] }),
    );
    const added = await merchant.addEndpoint(receiver.url);

    const [first, second] = await Promise.all([
      merchant.post(`/v1/events/${event.id}/replay`),
      merchant.post('/api/v1/webhooks/resend', { event_id: event.id }),
    ]);
    const { deliveries } = first.body;
    expect(second).toMatchObject({ status: 202, body: first.body });
    expect(deliveries).toEqual([
      event.deliveries.find(({ endpoint_id }) => endpoint_id === subscribed.id),
      { id: expect.any(String), endpoint_id: added.id },
    ]);
    for (const id of listIds(deliveries)) await merchant.waitForDelivery(id, 'SUCCESS');

    await setEnabled(merchant, disabled, true);
    const targetedReplay = await expectSuccess(
      merchant.post(`/v1/events/${event.id}/replay`, { endpoint_id: disabled.id }),
    );
    expect(targetedReplay.deliveries).toMatchObject([{ endpoint_id: disabled.id }]);
  });

  test('an event cannot be replayed to another merchant’s endpoint', async ({ payhook, merchant, receiver }) => {
    const foreign = await (await payhook.createMerchant()).addEndpoint(receiver.url);
    const { id } = await merchant.publish();

    expect(await merchant.post(`/v1/events/${id}/replay`, { endpoint_id: foreign.id })).toMatchObject(
      expectedError(404, { param: 'endpoint_id' }),
    );
  });

  test('a recovery requires a range in the past, and reports its progress', async ({ merchant, receiver }) => {
    const endpoint = await merchant.addEndpoint(receiver.url, { enabled: false });
    await merchant.publish();
    await setEnabled(merchant, endpoint, true);
    const startRecovery = (range: object) => merchant.post(`/v1/webhook_endpoints/${endpoint.id}/recover`, range);

    for (const range of [{ since: '2999-01-01T00:00Z' }, { since: '2021-01-01T00:00Z', until: '2020-01-01T00:00Z' }]) {
      expect(await startRecovery(range)).toMatchObject(expectedError(400, { param: 'since' }));
    }
    const { status, body } = await startRecovery({ since: endpoint.created_at });
    expect({ status, total: body.total }).toEqual({ status: 202, total: 1 });
    await expect
      .poll(() => expectSuccess(merchant.get(`/v1/recoveries/${body.id}`)), { interval: 100 })
      .toMatchObject({ status: 'completed', replayed: 1 });
  });

  test('a recovery that overlaps a running one is 409, and names it', async ({ merchant, receiver }) => {
    const endpoint = await merchant.addEndpoint(receiver.url, { enabled: false });
    await merchant.publish();
    await setEnabled(merchant, endpoint, true);
    receiver.respond('hang');
    const startRecovery = () =>
      merchant.post(`/v1/webhook_endpoints/${endpoint.id}/recover`, { since: endpoint.created_at });
    const { id } = await expectSuccess(startRecovery());

    expect(await startRecovery()).toMatchObject(
      expectedError(409, { code: 'recovery_in_progress', message: expect.stringContaining(id) }),
    );
  });
});

describe('/api/v1/webhooks/deliveries', () => {
  const getEventStatus = (merchant, event) => expectSuccess(merchant.get(`/api/v1/webhooks/deliveries/${event.id}`));

  test('an event without deliveries is SKIPPED, with 0 attempts', async ({ merchant }) => {
    const event = await merchant.publish();

    expect(await getEventStatus(merchant, event)).toEqual({
      event_id: event.id,
      status: 'SKIPPED',
      attempts: 0,
      last_attempt_at: null,
      next_retry_at: null,
      response_code: null,
      response_time_ms: null,
      deliveries: [],
    });
  });

  test('the top-level fields are those of the least successful delivery', async ({ merchant, receiver }) => {
    for (const code of [200, 410, 500]) await merchant.addEndpoint(`${receiver.url}?${code}`);
    receiver.respond(({ url }) => Number(url.slice(-3)));
    const event = await merchant.publish();

    await expect
      .poll(() => getEventStatus(merchant, event))
      .toMatchObject({
        status: 'FAILED',
        attempts: 1,
        response_code: 410,
        next_retry_at: null,
        deliveries: [{ status: 'SUCCESS' }, { status: 'FAILED' }, { status: 'RETRYING' }],
      });
  });
});
