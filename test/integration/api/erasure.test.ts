import { randomUUID } from 'node:crypto';
import { describe, expect } from 'vitest';
import { runInTransaction } from '../../../src/services/context.ts';
import { beginMerchantErasure, createMerchantEraser, REMOVAL_PAGE_SIZE } from '../../../src/services/erasure.ts';
import { expireEvents } from '../../../src/services/retention.ts';
import { expectSuccess } from '../../support/api.ts';
import { createTest } from '../../support/in-process.ts';
import {
  buildEvent,
  buildList,
  countRows,
  createCanary,
  DAY_MS,
  dumpDatabase,
  expectedError,
  findLeaks,
  listAll,
  listIds,
} from './support.ts';

const test = createTest({ PAYHOOK_RETRY_SCHEDULE: '1h', PAYHOOK_RETENTION: '30d', PAYHOOK_SWEEP_INTERVAL: '100ms' });

/** With this, the maintenance jobs run only at start-up. */
const NO_SWEEPS = { PAYHOOK_SWEEP_INTERVAL: '1d' };

const respondWithBody = (status: number, body: string) => (request) =>
  void request.response.writeHead(status).end(body);
const waitForWorkflowClose = (payhook, id: string) => expect.poll(() => payhook.workflows.isRunning(id)).toBe(false);
const publishBatch = (payhook, events: object[]) =>
  expectSuccess(payhook.operator.post('/v1/events/batch', { events }));

describe('erasure', () => {
  test('of an event terminates its delivery, and removes its body and responses', async ({
    payhook,
    merchant,
    receiver,
  }) => {
    const canaries = ['order', 'body', 'response'].map(createCanary);
    await merchant.addEndpoint(receiver.url);
    const otherEvent = await merchant.publish();
    await merchant.waitForDelivery(otherEvent.deliveryId, 'SUCCESS');
    receiver.respond(respondWithBody(500, canaries[2]));
    const event = await merchant.publish({ data: { merchant_order_id: canaries[0], long: canaries[1].repeat(1000) } });
    await merchant.waitForDelivery(event.deliveryId, 'RETRYING');
    expect(findLeaks(await dumpDatabase(payhook.env), canaries)).toEqual(canaries);

    expect((await payhook.operator.delete(`/v1/events/${event.id}`)).status).toBe(204);
    expect(findLeaks(await dumpDatabase(payhook.env), canaries)).toEqual([]);
    expect(await merchant.get(`/v1/deliveries/${event.deliveryId}`)).toMatchObject(expectedError(404));
    expect(listIds(await listAll(merchant, '/v1/events'))).toEqual([otherEvent.id]);
    await waitForWorkflowClose(payhook, event.deliveryId);
    expect(receiver.requests).toHaveLength(2);
  });

  test('during a POST prevents the response from being stored', async ({ payhook, merchant, receiver }) => {
    const responseBody = createCanary('response');
    await merchant.addEndpoint(receiver.url);
    receiver.respond('hang');
    const event = await merchant.publish();
    const request = await receiver.waitForRequest();
    await expectSuccess(payhook.operator.delete(`/v1/events/${event.id}`));
    request.response.writeHead(500).end(responseBody);

    await waitForWorkflowClose(payhook, event.deliveryId);
    expect(findLeaks(await dumpDatabase(payhook.env), [responseBody])).toEqual([]);
  });

  test('of a merchant removes all of its data, and none of another merchant', async ({
    payhook,
    merchant,
    receiver,
  }) => {
    const { operator } = payhook;
    const canaries = ['name', 'path', 'description', 'body', 'response'].map(createCanary);
    const [name, path, description, body, responseBody] = canaries;
    const otherEvent = await merchant.publish();
    const erased = await payhook.createMerchant({ name });
    const events = buildList(3 * REMOVAL_PAGE_SIZE, (index) =>
      buildEvent(erased, { data: { payment_id: `${body}-${index}` } }),
    );
    await publishBatch(payhook, events);
    const settings = { url: `${receiver.url}/${path}`, description };
    await expectSuccess(erased.post('/v1/webhook_endpoints', settings, { 'Idempotency-Key': 'a' }));
    await expectSuccess(operator.post(`/v1/merchants/${erased.id}/keys`, {}, { 'Idempotency-Key': randomUUID() }));
    receiver.respond(respondWithBody(500, responseBody));
    const { deliveryId } = await erased.publish();
    await erased.waitForDelivery(deliveryId, 'RETRYING');
    const tables = ['api_keys', 'idempotency_keys', 'events', 'deliveries'];
    expect(await countRows(payhook, erased, tables)).toEqual([2, 2, events.length + 1, 1]);

    expect((await operator.delete(`/v1/merchants/${erased.id}`)).status).toBe(204);
    expect(await countRows(payhook, erased, tables)).toEqual([0, 0, 0, 0]);
    expect(findLeaks(await dumpDatabase(payhook.env), canaries)).toEqual([]);
    const endpoints = payhook.application.context.database.kysely
      .selectFrom('endpoints')
      .select('encrypted_credentials');
    expect(await endpoints.where('merchant_id', '=', erased.id).execute()).toEqual([{ encrypted_credentials: null }]);
    expect(await erased.get('/v1/me')).toMatchObject(expectedError(401));
    expect(await operator.post('/v1/events', buildEvent(erased))).toMatchObject(expectedError(404));
    await waitForWorkflowClose(payhook, deliveryId);
    expect(listIds(await listAll(merchant, '/v1/events'))).toEqual([otherEvent.id]);
  });

  test('that is concurrent with publishing leaves no event', async ({ payhook, merchant, receiver }) => {
    await merchant.addEndpoint(receiver.url, { enabled: false });
    async function publishUntilRejected() {
      for (;;) {
        const { status } = await payhook.operator.post('/v1/events', buildEvent(merchant));
        if (status !== 202) return status;
      }
    }
    const publishers = buildList(4, publishUntilRejected);
    await merchant.publish();
    await expectSuccess(payhook.operator.delete(`/v1/merchants/${merchant.id}`));

    expect(await Promise.all(publishers)).toEqual([404, 404, 404, 404]);
    expect(await countRows(payhook, merchant, ['events', 'deliveries'])).toEqual([0, 0]);
  });

  test('that was interrupted is resumed by the erasure job', async ({ payhook, merchant }) => {
    const { id } = await merchant.publish();
    await runInTransaction(payhook.application.context, (context) => beginMerchantErasure(context, merchant.id));

    await expect.poll(() => payhook.operator.get(`/v1/events/${id}`)).toMatchObject(expectedError(404));
  });
});

