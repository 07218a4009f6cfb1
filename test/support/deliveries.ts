import { join } from 'node:path';
import type { Client } from '@temporalio/client';
import Database from 'better-sqlite3';
import { expectSuccess } from './api.ts';
import { query } from './postgres.ts';
import { waitUntil } from './processes.ts';
import { type ReceivedRequest, startReceiver } from './receiver.ts';

/** Returns a response handler that sends `status`, `headers` and `body`. */
export const respondWith =
  (status: number, headers = {}, body?: string | Buffer) =>
  ({ response }) =>
    void response.writeHead(status, headers).end(body);

/** Delays the next retry by one hour, however short `PAYHOOK_RETRY_SCHEDULE` is. */
export const respondWithRetryAfter = respondWith(503, { 'Retry-After': '3600' });

/** Responds to a request that the receiver holds. */
export const sendResponse = ({ response }, status: number) => void response.writeHead(status).end();

/** Registers an endpoint and publishes one event to it. */
export async function createDelivery(merchant, url: string, settings = {}) {
  const endpoint = await merchant.addEndpoint(url, settings);
  const { id: eventId, deliveryId: id } = await merchant.publish();
  return { id, eventId, endpoint, endpointPath: `/v1/webhook_endpoints/${endpoint.id}` };
}

/** Returns a RETRYING delivery with one attempt. `receiver` then responds with 200. */
export async function createRetryingDelivery(merchant, receiver) {
  receiver.respond(respondWithRetryAfter);
  const delivery = await createDelivery(merchant, receiver.url);
  const { next_retry_at } = await merchant.waitForDelivery(delivery.id, 'RETRYING');
  receiver.respond(200);
  return { ...delivery, next_retry_at };
}

/** Returns a delivery with its first `request`, which has no response yet. `receiver` then responds with 200. */
export async function createInFlightDelivery(merchant, receiver, settings = {}) {
  const requestCount = receiver.requests.length;
  receiver.respond('hang', 200);
  const delivery = await createDelivery(merchant, receiver.url, settings);
  return { ...delivery, request: await receiver.waitForRequest(requestCount + 1) };
}

/** Publishes one event per element of `merchants` in one batch, and returns the delivery ids. */
export async function publishToMerchants(payhook, merchants: { id: string }[]): Promise<string[]> {
  const events = merchants.map(({ id }) => ({ merchant_id: id, type: 'payment.paid', data: {} }));
  const { data } = await expectSuccess(payhook.operator.post('/v1/events/batch', { events }));
  return data.flatMap((event) => event.deliveries.map(({ id }) => id));
}

export const publishMany = (payhook, merchant, count: number) =>
  publishToMerchants(payhook, Array(count).fill(merchant));

export async function waitForDeliveries(merchant, ids: string[], expected) {
  for (const id of ids) await merchant.waitForDelivery(id, expected);
}

export const replayDelivery = (merchant, id: string) => expectSuccess(merchant.post(`/v1/deliveries/${id}/replay`));
export const cancelDelivery = (merchant, id: string) => expectSuccess(merchant.post(`/v1/deliveries/${id}/cancel`));

/** Returns an enabled endpoint, and the ids of `count` deliveries that were skipped while it was disabled. */
export async function createSkippedDeliveries(payhook, merchant, receiver, count: number, settings = {}) {
  const endpoint = await merchant.addEndpoint(receiver.url, { enabled: false, ...settings });
  const ids = await publishMany(payhook, merchant, count);
  await expectSuccess(merchant.patch(`/v1/webhook_endpoints/${endpoint.id}`, { enabled: true }));
  return { endpoint, ids };
}

/** By default `range` includes every delivery of `endpoint`. */
export const requestRecovery = (merchant, endpoint, range = {}) =>
  merchant.post(`/v1/webhook_endpoints/${endpoint.id}/recover`, { since: '2020-01-01T00:00:00Z', ...range });
export const getRecovery = (merchant, { id }) => expectSuccess(merchant.get(`/v1/recoveries/${id}`));

export const getAttemptNumbers = ({ requests }) => requests.map(({ headers }) => Number(headers['x-pgw-attempt']));
export const getDeliveryIds = ({ requests }) => requests.map(({ headers }) => headers['x-pgw-delivery-id']);
export const getTriggers = ({ attempt_log }) => attempt_log.map(({ trigger }) => trigger);

/** Waits until the workflow `id` has closed, and returns its status name. */
export const waitForWorkflowClose = (temporal: Client, id: string) =>
  waitUntil(`the workflow of ${id} to close`, async () => {
    const { status } = await temporal.workflow.getHandle(id).describe();
    return status.name !== 'RUNNING' && status.name;
  });

/** Dispatches another merchant's delivery twice in sequence, by which time any POST that was admitted has been sent. */
export async function waitForControlDelivery(payhook) {
  const [merchant, receiver] = [await payhook.createMerchant(), await startReceiver()];
  await using cleanup = new AsyncDisposableStack();
  cleanup.defer(receiver.close);
  const { id } = await createDelivery(merchant, receiver.url);
  await merchant.waitForDelivery(id, 'SUCCESS');
  await replayDelivery(merchant, id);
  await merchant.waitForDelivery(id, { attempts: 2 });
}

/** Holds all further requests without a response. `open` are those in flight, and `peak` is their maximum count. */
export function holdRequests(receiver) {
  const held = { open: new Set<ReceivedRequest>(), peak: 0 };
  receiver.respond((request: ReceivedRequest) => {
    held.peak = Math.max(held.peak, held.open.add(request).size);
    request.response.on('close', () => held.open.delete(request));
  });
  return Object.assign(held, {
    waitForCount: (count: number) => waitUntil(`${count} open requests`, () => held.open.size >= count),
    releaseAll(status: number) {
      for (const request of held.open) sendResponse(request, status);
      held.open.clear();
    },
  });
}

/** Executes `statement` on a separate connection to the database of `env`. */
export async function runSql({ env }, statement: string) {
  if (env.PAYHOOK_DATABASE_URL) await query(env.PAYHOOK_DATABASE_URL, statement);
  else new Database(join(env.PAYHOOK_DATA_DIR, 'payhook.db'), { timeout: 30_000 }).exec(statement).close();
}
