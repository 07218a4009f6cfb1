import { expect } from 'vitest';
import { expectSuccess } from '../../support/api.ts';
import {
  createSkippedDeliveries,
  getDeliveryIds,
  getRecovery,
  holdRequests,
  publishMany,
  requestRecovery,
} from '../../support/deliveries.ts';
import { expectedError, listAll } from '../api/support.ts';
import { test, updateEndpoint } from './fixtures.ts';

const since = '2020-01-01T00:00:00Z';
const waitForEnd = async (api, recovery) => {
  await expect.poll(async () => (await getRecovery(api, recovery)).status).not.toBe('running');
  return getRecovery(api, recovery);
};

test('it covers every enabled endpoint, and counts each result', async ({
  payhook,
  merchant,
  receiver,
  createReceiver,
}) => {
  const { operator } = payhook;
  const [rejecting, disabled, failingReceiver] = [
    await payhook.createMerchant(),
    await payhook.createMerchant(),
    await createReceiver(),
  ];
  failingReceiver.respond(401);
  const { ids } = await createSkippedDeliveries(payhook, merchant, receiver, 3);
  await createSkippedDeliveries(payhook, rejecting, failingReceiver, 2);
  await disabled.addEndpoint(receiver.url, { enabled: false });
  await publishMany(payhook, disabled, 4);

  expect(await operator.post('/v1/recoveries', { since, dry_run: true })).toMatchObject({
    status: 200,
    body: { total: 5, excluded: 4 },
  });
  expect((await merchant.post('/v1/recoveries', { since, dry_run: true })).body).toEqual({
    total: 3,
    excluded: 0,
    oldest_created_at: (await merchant.getDelivery(ids[0])).created_at,
  });
  expect(receiver.requests).toEqual([]);
  const recovery = await expectSuccess(operator.post('/v1/recoveries', { since }));

  expect(await waitForEnd(operator, recovery)).toMatchObject({
    status: 'completed',
    merchant_id: null,
    total: 5,
    excluded: 4,
    replayed: 5,
    delivered: 3,
    failed: 2,
  });
  expect(getDeliveryIds(receiver).sort()).toEqual(ids);
  expect([
    await listAll(merchant, '/v1/recoveries'),
    (await merchant.get(`/v1/recoveries/${recovery.id}`)).status,
  ]).toEqual([[], 404]);
});

test('a cancellation restores the earlier statuses, and live deliveries have gone first', async ({
  payhook,
  merchant,
  receiver,
}) => {
  const { endpoint, ids } = await createSkippedDeliveries(payhook, merchant, receiver, 450, { max_concurrency: 1 });
  const held = holdRequests(receiver);
  const recovery = await expectSuccess(payhook.operator.post('/v1/recoveries', { since, merchant_id: merchant.id }));
  await held.waitForCount(1);
  expect(await requestRecovery(merchant, endpoint)).toMatchObject(expectedError(409, { code: 'recovery_in_progress' }));
  expect(await payhook.operator.post('/v1/recoveries', { since })).toMatchObject(expectedError(409));
  expect(await listAll(merchant, '/v1/recoveries', { status: 'running' })).toMatchObject([{ id: recovery.id }]);
  const live = await merchant.publish();
  held.releaseAll(200);
  await held.waitForCount(1);
  await merchant.waitForDelivery(ids.at(-1), 'PENDING');

  expect(await expectSuccess(merchant.post(`/v1/recoveries/${recovery.id}/cancel`))).toMatchObject({
    status: 'cancelled',
  });

  await merchant.waitForDelivery(ids.at(-1), {
    status: 'SKIPPED',
    stop_reason: 'endpoint_disabled',
    replay_pending: false,
  });
  held.releaseAll(200);
  await merchant.waitForDelivery(live.deliveryId, 'SUCCESS');
  expect(getDeliveryIds(receiver)).toEqual([ids[0], live.deliveryId]);
  expect(await listAll(merchant, '/v1/deliveries', { status: 'SKIPPED', limit: 250 })).toHaveLength(449);
  expect(await getRecovery(merchant, recovery)).toMatchObject({ status: 'cancelled', delivered: 1, failed: 0 });
});

test('it survives a restart, and a paused endpoint delays no other', async ({ launch, receiver }) => {
  const first = await launch();
  const [paused, active] = [await first.createMerchant(), await first.createMerchant()];
  const { endpoint } = await createSkippedDeliveries(first, paused, receiver, 250, { paused: true });
  const { ids } = await createSkippedDeliveries(first, active, receiver, 2);
  const recovery = await expectSuccess(first.operator.post('/v1/recoveries', { since }));
  await first.stop();

  const { operator } = await launch(first.env);
  await expect.poll(() => getRecovery(operator, recovery)).toMatchObject({ status: 'running', delivered: 2 });
  expect(getDeliveryIds(receiver).sort()).toEqual(ids);
  await updateEndpoint(operator.asMerchant(paused.id), endpoint, { paused: false });

  expect(await waitForEnd(operator, recovery)).toMatchObject({ status: 'completed', total: 252, delivered: 252 });
});

test.for([
  [{}, 400, 'since'],
  [{ since: '2999-01-01T00:00:00Z' }, 400, 'since'],
  [{ since, merchant_id: 'operator' }, 404, 'merchant_id'],
  [{ since, endpoint_id: 'ep_1' }, 404, 'endpoint_id'],
])('a merchant’s request %j is rejected', async ([body, status, param], { merchant }) => {
  expect(await merchant.post('/v1/recoveries', body)).toMatchObject(expectedError(status, { param }));
});
