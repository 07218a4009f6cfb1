import { describe, expect } from 'vitest';
import { expectSuccess } from '../../support/api.ts';
import {
  createInFlightDelivery,
  createRetryingDelivery,
  getDeliveryIds,
  publishMany,
  replayDelivery,
  respondWithRetryAfter,
  sendResponse,
} from '../../support/deliveries.ts';
import {
  advanceClockTo,
  deleteEndpoint,
  finishRetryCycle,
  replayWithResponses,
  runJob,
  test,
  updateEndpoint,
  waitForCompletion,
  waitForEmptyOutbox,
} from './fixtures.ts';

/** More than two pages of the skipping job. */
const BACKLOG_SIZE = 850;

async function countByStopReason({ application }, endpoint) {
  const query = application.context.database.kysely.selectFrom('deliveries').select(['status', 'stop_reason']);
  const rows = await query.where('endpoint_id', '=', endpoint.id).execute();
  const groups = Map.groupBy(rows, ({ status, stop_reason }) => stop_reason ?? status);
  return Object.fromEntries(groups.entries().map(([key, group]) => [key, group.length]));
}

/** Returns a delivery in flight that holds its endpoint's only slot, and the ids of `count` queued deliveries. */
async function createBacklog(payhook, merchant, receiver, count) {
  const blocker = await createInFlightDelivery(merchant, receiver, { max_concurrency: 1 });
  return { ...blocker, queuedIds: await publishMany(payhook, merchant, count) };
}

const findStartedIds = ({ workflows }, ids) => ids.filter((id) => workflows.startedIds.has(id));

test('a retry uses the current URL and headers, and each attempt shows its own URL', async ({
  payhook,
  merchant,
  receiver,
}) => {
  const { id, endpoint, request } = await createInFlightDelivery(merchant, receiver);
  const newUrl = `${receiver.url}/new`;
  await updateEndpoint(merchant, endpoint, { url: newUrl, headers: { 'X-Token': 'new' } });
  sendResponse(request, 500);

  await finishRetryCycle(payhook, merchant, id);
  expect(receiver.requests[1]).toMatchObject({ url: '/hooks/new', headers: { 'x-token': 'new' } });
  await updateEndpoint(merchant, endpoint, { url: receiver.url });
  const { attempt_log } = await replayWithResponses(merchant, receiver, id, [200]);
  expect(attempt_log.map(({ url }) => url)).toEqual([receiver.url, newUrl, receiver.url]);
});

describe('disabling an endpoint', () => {
  test('skips a retry once it is due', async ({ payhook, merchant, receiver }) => {
    const { id, endpoint, request } = await createInFlightDelivery(merchant, receiver);
    await updateEndpoint(merchant, endpoint, { enabled: false });
    sendResponse(request, 500);

    await merchant.waitForDelivery(id, 'RETRYING');
    expect(await finishRetryCycle(payhook, merchant, id)).toMatchObject({
      status: 'SKIPPED',
      stop_reason: 'endpoint_disabled',
      attempts: 1,
    });
  });

  test('does not affect a retry that is due after it is enabled again', async ({ payhook, merchant, receiver }) => {
    const { id, endpoint, next_retry_at } = await createRetryingDelivery(merchant, receiver);
    await updateEndpoint(merchant, endpoint, { enabled: false });
    await runJob(payhook, 'skipping');
    await updateEndpoint(merchant, endpoint, { enabled: true, url: `${receiver.url}/new` });

    expect(await replayWithResponses(merchant, receiver, id, [respondWithRetryAfter])).toMatchObject({
      status: 'RETRYING',
      next_retry_at,
    });
    expect(receiver.requests[1].url).toBe('/hooks/new');
    receiver.respond(200);
    advanceClockTo(payhook, next_retry_at);
    await merchant.waitForDelivery(id, { status: 'SUCCESS', attempts: 3 });
  });

  test('and enabling it resends nothing that was skipped', async ({ payhook, merchant, receiver }) => {
    const { id, endpoint, request } = await createBacklog(payhook, merchant, receiver, 5);
    await updateEndpoint(merchant, endpoint, { enabled: false });
    await runJob(payhook, 'skipping');
    await updateEndpoint(merchant, endpoint, { enabled: true });
    const { deliveryId: laterId } = await merchant.publish();
    sendResponse(request, 200);

    await waitForEmptyOutbox(payhook, endpoint);
    expect(getDeliveryIds(receiver)).toEqual([id, laterId]);
    expect(await countByStopReason(payhook, endpoint)).toEqual({ SUCCESS: 2, endpoint_disabled: 5 });
  });

  test('and enabling it at once leaves each queued delivery sent once or SKIPPED', async ({
    payhook,
    merchant,
    receiver,
  }) => {
    const { endpoint, request } = await createBacklog(payhook, merchant, receiver, 5);
    for (const enabled of [false, true]) await updateEndpoint(merchant, endpoint, { enabled });
    sendResponse(request, 200);

    await waitForEmptyOutbox(payhook, endpoint);
    const { SUCCESS: successCount, endpoint_disabled: skippedCount = 0 } = await countByStopReason(payhook, endpoint);
    expect([successCount + skippedCount, receiver.requests.length]).toEqual([6, successCount]);
  });
});

