import { describe, expect } from 'vitest';
import { expectSuccess } from '../../support/api.ts';
import {
  cancelDelivery,
  createDelivery,
  createInFlightDelivery,
  createRetryingDelivery,
  getAttemptNumbers,
  getDeliveryIds,
  getTriggers,
  replayDelivery,
  respondWith,
  sendResponse,
} from '../../support/deliveries.ts';
import {
  advanceClockTo,
  DAY_MS,
  finishRetryCycle,
  replayWithResponses,
  test,
  waitForCompletion,
  waitForEmptyOutbox,
} from './fixtures.ts';

describe('a replay of a SUCCESS delivery', () => {
  test.for([409, 410, 500])(
    'that gets %i is logged, and is not retried or reported as failed',
    async (code, { payhook, merchant, receiver, listAlerts }) => {
      const { id, eventId, endpoint } = await createDelivery(merchant, receiver.url);
      const { delivered_at, attempt_log } = await merchant.waitForDelivery(id, 'SUCCESS');
      expect(delivered_at).toBe(attempt_log[0].at);

      receiver.respond(code);
      expect(await replayDelivery(merchant, id)).toMatchObject({ status: 'SUCCESS' });
      await merchant.waitForDelivery(id, { attempts: 2 });
      await waitForCompletion(payhook, id);
      expect(await merchant.getDelivery(id)).toMatchObject({
        status: 'SUCCESS',
        stop_reason: null,
        next_retry_at: null,
        delivered_at,
        attempt_log: [{ response_code: 200 }, { trigger: 'replay', response_code: code }],
      });
      expect((await listAlerts(endpoint)).map(({ type }) => type)).not.toContain('delivery.failed');
      expect(await expectSuccess(merchant.get(`/api/v1/webhooks/deliveries/${eventId}`))).toMatchObject({
        status: 'SUCCESS',
      });
    },
  );

  test('continues the attempt numbers, and keeps the time of the first 2xx', async ({
    payhook,
    merchant,
    receiver,
  }) => {
    receiver.respond(500, 200);
    const { id } = await createDelivery(merchant, receiver.url);
    expect(await merchant.waitForDelivery(id, 'RETRYING')).toMatchObject({ delivered_at: null });
    const { attempt_log } = await finishRetryCycle(payhook, merchant, id);
    payhook.clock.advance(DAY_MS);

    expect(await replayWithResponses(merchant, receiver, id, [200, 200])).toMatchObject({
      status: 'SUCCESS',
      delivered_at: attempt_log[1].at,
    });
    await waitForCompletion(payhook, id);
    expect(getAttemptNumbers(receiver)).toEqual([1, 2, 3, 4]);
  });
});

describe('a replay of a RETRYING delivery', () => {
  test('that fails leaves the retry cycle unchanged', async ({ merchant, receiver }) => {
    const { id, next_retry_at } = await createRetryingDelivery(merchant, receiver);

    for (const response of [400, 400, 400, respondWith(429, { 'Retry-After': '99999999999' })]) {
      expect(await replayWithResponses(merchant, receiver, id, [response])).toMatchObject({
        status: 'RETRYING',
        next_retry_at,
      });
    }
  });

  test.for([
    [200, 'SUCCESS', null],
    [410, 'FAILED', 'gone'],
  ])('that gets %i ends it in %s', async ([code, status, stop_reason], { payhook, merchant, receiver }) => {
    const { id } = await createRetryingDelivery(merchant, receiver);

    expect(await replayWithResponses(merchant, receiver, id, [code])).toMatchObject({
      status,
      stop_reason,
      attempts: 2,
      next_retry_at: null,
    });
    await waitForCompletion(payhook, id);
  });
});

test('a replay of a FAILED delivery starts a new retry cycle', async ({ payhook, merchant, receiver }) => {
  receiver.respond(400, 400, 400, 400, 400, 500);
  const { id } = await createDelivery(merchant, receiver.url);
  expect(await finishRetryCycle(payhook, merchant, id)).toMatchObject({ stop_reason: 'client_errors' });

  expect(await replayDelivery(merchant, id)).toMatchObject({ status: 'PENDING', stop_reason: null });
  const delivery = await finishRetryCycle(payhook, merchant, id);
  expect(delivery.stop_reason).toBe('exhausted');
  expect(getTriggers(delivery).slice(3)).toEqual(['replay', 'scheduled', 'scheduled']);
});

describe('a replay before an attempt', () => {
  test.for([200, 500])(
    'is satisfied by the first attempt, which gets %i',
    async (code, { payhook, merchant, receiver }) => {
      const blocker = await createInFlightDelivery(merchant, receiver, { max_concurrency: 1 });
      const { deliveryId: id } = await merchant.publish();
      await replayDelivery(merchant, id);
      receiver.respond(code);
      sendResponse(blocker.request, 200);

      await waitForEmptyOutbox(payhook, blocker.endpoint);
      expect(getDeliveryIds(receiver)).toEqual([blocker.id, id]);
      expect(getTriggers(await merchant.getDelivery(id))).toEqual(['scheduled']);
    },
  );

  test('is satisfied by an overdue retry', async ({ payhook, merchant, receiver }) => {
    receiver.respond(500);
    const { id, endpoint } = await createDelivery(merchant, receiver.url, { max_concurrency: 1 });
    const { next_retry_at } = await merchant.waitForDelivery(id, 'RETRYING');
    // The retry becomes due while another POST holds the only slot, and before that POST's lease expires.
    advanceClockTo(payhook, new Date(Date.parse(next_retry_at) - 30_000).toISOString());
    receiver.respond('hang', 500);
    await merchant.publish();
    const blockingRequest = await receiver.waitForRequest(2);
    advanceClockTo(payhook, next_retry_at);
    await replayDelivery(merchant, id);
    sendResponse(blockingRequest, 200);

    await waitForEmptyOutbox(payhook, endpoint);
    expect(getTriggers(await merchant.getDelivery(id))).toEqual(['scheduled', 'scheduled']);
  });
});