describe('retention', () => {
  async function launchWithMerchant(launch, env = {}) {
    const payhook = await launch(env);
    return { payhook, clock: payhook.clock, merchant: await payhook.createMerchant() };
  }

  test('removes an expired event once all its deliveries are terminal, and no other event', async ({
    launch,
    receiver,
  }) => {
    const { clock, merchant } = await launchWithMerchant(launch, {
      PAYHOOK_RETRY_SCHEDULE: '12h',
      PAYHOOK_RETENTION: '3h',
    });
    await merchant.addEndpoint(receiver.url);
    await merchant.addEndpoint(`${receiver.url}/down`, { events: ['payment.failed'] });
    receiver.respond(({ url }) => (url.endsWith('down') ? 500 : 200));
    const [retrying, expired] = [await merchant.publish({ type: 'payment.failed' }), await merchant.publish()];
    const retryingId = retrying.deliveries[1].id;
    await merchant.waitForDelivery(retryingId, 'RETRYING');
    for (const event of [retrying, expired]) await merchant.waitForDelivery(event.deliveryId, 'SUCCESS');
    clock.advance(3600_000);
    const recent = await merchant.publish();
    await merchant.waitForDelivery(recent.deliveryId, 'SUCCESS');
    const listEventIds = async () => listIds(await listAll(merchant, '/v1/events'));

    clock.advance(2.5 * 3600_000);
    await expect.poll(listEventIds).toEqual([recent.id, retrying.id]);
    expect(await merchant.get(`/v1/deliveries/${expired.deliveryId}`)).toMatchObject(expectedError(404));
    expect((await merchant.getDelivery(retrying.deliveryId)).attempt_log).toHaveLength(1);

    await expectSuccess(merchant.post(`/v1/deliveries/${retryingId}/cancel`));
    await expect.poll(listEventIds).toEqual([recent.id]);
  });

  test('removes expired idempotent responses and sign-in tokens, and no API key', async ({ launch }) => {
    const { payhook, clock, merchant } = await launchWithMerchant(launch);
    const createLink = () =>
      expectSuccess(
        payhook.operator.post(`/v1/merchants/${merchant.id}/sign_in_links`, {}, { 'Idempotency-Key': randomUUID() }),
      );
    await createLink();
    clock.advance(DAY_MS);
    await createLink();

    await expect.poll(() => countRows(payhook, merchant, ['api_keys', 'idempotency_keys'])).toEqual([2, 1]);
  });

  test('removes a deleted endpoint’s row with its last delivery, and by default no audit entry', async ({
    launch,
    receiver,
  }) => {
    const { payhook, clock, merchant } = await launchWithMerchant(launch);
    const [deleted, retained] = await Promise.all(
      buildList(2, () => merchant.addEndpoint(receiver.url, { enabled: false })),
    );
    await merchant.publish();
    await expectSuccess(merchant.delete(`/v1/webhook_endpoints/${deleted.id}`));
    const auditLog = await listAll(merchant, '/v1/audit_log');
    expect(await countRows(payhook, merchant, ['endpoints', 'deliveries'])).toEqual([2, 2]);

    clock.advance(3650 * DAY_MS);
    await expect.poll(() => countRows(payhook, merchant, ['endpoints', 'deliveries'])).toEqual([1, 0]);
    expect(listIds(await listAll(merchant, '/v1/webhook_endpoints'))).toEqual([retained.id]);
    expect(await listAll(merchant, '/v1/audit_log')).toEqual(auditLog);
  });

  test('removes the audit entries that are older than PAYHOOK_AUDIT_RETENTION', async ({ launch, receiver }) => {
    const { clock, merchant } = await launchWithMerchant(launch, { PAYHOOK_AUDIT_RETENTION: '400d' });
    clock.advance(2 * DAY_MS);
    await merchant.addEndpoint(receiver.url);
    clock.advance(399 * DAY_MS);

    await expect.poll(() => listAll(merchant, '/v1/audit_log')).toMatchObject([{ action: 'endpoint.created' }]);
  });
});