test.for([
  ['disabled', (merchant, endpoint) => updateEndpoint(merchant, endpoint, { enabled: false })],
  ['deleted', deleteEndpoint],
])(
  'the backlog of a %s endpoint is skipped without starting a workflow',
  async ([endpointStatus, stopEndpoint], { payhook, merchant, receiver }) => {
    const { id, endpoint, request, queuedIds } = await createBacklog(payhook, merchant, receiver, BACKLOG_SIZE);
    await stopEndpoint(merchant, endpoint);
    await runJob(payhook, 'skipping');
    expect(await countByStopReason(payhook, endpoint)).toEqual({
      PENDING: 1,
      [`endpoint_${endpointStatus}`]: BACKLOG_SIZE,
    });

    sendResponse(request, 200);
    await merchant.waitForDelivery(id, 'SUCCESS');
    await waitForEmptyOutbox(payhook, endpoint);
    expect(findStartedIds(payhook, queuedIds)).toEqual([]);
    expect(receiver.requests).toHaveLength(1);
  },
);

describe('deleting an endpoint', () => {
  test('skips a retry that is due in an hour, and completes its workflow', async ({ payhook, merchant, receiver }) => {
    const { id, endpoint } = await createRetryingDelivery(merchant, receiver);
    await deleteEndpoint(merchant, endpoint);

    expect(await merchant.waitForDelivery(id, 'SKIPPED')).toMatchObject({
      stop_reason: 'endpoint_deleted',
      next_retry_at: null,
      attempt_log: [{ url: null }],
    });
    await waitForCompletion(payhook, id);
    expect(receiver.requests).toHaveLength(1);
  });

  test.for([
    [200, 'SUCCESS', null],
    [500, 'SKIPPED', 'endpoint_deleted'],
  ])(
    'during a POST that gets %i drops a pending replay and leaves %s',
    async ([code, status, stop_reason], { payhook, merchant, receiver }) => {
      const { id, endpoint, request } = await createInFlightDelivery(merchant, receiver);
      await replayDelivery(merchant, id);
      await deleteEndpoint(merchant, endpoint);
      await runJob(payhook, 'skipping');
      sendResponse(request, code);

      await waitForCompletion(payhook, id);
      await waitForEmptyOutbox(payhook, endpoint);
      expect(await merchant.getDelivery(id)).toMatchObject({ status, stop_reason, attempts: 1 });
    },
  );
});

describe('erasing', () => {
  test('a merchant with a backlog starts no workflow', async ({ payhook, merchant, receiver }) => {
    const { id, endpoint, request, queuedIds } = await createBacklog(payhook, merchant, receiver, 120);
    await expectSuccess(payhook.operator.delete(`/v1/merchants/${merchant.id}`));
    await runJob(payhook, 'erasures');
    sendResponse(request, 500);

    await waitForCompletion(payhook, id);
    await waitForEmptyOutbox(payhook, endpoint);
    expect(await countByStopReason(payhook, endpoint)).toEqual({});
    expect(findStartedIds(payhook, queuedIds)).toEqual([]);
  });

  test('a queued event starts no workflow', async ({ payhook, merchant, receiver }) => {
    const { endpoint, request } = await createInFlightDelivery(merchant, receiver, { max_concurrency: 1 });
    const { id: eventId, deliveryId } = await merchant.publish();
    await expectSuccess(payhook.operator.delete(`/v1/events/${eventId}`));
    sendResponse(request, 200);

    await waitForEmptyOutbox(payhook, endpoint);
    expect(findStartedIds(payhook, [deliveryId])).toEqual([]);
  });

  test.for(['events', 'merchants'])(
    'through /v1/%s completes the workflow of a RETRYING delivery',
    async (collection, { payhook, merchant, receiver }) => {
      const { id, eventId } = await createRetryingDelivery(merchant, receiver);
      await expectSuccess(
        payhook.operator.delete(`/v1/${collection}/${collection === 'events' ? eventId : merchant.id}`),
      );

      await waitForCompletion(payhook, id);
      expect(receiver.requests).toHaveLength(1);
    },
  );
});
