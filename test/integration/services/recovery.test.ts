import { describe, expect } from 'vitest';
import { expectSuccess } from '../../support/api.ts';
import {
  cancelDelivery,
  createDelivery,
  createInFlightDelivery,
  createRetryingDelivery,
  createSkippedDeliveries,
  getDeliveryIds,
  getRecovery,
  getTriggers,
  publishMany,
  requestRecovery,
  respondWithRetryAfter,
  sendResponse,
  waitForDeliveries,
} from '../../support/deliveries.ts';
import { waitUntil } from '../../support/processes.ts';
import {
  deleteEndpoint,
  finishRetryCycle,
  MINUTE_MS,
  replayWithResponses,
  runJob,
  sendTestEvent,
  test,
  updateEndpoint,
} from './fixtures.ts';

const SERIAL = { max_concurrency: 1 };

const startRecovery = (merchant, endpoint, range?) => expectSuccess(requestRecovery(merchant, endpoint, range));

const waitForRecovery = (payhook, merchant, recovery) =>
  waitUntil(`recovery ${recovery.id} to end`, async () => {
    await runJob(payhook, 'recoveries');
    const progress = await getRecovery(merchant, recovery);
    return progress.status !== 'running' && progress;
  });

const runRecovery = async (payhook, merchant, endpoint, range?) =>
  waitForRecovery(payhook, merchant, await startRecovery(merchant, endpoint, range));

/** Returns a time that is after all earlier changes, and before all later ones. */
function markTime({ clock }) {
  clock.advance(2000);
  return new Date(clock.now() - 1000).toISOString();
}

describe('the range of a recovery', () => {
  test('matches FAILED, SKIPPED and RETRYING deliveries, but no test event', async ({
    payhook,
    merchant,
    receiver,
  }) => {
    const { endpoint, ids: skippedIds } = await createSkippedDeliveries(payhook, merchant, receiver, 1);
    async function publishWithResponse(response) {
      receiver.respond(response);
      return (await merchant.waitForDelivery((await merchant.publish()).deliveryId, { attempts: 1 })).id;
    }
    const failedId = await publishWithResponse(400);
    await finishRetryCycle(payhook, merchant, failedId);
    await merchant.waitForDelivery((await sendTestEvent(merchant, endpoint)).delivery_id, 'FAILED');
    const expectedIds = [...skippedIds, failedId, await publishWithResponse(respondWithRetryAfter)];
    await cancelDelivery(merchant, await publishWithResponse(respondWithRetryAfter));
    await publishWithResponse(200);
    receiver.requests.length = 0;

    expect(await runRecovery(payhook, merchant, endpoint)).toMatchObject({
      status: 'completed',
      total: 3,
      replayed: 3,
    });
    expect(getDeliveryIds(receiver).sort()).toEqual(expectedIds);
    await waitForDeliveries(merchant, expectedIds, 'SUCCESS');
  });

  test('includes since, and excludes until and other endpoints', async ({ payhook, merchant, receiver }) => {
    const endpoint = await merchant.addEndpoint(receiver.url, { enabled: false });
    await merchant.addEndpoint(receiver.url, { enabled: false });
    const skipped = [];
    while (skipped.length < 4) {
      skipped.push(await merchant.getDelivery((await merchant.publish()).deliveryId));
      payhook.clock.advance(1);
    }
    await updateEndpoint(merchant, endpoint, { enabled: true });

    await runRecovery(payhook, merchant, endpoint, { since: skipped[1].created_at, until: skipped[3].created_at });
    expect(getDeliveryIds(receiver).sort()).toEqual([skipped[1].id, skipped[2].id]);
  });

  test.for([
    ['was skipped', 'SKIPPED'],
    ['became FAILED', 'FAILED'],
    ['had a failed attempt', 'RETRYING'],
  ])('matches an older delivery that %s in it', async ([, status], { payhook, merchant, receiver }) => {
    const { id, endpoint } = await createRetryingDelivery(merchant, receiver);
    const [emptySince, since] = [markTime(payhook), markTime(payhook)];
    receiver.respond(500);
    await updateEndpoint(merchant, endpoint, { enabled: status !== 'SKIPPED' });
    if (status === 'RETRYING') await replayWithResponses(merchant, receiver, id, [500]);
    else await finishRetryCycle(payhook, merchant, id);
    expect(await merchant.getDelivery(id)).toMatchObject({ status });
    await updateEndpoint(merchant, endpoint, { enabled: true });
    const until = markTime(payhook);
    receiver.respond(200);

    for (const range of [{ since: emptySince, until: since }, { since: until }]) {
      expect(await startRecovery(merchant, endpoint, range)).toMatchObject({
        status: 'completed',
        total: 0,
        replayed: 0,
      });
    }
    expect(await runRecovery(payhook, merchant, endpoint, { since, until })).toMatchObject({ total: 1, replayed: 1 });
    expect(await merchant.getDelivery(id)).toMatchObject({ status: 'SUCCESS' });
  });

  test('still matches a delivery whose replay was skipped after it', async ({ payhook, merchant, receiver }) => {
    const { id, endpoint } = await createRetryingDelivery(merchant, receiver);
    const since = markTime(payhook);
    await updateEndpoint(merchant, endpoint, { enabled: false, ...SERIAL });
    await finishRetryCycle(payhook, merchant, id);
    await updateEndpoint(merchant, endpoint, { enabled: true });
    const range = { since, until: markTime(payhook) };

    receiver.respond('hang', 200);
    await merchant.publish();
    const blockingRequest = await receiver.waitForRequest(2);
    await startRecovery(merchant, endpoint, range);
    await updateEndpoint(merchant, endpoint, { enabled: false });
    await runJob(payhook, 'skipping');
    await updateEndpoint(merchant, endpoint, { enabled: true });
    sendResponse(blockingRequest, 200);

    expect(await runRecovery(payhook, merchant, endpoint, range)).toMatchObject({ total: 1, replayed: 1 });
  });
});