describe('a removal of many events', () => {
  const { signal } = new AbortController();

  /** Publishes 120 events, and returns a context that records the number of events after each transaction. */
  async function createRecordingContext(launch) {
    const payhook = await launch(NO_SWEEPS);
    const merchant = await payhook.createMerchant();
    await publishBatch(
      payhook,
      buildList(120, () => buildEvent(merchant)),
    );
    const { context } = payhook.application;
    const eventCounts = [];
    async function runTransaction(work) {
      const result = await context.database.runTransaction(work);
      eventCounts.push(...(await countRows(payhook, merchant, ['events'])));
      return result;
    }
    return {
      payhook,
      merchant,
      eventCounts,
      context: { ...context, database: { ...context.database, runTransaction } },
    };
  }

  test('by retention takes 25 events per transaction', async ({ launch }) => {
    const { payhook, context, eventCounts } = await createRecordingContext(launch);
    payhook.clock.advance(DAY_MS);
    await expireEvents(context, 0, signal);

    expect(eventCounts).toEqual([95, 70, 45, 20, 0]);
  });

  test('by erasure takes 25 events per transaction, in one loop however often it is retried', async ({ launch }) => {
    const { payhook, merchant, context, eventCounts } = await createRecordingContext(launch);
    await runInTransaction(payhook.application.context, (inner) => beginMerchantErasure(inner, merchant.id));
    const eraseMerchant = createMerchantEraser(context, signal);
    await Promise.all(buildList(5, () => eraseMerchant(merchant.id)));

    // The last transaction deletes the merchant's row.
    expect(eventCounts).toEqual([95, 70, 45, 20, 0, 0]);
  });
});
