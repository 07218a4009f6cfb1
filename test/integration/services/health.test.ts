import { describe, expect, vi } from 'vitest';
import { expectSuccess } from '../../support/api.ts';
import { createDelivery, holdRequests, publishMany, waitForDeliveries } from '../../support/deliveries.ts';
import {
  DAY_MS,
  finishRetryCycle,
  getEndpoint,
  MINUTE_MS,
  replayWithResponses,
  runJob,
  sendTestEvent,
  test,
  updateEndpoint,
  waitForEmptyOutbox,
} from './fixtures.ts';

const INITIAL_HEALTH = {
  state: 'healthy',
  success_rate: null,
  p95_response_time_ms: null,
  consecutive_failures: 0,
  failing_since: null,
  last_failure: null,
  secret_age_days: 0,
};

const getTypes = (alerts) => alerts.map(({ type }) => type);

/** Returns a SUCCESS delivery. Each of its replays is one attempt, and advancing the clock causes no other. */
async function createSuccessfulDelivery(merchant, receiver) {
  const delivery = await createDelivery(merchant, receiver.url);
  await merchant.waitForDelivery(delivery.id, 'SUCCESS');
  return { ...delivery, replay: (...responses) => replayWithResponses(merchant, receiver, delivery.id, responses) };
}

describe('an endpoint’s health', () => {
  test('shows the statistics of its recent attempts', async ({ merchant, receiver }) => {
    const { endpoint, replay } = await createSuccessfulDelivery(merchant, receiver);
    expect(endpoint.health).toEqual(INITIAL_HEALTH);

    const { attempt_log } = await replay(500, 500, 404);
    expect((await getEndpoint(merchant, endpoint)).health).toEqual({
      ...INITIAL_HEALTH,
      success_rate: 0.25,
      p95_response_time_ms: Math.max(...attempt_log.map((attempt) => attempt.response_time_ms)),
      consecutive_failures: 3,
      failing_since: attempt_log[1].at,
      last_failure: { at: attempt_log[3].at, response_code: 404, error: null },
    });
    const { data: hours } = await expectSuccess(merchant.get(`/v1/webhook_endpoints/${endpoint.id}/stats`));
    const sumField = (name) => hours.reduce((sum, hour) => sum + hour[name], 0);
    expect([sumField('successes'), sumField('failures')]).toEqual([1, 3]);
  });

  test('is reported once as slow while the p95 exceeds 4 s', async ({ payhook, listAlerts, merchant, receiver }) => {
    const endpoint = await merchant.addEndpoint(receiver.url);
    const { httpClient } = payhook.application.attemptDependencies;
    const { send } = httpClient;
    const sendSpy = vi
      .spyOn(httpClient, 'send')
      .mockImplementation(async (request) => ({ ...(await send(request)), timeMs: 4050 }));
    await waitForDeliveries(merchant, await publishMany(payhook, merchant, 6), 'SUCCESS').finally(() =>
      sendSpy.mockRestore(),
    );

    const { health } = await getEndpoint(merchant, endpoint);
    expect(health).toMatchObject({ state: 'slow', success_rate: 1, p95_response_time_ms: 4050 });
    expect(await listAlerts(endpoint)).toMatchObject([{ type: 'endpoint.slow', p95_response_time_ms: 4050 }]);

    await publishMany(payhook, merchant, 100);
    await waitForEmptyOutbox(payhook, endpoint);
    expect(getTypes(await listAlerts(endpoint))).toEqual(['endpoint.slow', 'endpoint.recovered']);
  });

  test('is reported once at the fifth failure, and once as recovered', async ({ listAlerts, merchant, receiver }) => {
    const { endpoint, replay } = await createSuccessfulDelivery(merchant, receiver);
    await replay(500, 500, 500, 500);
    expect(await listAlerts(endpoint)).toEqual([]);

    await replay(500, 500, 200, 200);
    const ids = { merchant_id: merchant.id, endpoint_id: endpoint.id };
    expect(await listAlerts(endpoint)).toEqual([
      { type: 'endpoint.failing', ...ids, consecutive_failures: 5 },
      { type: 'endpoint.recovered', ...ids },
    ]);
  });

  test('is reset by a new URL, also by an earlier one, but not by the same URL', async ({
    payhook,
    merchant,
    receiver,
  }) => {
    const { endpoint, replay } = await createSuccessfulDelivery(merchant, receiver);
    const changeUrl = async (url) => (await updateEndpoint(merchant, endpoint, { url })).health;
    await replay(500, 500, 500, 500, 500);

    expect(await changeUrl(receiver.url)).toMatchObject({ state: 'failing', consecutive_failures: 5 });
    expect(await changeUrl(`${receiver.url}/new`)).toEqual(INITIAL_HEALTH);
    expect(await changeUrl(receiver.url)).toEqual(INITIAL_HEALTH);
    payhook.clock.advance(6 * DAY_MS);
    await replay(500, 500, 500, 500, 500);
    expect(await getEndpoint(merchant, endpoint)).toMatchObject({ enabled: true, health: { consecutive_failures: 5 } });
  });
});

