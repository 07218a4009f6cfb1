import { describe, expect } from 'vitest';
import { expectSuccess } from '../../support/api.ts';
import {
  createDelivery,
  createSkippedDeliveries,
  getDeliveryIds,
  holdRequests,
  publishMany,
  publishToMerchants,
  replayDelivery,
  requestRecovery,
  waitForControlDelivery,
  waitForDeliveries,
} from '../../support/deliveries.ts';
import { MINUTE_MS, sendTestEvent, test, updateEndpoint } from './fixtures.ts';

const BURST_SIZE = 8;

/** Each prepares deliveries, and returns a function that makes one POST of each due at once and returns their ids. */
const BURST_FACTORIES = {
  'first attempts': async (payhook, merchant) => () => publishMany(payhook, merchant, BURST_SIZE),

  async retries(payhook, merchant, receiver) {
    receiver.respond(500);
    const ids = await publishMany(payhook, merchant, BURST_SIZE);
    await waitForDeliveries(merchant, ids, 'RETRYING');
    return async () => {
      payhook.clock.advance(12 * MINUTE_MS);
      return ids;
    };
  },

  async replays(payhook, merchant) {
    const ids = await publishMany(payhook, merchant, BURST_SIZE);
    await waitForDeliveries(merchant, ids, 'SUCCESS');
    return async () => {
      await Promise.all(
        ids.map((id, index) => (index % 2 ? replayDelivery(merchant, id) : payhook.workflows.sendExternalReplay(id))),
      );
      return ids;
    };
  },
};

describe.for([
  ['first attempts', 1],
  ['retries', 2],
  ['replays', 2],
])('%s', ([kind, attempts]) => {
  async function prepareBurst(payhook, merchant, receiver, limits) {
    const endpoint = await merchant.addEndpoint(receiver.url);
    const startBurst = await BURST_FACTORIES[kind](payhook, merchant, receiver);
    await updateEndpoint(merchant, endpoint, limits);
    return startBurst;
  }

  test('reach max_concurrency and never exceed it', async ({ payhook, merchant, receiver }) => {
    const startBurst = await prepareBurst(payhook, merchant, receiver, { max_concurrency: 2 });
    const held = holdRequests(receiver);
    const ids = await startBurst();

    for (let sentCount = 0; sentCount < BURST_SIZE; sentCount += 2) {
      await held.waitForCount(2);
      if (sentCount === 0) await waitForControlDelivery(payhook);
      expect(held.peak).toBe(2);
      held.releaseAll(200);
    }
    await waitForDeliveries(merchant, ids, { status: 'SUCCESS', attempts });
  });

  test('do not exceed rate_limit', async ({ payhook, merchant, receiver }) => {
    // The lookahead admits six POSTs at this rate, so the last two wait in the outbox.
    const startBurst = await prepareBurst(payhook, merchant, receiver, { rate_limit: 10 });
    receiver.respond(200);
    const startedAt = Date.now();
    await waitForDeliveries(merchant, await startBurst(), { status: 'SUCCESS', attempts });

    // CPU load can make a POST late, but not early.
    for (const [index, { at }] of receiver.requests.slice(-BURST_SIZE).entries()) {
      expect(at - startedAt).toBeGreaterThanOrEqual(index * 100 - 2);
    }
  });
});

test('raising max_concurrency dispatches the backlog without waiting for a response', async ({
  payhook,
  merchant,
  receiver,
}) => {
  const endpoint = await merchant.addEndpoint(receiver.url, { max_concurrency: 1 });
  const held = holdRequests(receiver);
  const ids = await publishMany(payhook, merchant, 3);
  await held.waitForCount(1);
  await updateEndpoint(merchant, endpoint, { max_concurrency: 3 });

  await held.waitForCount(3);
  held.releaseAll(200);
  await waitForDeliveries(merchant, ids, { status: 'SUCCESS', attempts: 1 });
});

test('after a timeout, an endpoint gets one POST at a time until it responds', async ({ launch, receiver }) => {
  const stopped = await launch({ PAYHOOK_TIMEOUT: '100ms' });
  const merchant = await stopped.createMerchant();
  receiver.respond('hang');
  const { id } = await createDelivery(merchant, receiver.url);
  expect((await merchant.waitForDelivery(id, 'RETRYING')).attempt_log).toMatchObject([{ error: { code: 'timeout' } }]);
  await stopped.stop();

  // With the longer timeout, the test decides when each POST ends.
  const payhook = await launch({ ...stopped.env, PAYHOOK_TIMEOUT: '60s' });
  const held = holdRequests(receiver);
  await publishMany(payhook, merchant, 5);
  await held.waitForCount(1);
  await waitForControlDelivery(payhook);
  expect(held.peak).toBe(1);

  held.releaseAll(200);
  await held.waitForCount(4);
  held.releaseAll(200);
  await expect
    .poll(async () => (await payhook.operator.asMerchant(merchant.id).get('/v1/deliveries?status=SUCCESS')).body.data)
    .toHaveLength(5);
});

test('a test event has priority over new events, and those over a recovery', async ({
  payhook,
  merchant,
  receiver,
}) => {
  const { endpoint, ids } = await createSkippedDeliveries(payhook, merchant, receiver, 4, { max_concurrency: 1 });
  const held = holdRequests(receiver);
  await expectSuccess(requestRecovery(merchant, endpoint));
  await held.waitForCount(1);

  const newIds = await publishMany(payhook, merchant, 2);
  const { delivery_id: testId } = await sendTestEvent(merchant, endpoint);
  receiver.respond(200);
  held.releaseAll(200);

  await receiver.waitForRequest(7);
  expect(getDeliveryIds(receiver)).toEqual([ids[0], testId, ...newIds, ...ids.slice(1)]);
});

test('a merchant does not wait for one with more events and endpoints', async ({ payhook, receiver }) => {
  const [large, small] = [await payhook.createMerchant(), await payhook.createMerchant()];
  for (let count = 0; count < 10; count++) await large.addEndpoint(`${receiver.url}/large`);
  await small.addEndpoint(`${receiver.url}/small`);
  await publishToMerchants(payhook, [...Array(8).fill(large), ...Array(8).fill(small)]);

  await receiver.waitForRequest(88);
  // In order of age, or round-robin by endpoint, the small merchant's last request would have an index near 87.
  expect(receiver.requests.findLastIndex(({ url }) => url.endsWith('/small'))).toBeLessThan(60);
});
