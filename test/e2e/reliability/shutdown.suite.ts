import { expect } from 'vitest';
import { expectSuccess } from '../../support/api.ts';
import {
  createDelivery,
  createRetryingDelivery,
  createSkippedDeliveries,
  getDeliveryIds,
  getRecovery,
  getTriggers,
  replayDelivery,
  requestRecovery,
  respondWith,
} from '../../support/deliveries.ts';
import { waitUntil } from '../../support/processes.ts';
import { test } from '../shared-server.ts';

const EVENT_COUNT = 40;

/** Starts a recovery, a retry timer and a sleeping workflow. Returns the assertions for after a stop and a restart. */
async function startBackgroundWork(payhook, createReceiver) {
  const createMerchantAndReceiver = async () => [await payhook.createMerchant(), await createReceiver()];
  const [[recovering, recoveryReceiver], [retrying, retryReceiver], [replaying, replayReceiver]] = await Promise.all(
    Array.from({ length: 3 }, createMerchantAndReceiver),
  );
  const replayed = await createRetryingDelivery(replaying, replayReceiver);
  const { endpoint, ids } = await createSkippedDeliveries(payhook, recovering, recoveryReceiver, 12, { rate_limit: 1 });
  const recovery = await expectSuccess(requestRecovery(recovering, endpoint));
  retryReceiver.respond(respondWith(503, { 'Retry-After': '2' }), 200);
  const retried = await createDelivery(retrying, retryReceiver.url);
  await Promise.all([recoveryReceiver.waitForRequest(), retryReceiver.waitForRequest()]);

  return {
    expectUnfinished: () => expect(recoveryReceiver.requests.length).toBeLessThan(ids.length),
    async expectResumed() {
      await expectSuccess(recovering.patch(`/v1/webhook_endpoints/${endpoint.id}`, { rate_limit: null }));
      await replayDelivery(replaying, replayed.id);

      await expect
        .poll(() => getRecovery(recovering, recovery))
        .toMatchObject({ status: 'completed', total: 12, replayed: 12 });
      expect(getDeliveryIds(recoveryReceiver).sort()).toEqual(ids);
      expect(getTriggers(await retrying.waitForDelivery(retried.id, 'SUCCESS'))).toEqual(['scheduled', 'scheduled']);
      expect(getTriggers(await replaying.waitForDelivery(replayed.id, 'SUCCESS'))).toEqual(['scheduled', 'replay']);
    },
  };
}

test('SIGTERM under load records each POST, and the next start repeats none and resumes recoveries and workflows', async ({
  payhook,
  merchant,
  receiver,
  createReceiver,
}) => {
  await merchant.addEndpoint(receiver.url);
  const shutdown = new AbortController();
  const hangingRequests = [];
  // Some first attempts and some retries hang until the shutdown. The other requests get a response at once.
  receiver.respond((request) => {
    const { index } = JSON.parse(request.body.toString()).data;
    if (index % 4 === 0 && request.headers['x-pgw-attempt'] === '1') return 500;
    return index % 8 < 2 && !shutdown.signal.aborted ? void hangingRequests.push(request) : 200;
  });
  const events = Array.from({ length: EVENT_COUNT }, (_, index) => ({
    merchant_id: merchant.id,
    type: 'payment.succeeded',
    data: { index },
  }));
  const { data: accepted } = await expectSuccess(payhook.operator.post('/v1/events/batch', { events }));
  await waitUntil(
    'a retry to hang',
    () => new Set(hangingRequests.map(({ headers }) => headers['x-pgw-attempt'])).size === 2,
  );

  const backgroundWork = await startBackgroundWork(payhook, createReceiver);

  const exitCode = payhook.stop('SIGTERM');
  await waitUntil('the port to close', () => merchant.get('/healthz').then(() => false, Boolean));
  expect(payhook.isRunning()).toBe(true);
  shutdown.abort();
  for (const { response } of hangingRequests) response.end();
  expect(await exitCode).toBe(0);
  expect(
    payhook.logs().filter(({ msg, merchant_id }) => msg === 'attempt' && merchant_id === merchant.id),
  ).toHaveLength(receiver.requests.length);
  backgroundWork.expectUnfinished();

  await payhook.start();
  await backgroundWork.expectResumed();
  for (const { deliveries } of accepted) await merchant.waitForDelivery(deliveries[0].id, 'SUCCESS');
  expect(receiver.requests).toHaveLength(EVENT_COUNT + EVENT_COUNT / 4);
});