describe('an endpoint', () => {
  test('is disabled after five days in the state failing, and enabling it restarts that period', async ({
    payhook,
    listAlerts,
    merchant,
    receiver,
  }) => {
    const { endpoint, replay } = await createSuccessfulDelivery(merchant, receiver);
    await replay(500);
    payhook.clock.advance(6 * DAY_MS);
    await replay(500, 500, 500, 500);
    expect(await getEndpoint(merchant, endpoint)).toMatchObject({ enabled: true, health: { state: 'failing' } });

    payhook.clock.advance(5 * DAY_MS - 10 * MINUTE_MS);
    await replay(500);
    expect(await getEndpoint(merchant, endpoint)).toMatchObject({ enabled: true });

    payhook.clock.advance(10 * MINUTE_MS);
    await replay(500);
    expect(await getEndpoint(merchant, endpoint)).toMatchObject({
      enabled: false,
      disabled_reason: 'failing',
      disabled_at: expect.any(String),
    });
    expect(await merchant.getDelivery((await merchant.publish()).deliveryId)).toMatchObject({ status: 'SKIPPED' });

    await updateEndpoint(merchant, endpoint, { enabled: true });
    await replay(500);
    expect(await getEndpoint(merchant, endpoint)).toMatchObject({ enabled: true, disabled_at: null });
    expect(getTypes(await listAlerts(endpoint))).toEqual(['endpoint.failing', 'endpoint.disabled']);
  });

  test('that responds to concurrent POSTs with 410 is disabled once', async ({
    payhook,
    listAlerts,
    merchant,
    receiver,
  }) => {
    const endpoint = await merchant.addEndpoint(receiver.url);
    const held = holdRequests(receiver);
    const ids = await publishMany(payhook, merchant, 3);
    await held.waitForCount(3);
    held.releaseAll(410);
    await waitForDeliveries(merchant, ids, 'FAILED');

    const [disabledAlert, ...failedAlerts] = await listAlerts(endpoint);
    expect(disabledAlert).toMatchObject({ type: 'endpoint.disabled', disabled_reason: 'gone' });
    expect(failedAlerts).toMatchObject(Array(3).fill({ type: 'delivery.failed', stop_reason: 'gone' }));
    expect(failedAlerts.map((alert) => alert.delivery_id).sort()).toEqual(ids);
  });

  test('is reported at each change from enabled to disabled', async ({ listAlerts, merchant, receiver }) => {
    const endpoint = await merchant.addEndpoint(receiver.url);
    for (const enabled of [false, false, true, false]) await updateEndpoint(merchant, endpoint, { enabled });

    expect(await listAlerts(endpoint)).toMatchObject(
      Array(2).fill({ type: 'endpoint.disabled', disabled_reason: 'manual' }),
    );
  });

  test('is reported once for each secret that becomes 90 days old', async ({
    payhook,
    listAlerts,
    merchant,
    receiver,
  }) => {
    const endpoint = await merchant.addEndpoint(receiver.url);
    async function listAlertTypesAfter(dayCount) {
      payhook.clock.advance(dayCount * DAY_MS);
      await runJob(payhook, 'stale secrets');
      return getTypes(await listAlerts(endpoint));
    }

    expect(await listAlertTypesAfter(89)).toEqual([]);
    expect(await listAlertTypesAfter(1)).toEqual(['endpoint.secret_stale']);
    expect(await listAlertTypesAfter(0)).toEqual(['endpoint.secret_stale']);
    expect((await getEndpoint(merchant, endpoint)).health.secret_age_days).toBe(90);

    await expectSuccess(merchant.post(`/v1/webhook_endpoints/${endpoint.id}/rotate_secret`, { overlap_seconds: 0 }));
    expect(await listAlertTypesAfter(90.01)).toEqual(['endpoint.secret_stale', 'endpoint.secret_stale']);
  });
});

test('delivery.failed names the delivery and the reason, and is not emitted for a test event', async ({
  payhook,
  listAlerts,
  merchant,
  receiver,
}) => {
  receiver.respond(500);
  const endpoint = await merchant.addEndpoint(receiver.url);
  await merchant.waitForDelivery((await sendTestEvent(merchant, endpoint)).delivery_id, 'FAILED');
  expect(await listAlerts(endpoint)).toEqual([]);

  const { id: event_id, deliveryId: delivery_id } = await merchant.publish();
  await finishRetryCycle(payhook, merchant, delivery_id);
  const ids = { merchant_id: merchant.id, endpoint_id: endpoint.id, delivery_id, event_id };
  expect(await listAlerts(endpoint)).toEqual([{ type: 'delivery.failed', ...ids, stop_reason: 'exhausted' }]);
});

test('an alert is retried, causes no further alert, and reaches no merchant', async ({
  payhook,
  listAlerts,
  merchant,
  receiver,
  createReceiver,
}) => {
  const operator = payhook.operator.asMerchant('operator');
  const alertReceiver = await createReceiver();
  const alertEndpoint = await expectSuccess(
    operator.post('/v1/webhook_endpoints', { url: alertReceiver.url, events: ['endpoint.disabled'] }),
  );
  alertReceiver.respond(500, 410);
  await merchant.addEndpoint(receiver.url, { events: ['*'] });
  await updateEndpoint(merchant, await merchant.addEndpoint(receiver.url), { enabled: false });

  const getDelivery = (id) => expectSuccess(operator.get(`/v1/deliveries/${id}`));
  await finishRetryCycle(payhook, { getDelivery }, (await alertReceiver.waitForRequest()).headers['x-pgw-delivery-id']);
  expect(await getEndpoint(operator, alertEndpoint)).toMatchObject({ disabled_reason: 'gone' });
  expect(alertReceiver.requests).toHaveLength(2);
  expect(await listAlerts(alertEndpoint)).toEqual([]);
  expect((await expectSuccess(merchant.get('/v1/deliveries'))).data).toEqual([]);
});
