import { expect } from 'vitest';
import { waitUntil } from './processes.ts';

/**
 * Starts a database outage while a POST is in flight. Asserts that writes get 503 and store nothing, and that after
 * `endOutage` the POST's 200 is recorded without a second POST.
 */
export async function expectRecoveryFromOutage(payhook, receiver, { startOutage, endOutage, assertDuringOutage }) {
  const merchant = await payhook.createMerchant();
  await merchant.addEndpoint(receiver.url);
  receiver.respond('hang', 200);
  const inFlight = await merchant.publish();
  const { response } = await receiver.waitForRequest();

  await startOutage();
  response.end();
  await waitUntil('the record to fail', () => payhook.output().includes('attempt record failed'));
  const event = { id: 'evt_rejected', merchant_id: merchant.id, type: 'payment.succeeded', data: {} };
  const rejections = await Promise.all([
    payhook.operator.post('/v1/events', event),
    payhook.operator.post('/v1/events/batch', { events: [event] }),
    merchant.post('/v1/webhook_endpoints', { url: receiver.url }),
  ]);
  for (const { status, headers, body } of rejections) {
    expect([status, body.error.code, headers.get('Retry-After')]).toEqual([503, 'store_unavailable', '1']);
  }
  expect((await payhook.operator.get('/healthz')).status).toBe(200);
  await assertDuringOutage(merchant);
  await endOutage();

  expect(await merchant.waitForDelivery(inFlight.deliveryId, 'SUCCESS')).toMatchObject({ attempts: 1 });
  // A 200 would mean that a rejected request had stored the event.
  const accepted = await payhook.operator.post('/v1/events', event);
  expect(accepted.status).toBe(202);
  await merchant.waitForDelivery(accepted.body.deliveries[0].id, 'SUCCESS');
  expect(receiver.requests.map(({ headers }) => headers['webhook-id'])).toEqual([inFlight.id, event.id]);
}

export async function expectReadsToSucceed(merchant) {
  expect((await merchant.get('/v1/deliveries')).body.data).toMatchObject([{ status: 'PENDING' }]);
}