describe('a replay during a POST', () => {
  test('follows it, and consumes no attempt of the retry cycle', async ({ payhook, merchant, receiver }) => {
    const { id, request } = await createInFlightDelivery(merchant, receiver);
    receiver.respond(500);
    await replayDelivery(merchant, id);
    sendResponse(request, 500);
    await merchant.waitForDelivery(id, { attempts: 2 });

    expect(getTriggers(await finishRetryCycle(payhook, merchant, id))).toEqual([
      'scheduled',
      'replay',
      'scheduled',
      'scheduled',
    ]);
  });

  test('that succeeds still follows it, merged with other replays', async ({ payhook, merchant, receiver }) => {
    const { id, endpoint, request } = await createInFlightDelivery(merchant, receiver);
    await Promise.all([replayDelivery(merchant, id), replayDelivery(merchant, id), replayDelivery(merchant, id)]);
    sendResponse(request, 200);

    await waitForEmptyOutbox(payhook, endpoint);
    await waitForCompletion(payhook, id);
    expect(getTriggers(await merchant.getDelivery(id))).toEqual(['scheduled', 'replay']);
    expect(getAttemptNumbers(receiver)).toEqual([1, 2]);
  });

  test('that gets 410 is dropped, since the endpoint is disabled', async ({ payhook, merchant, receiver }) => {
    const { id, request } = await createInFlightDelivery(merchant, receiver);
    await replayDelivery(merchant, id);
    sendResponse(request, 410);

    await merchant.waitForDelivery(id, 'FAILED');
    await waitForCompletion(payhook, id);
    expect(await merchant.getDelivery(id)).toMatchObject({ status: 'FAILED', stop_reason: 'gone', attempts: 1 });
    expect((await merchant.post(`/v1/deliveries/${id}/replay`)).status).toBe(409);
  });
});

test('a replay of an event also reaches an endpoint that was added later', async ({ merchant, receiver }) => {
  const { id, eventId } = await createDelivery(merchant, receiver.url);
  await merchant.waitForDelivery(id, 'SUCCESS');
  await merchant.addEndpoint(`${receiver.url}/added`);
  await expectSuccess(merchant.post(`/v1/events/${eventId}/replay`));

  await receiver.waitForRequest(3);
  expect(receiver.requests.map(({ url }) => url).sort()).toEqual(['/hooks', '/hooks', '/hooks/added']);
  expect(new Set(receiver.requests.map(({ body }) => body.toString())).size).toBe(1);
});

describe('a cancellation', () => {
  test('ends a RETRYING delivery and its workflow, and a replay restarts it', async ({
    payhook,
    merchant,
    receiver,
  }) => {
    const { id } = await createRetryingDelivery(merchant, receiver);

    expect(await cancelDelivery(merchant, id)).toMatchObject({
      status: 'CANCELLED',
      stop_reason: null,
      next_retry_at: null,
    });
    await waitForCompletion(payhook, id);
    expect(receiver.requests).toHaveLength(1);
    expect(await replayWithResponses(merchant, receiver, id, [200])).toMatchObject({ status: 'SUCCESS', attempts: 2 });
  });

  test.for([
    [200, 'SUCCESS'],
    [500, 'CANCELLED'],
  ])(
    'during a POST that gets %i drops a pending replay and leaves %s',
    async ([code, status], { payhook, merchant, receiver }) => {
      const { id, endpoint, request } = await createInFlightDelivery(merchant, receiver);
      await replayDelivery(merchant, id);
      await cancelDelivery(merchant, id);
      sendResponse(request, code);

      await waitForCompletion(payhook, id);
      await waitForEmptyOutbox(payhook, endpoint);
      expect(await merchant.getDelivery(id)).toMatchObject({ status, attempts: 1, response_code: code });
      expect(await cancelDelivery(merchant, id)).toMatchObject({ status });
    },
  );

  test('and then a replay, both during one POST, start a new retry cycle', async ({ payhook, merchant, receiver }) => {
    const { id, request } = await createInFlightDelivery(merchant, receiver);
    receiver.respond(500);
    await cancelDelivery(merchant, id);
    await replayDelivery(merchant, id);
    sendResponse(request, 500);

    expect(await finishRetryCycle(payhook, merchant, id)).toMatchObject({ status: 'FAILED' });
    expect(getAttemptNumbers(receiver)).toEqual([1, 2, 3, 4]);
  });

  test('of a queued delivery sends nothing and starts no workflow', async ({ payhook, merchant, receiver }) => {
    const blocker = await createInFlightDelivery(merchant, receiver, { max_concurrency: 1 });
    const [{ deliveryId: id }, last] = [await merchant.publish(), await merchant.publish()];
    await cancelDelivery(merchant, id);
    sendResponse(blocker.request, 200);

    await merchant.waitForDelivery(last.deliveryId, 'SUCCESS');
    expect(await merchant.getDelivery(id)).toMatchObject({ status: 'CANCELLED', attempts: 0 });
    expect(receiver.requests).toHaveLength(2);
    expect(payhook.workflows.startedIds).not.toContain(id);
  });
});