describe('a recovery', () => {
  test('replays once, and leaves a failure to the new retry cycle', async ({ payhook, merchant, receiver }) => {
    const { endpoint, ids } = await createSkippedDeliveries(payhook, merchant, receiver, 1);
    receiver.respond(500);

    expect(await runRecovery(payhook, merchant, endpoint)).toMatchObject({ status: 'completed', replayed: 1 });
    expect(getTriggers(await finishRetryCycle(payhook, merchant, ids[0]))).toEqual([
      'replay',
      'scheduled',
      'scheduled',
    ]);
  });

  test('shows its progress, stops at a 410, and can be repeated for the rest', async ({
    payhook,
    merchant,
    receiver,
  }) => {
    const { endpoint, ids } = await createSkippedDeliveries(payhook, merchant, receiver, 5, SERIAL);
    const range = { until: markTime(payhook) };
    receiver.respond(200, 200, 'hang', 200);
    const recovery = await startRecovery(merchant, endpoint, range);
    const thirdRequest = await receiver.waitForRequest(3);
    expect(await getRecovery(merchant, recovery)).toMatchObject({ status: 'running', total: 5, replayed: 2 });

    sendResponse(thirdRequest, 410);
    expect(await waitForRecovery(payhook, merchant, recovery)).toMatchObject({
      status: 'stopped',
      total: 5,
      replayed: 3,
    });
    await waitForDeliveries(merchant, ids.slice(3), { status: 'SKIPPED', attempts: 0 });

    await updateEndpoint(merchant, endpoint, { enabled: true });
    expect(await runRecovery(payhook, merchant, endpoint, range)).toMatchObject({ total: 3, replayed: 3 });
    expect(getDeliveryIds(receiver).slice(3)).toEqual(ids.slice(2));
  });

  test('stops when the endpoint is deleted', async ({ payhook, merchant, receiver }) => {
    const { endpoint, ids } = await createSkippedDeliveries(payhook, merchant, receiver, 5, SERIAL);
    receiver.respond('hang');
    const recovery = await startRecovery(merchant, endpoint);
    const request = await receiver.waitForRequest();
    await deleteEndpoint(merchant, endpoint);
    sendResponse(request, 200);

    await merchant.waitForDelivery(ids[0], 'SUCCESS');
    await waitForDeliveries(merchant, ids.slice(1), { status: 'SKIPPED', stop_reason: 'endpoint_deleted' });
    expect(await getRecovery(merchant, recovery)).toMatchObject({ status: 'stopped', total: 5, replayed: 1 });
  });

  test('queues at most two pages at a time', async ({ payhook, merchant, receiver }) => {
    const { endpoint, ids } = await createSkippedDeliveries(payhook, merchant, receiver, 405, SERIAL);
    receiver.respond(200, 200, 'hang');
    expect(await startRecovery(merchant, endpoint)).toMatchObject({ status: 'running', total: 405 });
    await receiver.waitForRequest(3);
    for (let count = 0; count < 3; count++) await runJob(payhook, 'recoveries');

    expect(await merchant.getDelivery(ids[399])).toMatchObject({ status: 'PENDING' });
    expect(await merchant.getDelivery(ids[400])).toMatchObject({ status: 'SKIPPED' });
  });

  test('continues with its next page after a restart', async ({ launch, receiver }) => {
    const stopped = await launch();
    const merchant = await stopped.createMerchant();
    const { endpoint, ids } = await createSkippedDeliveries(stopped, merchant, receiver, 205, SERIAL);
    receiver.respond('hang', 200);
    const recovery = await startRecovery(merchant, endpoint);
    await receiver.waitForRequest();
    await stopped.stop();

    const payhook = await launch(stopped.env);
    const api = payhook.operator.asMerchant(merchant.id);
    // The lease of the interrupted POST expires, and that POST is sent again.
    payhook.clock.advance(MINUTE_MS);
    await updateEndpoint(api, endpoint, { max_concurrency: 64 });
    expect(await waitForRecovery(payhook, api, recovery)).toMatchObject({
      status: 'completed',
      total: 205,
      replayed: 205,
    });
    expect(getDeliveryIds(receiver).slice(1).sort()).toEqual(ids);
  });

  test('does not count a delivery that is cancelled before its replay', async ({ payhook, merchant, receiver }) => {
    const { endpoint, ids } = await createSkippedDeliveries(payhook, merchant, receiver, 3, SERIAL);
    receiver.respond('hang', 200);
    const recovery = await startRecovery(merchant, endpoint);
    const request = await receiver.waitForRequest();
    await cancelDelivery(merchant, ids[1]);
    sendResponse(request, 200);

    expect(await waitForRecovery(payhook, merchant, recovery)).toMatchObject({
      status: 'completed',
      total: 2,
      replayed: 2,
    });
    expect(getDeliveryIds(receiver)).toEqual([ids[0], ids[2]]);
  });

  test('leaves out a first attempt in flight', async ({ merchant, receiver }) => {
    const { endpoint } = await createInFlightDelivery(merchant, receiver);
    expect(await startRecovery(merchant, endpoint)).toMatchObject({ status: 'completed', total: 0, replayed: 0 });
  });

  test('replays a retry in flight after its response', async ({ payhook, merchant, receiver }) => {
    receiver.respond(500, 'hang', 200);
    const { id, endpoint } = await createDelivery(merchant, receiver.url);
    await merchant.waitForDelivery(id, 'RETRYING');
    payhook.clock.advance(12 * MINUTE_MS);
    const retryRequest = await receiver.waitForRequest(2);
    const recovery = await startRecovery(merchant, endpoint);
    await runJob(payhook, 'recoveries');
    expect(await getRecovery(merchant, recovery)).toMatchObject({ status: 'running', total: 1, replayed: 0 });
    sendResponse(retryRequest, 500);

    expect(await waitForRecovery(payhook, merchant, recovery)).toMatchObject({
      status: 'completed',
      total: 1,
      replayed: 1,
    });
    expect(getTriggers(await merchant.getDelivery(id))).toEqual(['scheduled', 'scheduled', 'replay']);
  });
});

