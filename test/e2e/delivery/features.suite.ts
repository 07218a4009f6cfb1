// Each delivery feature once, on real Temporal. test/integration/services has the rules in detail.
import { setTimeout as sleep } from 'node:timers/promises';
import { Webhook } from 'standardwebhooks';
import { describe, expect } from 'vitest';
import { expectSuccess } from '../../support/api.ts';
import {
  cancelDelivery,
  createDelivery,
  createRetryingDelivery,
  getAttemptNumbers,
  getTriggers,
  holdRequests,
  publishMany,
  replayDelivery,
  waitForControlDelivery,
  waitForDeliveries,
  waitForWorkflowClose,
} from '../../support/deliveries.ts';
import { isPostgres } from '../../support/fixtures.ts';
import { createTempDirectory, waitUntil } from '../../support/processes.ts';
import { test } from '../shared-server.ts';

describe.concurrent('a delivery', () => {
  test('is retried until it fails, emits an alert, and succeeds by replay', async ({
    payhook,
    temporal,
    merchant,
    receiver,
    createReceiver,
  }) => {
    const alertReceiver = await createReceiver();
    const operator = payhook.operator.asMerchant('operator');
    const subscription = { url: alertReceiver.url, events: ['delivery.failed'] };
    const { id: alertEndpointId, secret } = await expectSuccess(operator.post('/v1/webhook_endpoints', subscription));
    receiver.respond(500, 429, 404, 200);
    const { id } = await createDelivery(merchant, receiver.url);

    await merchant.waitForDelivery(id, { status: 'FAILED', stop_reason: 'exhausted' });
    expect(await waitForWorkflowClose(temporal, id)).toBe('COMPLETED');
    const { body, headers } = await waitUntil('the alert', () =>
      alertReceiver.requests.find(({ body }) => body.includes(id)),
    );
    expect(new Webhook(secret).verify(body, headers)).toMatchObject({
      type: 'delivery.failed',
      data: { delivery_id: id },
    });
    await expectSuccess(operator.delete(`/v1/webhook_endpoints/${alertEndpointId}`));

    await replayDelivery(merchant, id);
    expect(getTriggers(await merchant.waitForDelivery(id, 'SUCCESS'))).toEqual([
      ...Array(3).fill('scheduled'),
      'replay',
    ]);
    expect(await waitForWorkflowClose(temporal, id)).toBe('COMPLETED');
    expect(getAttemptNumbers(receiver)).toEqual([1, 2, 3, 4]);
  });

  test('is cancelled, which completes its sleeping workflow', async ({ temporal, merchant, receiver }) => {
    const { id } = await createRetryingDelivery(merchant, receiver);

    expect(await cancelDelivery(merchant, id)).toMatchObject({ status: 'CANCELLED', next_retry_at: null });
    expect(await waitForWorkflowClose(temporal, id)).toBe('COMPLETED');
    expect(receiver.requests).toHaveLength(1);
  });

  test('loses no replay in a race with an attempt or with the workflow’s completion', async ({
    payhook,
    temporal,
    merchant,
    receiver,
    signal,
  }) => {
    const REPLAY_COUNT = 6;
    await merchant.addEndpoint(receiver.url);
    const ids = await publishMany(payhook, merchant, 3);
    const findRequests = (id) => receiver.requests.filter(({ headers }) => headers['x-pgw-delivery-id'] === id);

    async function replayRepeatedly(id, index) {
      for (let round = 0; round < REPLAY_COUNT; round++) {
        const requestCount = findRequests(id).length;
        await replayDelivery(merchant, id);
        while (findRequests(id).length === requestCount) await sleep(1, undefined, { signal });
        // The next replay arrives before the POST's record, before the workflow completes, or after it.
        await sleep(round * 6 + index * 2);
      }
    }
    await Promise.all(ids.map(replayRepeatedly));

    for (const id of ids) {
      await waitForWorkflowClose(temporal, id);
      const { status, attempt_log } = await merchant.getDelivery(id);
      expect(status).toBe('SUCCESS');
      expect(getAttemptNumbers({ requests: findRequests(id) })).toEqual(attempt_log.map(({ number }) => number));
      // The first attempt satisfies the first replay if it starts after that request.
      expect([REPLAY_COUNT, REPLAY_COUNT + 1]).toContain(attempt_log.length);
    }
  });
});

test('endpoint limits hold for first attempts, retries and replays, on PostgreSQL across two processes', async ({
  payhook,
  launch,
  temporal,
  createReceiver,
}) => {
  const second = isPostgres ? await launch({ ...payhook.env, PAYHOOK_DATA_DIR: createTempDirectory() }) : payhook;
  const signalOptions = { taskQueue: payhook.env.PAYHOOK_TASK_QUEUE, signal: 'replay' };

  /** Makes nine POSTs due: three retries, two replays and four first attempts, of which each process accepts two. */
  async function runBurst(limits, handleRequests) {
    const [merchant, receiver] = [await payhook.createMerchant(), await createReceiver()];
    const endpoint = await merchant.addEndpoint(receiver.url);
    const replayIds = await publishMany(payhook, merchant, 2);
    await waitForDeliveries(merchant, replayIds, 'SUCCESS');
    const firstAttempts = holdRequests(receiver);
    const retryIds = await publishMany(payhook, merchant, 3);
    await firstAttempts.waitForCount(3);
    await expectSuccess(merchant.patch(`/v1/webhook_endpoints/${endpoint.id}`, limits));

    const [held, startedAt] = [holdRequests(receiver), Date.now()];
    firstAttempts.releaseAll(500);
    await replayDelivery(merchant, replayIds[0]);
    await temporal.workflow.signalWithStart('deliverWebhook', { ...signalOptions, workflowId: replayIds[1] });
    const newIds = [...(await publishMany(payhook, merchant, 2)), ...(await publishMany(second, merchant, 2))];
    await handleRequests(held);
    await waitForDeliveries(merchant, [...retryIds, ...replayIds], { status: 'SUCCESS', attempts: 2 });
    await waitForDeliveries(merchant, newIds, { status: 'SUCCESS', attempts: 1 });
    return { peak: held.peak, offsetsMs: receiver.requests.slice(-9).map(({ at }) => at - startedAt) };
  }

  const [concurrencyLimited, rateLimited] = await Promise.all([
    runBurst({ max_concurrency: 3 }, async (held) => {
      for (let round = 0; round < 3; round++) {
        await held.waitForCount(3);
        if (round === 0) await waitForControlDelivery(payhook);
        held.releaseAll(200);
      }
    }),
    runBurst({ rate_limit: 4 }, async (held) => {
      await held.waitForCount(9);
      held.releaseAll(200);
    }),
  ]);
  expect(concurrencyLimited.peak).toBe(3);
  // CPU load can make a POST late, but not early.
  for (const [index, offsetMs] of rateLimited.offsetsMs.entries())
    expect(offsetMs).toBeGreaterThanOrEqual(index * 250 - 2);
  // A graceful stop leaves no task of a later test with the second process.
  if (isPostgres) expect(await second.stop()).toBe(0);
});