describe('two recoveries of one endpoint', () => {
  test('with overlapping ranges: the second gets a 409 that names the first', async ({
    payhook,
    merchant,
    receiver,
  }) => {
    const { endpoint, ids } = await createSkippedDeliveries(payhook, merchant, receiver, 4, SERIAL);
    receiver.respond(200, 'hang', 200);
    const responses = await Promise.all([requestRecovery(merchant, endpoint), requestRecovery(merchant, endpoint)]);
    const [accepted, rejected] = responses.toSorted((a, b) => a.status - b.status);
    const recovery = accepted.body;
    expect([accepted.status, rejected.status]).toEqual([202, 409]);
    expect(rejected.body.error).toMatchObject({
      code: 'recovery_in_progress',
      message: expect.stringContaining(recovery.id),
    });

    const secondRequest = await receiver.waitForRequest(2);
    await runJob(payhook, 'recoveries');
    expect(await getRecovery(merchant, recovery)).toMatchObject({ status: 'running', total: 4, replayed: 1 });
    sendResponse(secondRequest, 200);
    expect(await waitForRecovery(payhook, merchant, recovery)).toMatchObject({
      status: 'completed',
      total: 4,
      replayed: 4,
    });
    expect(getDeliveryIds(receiver)).toEqual(ids);
    expect(await startRecovery(merchant, endpoint)).toMatchObject({ status: 'completed', total: 0 });
  });

  test('with adjacent ranges run concurrently, and replay a delivery that is in both once', async ({
    payhook,
    merchant,
    receiver,
  }) => {
    const { id: sharedId, endpoint } = await createRetryingDelivery(merchant, receiver);
    await updateEndpoint(merchant, endpoint, { enabled: false, ...SERIAL });
    const earlierIds = await publishMany(payhook, merchant, 2);
    const boundary = markTime(payhook);
    const laterIds = await publishMany(payhook, merchant, 2);
    await updateEndpoint(merchant, endpoint, { enabled: true });
    await replayWithResponses(merchant, receiver, sharedId, [500]);
    receiver.requests.length = 0;

    receiver.respond('hang', 200);
    const recoveries = [
      await startRecovery(merchant, endpoint, { until: boundary }),
      await startRecovery(merchant, endpoint, { since: boundary }),
    ];
    expect(recoveries).toMatchObject([{ status: 'running' }, { status: 'running' }]);
    sendResponse(await receiver.waitForRequest(), 200);

    expect(await Promise.all(recoveries.map((recovery) => waitForRecovery(payhook, merchant, recovery)))).toMatchObject(
      [
        { status: 'completed', total: 3, replayed: 3 },
        { status: 'completed', total: 2, replayed: 2 },
      ],
    );
    expect(getDeliveryIds(receiver)).toEqual([sharedId, ...earlierIds, ...laterIds]);
  });
});

test('with a direct first attempt, only the replays that fail get a workflow', async ({ launch, receiver }) => {
  const payhook = await launch({ PAYHOOK_FIRST_ATTEMPT: 'direct', PAYHOOK_RETRY_SCHEDULE: '1h' });
  const merchant = await payhook.createMerchant();
  const endpoint = await merchant.addEndpoint(receiver.url, { enabled: false, max_concurrency: 1 });
  const [first, second] = [await merchant.publish(), await merchant.publish()];
  receiver.respond(200, 500, 200);
  await expectSuccess(merchant.patch(`/v1/webhook_endpoints/${endpoint.id}`, { enabled: true }));
  await expectSuccess(merchant.post('/v1/recoveries', { since: endpoint.created_at }));

  await merchant.waitForDelivery(first.deliveryId, 'SUCCESS');
  await merchant.waitForDelivery(second.deliveryId, { status: 'RETRYING', has_workflow: true });
  expect([...payhook.workflows.startedIds]).toEqual([second.deliveryId]);
  payhook.clock.advance(2 * 3600_000);
  await merchant.waitForDelivery(second.deliveryId, { status: 'SUCCESS', attempts: 2 });
});
