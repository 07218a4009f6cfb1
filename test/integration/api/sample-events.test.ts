import { expect } from 'vitest';
import { expectSuccess } from '../../support/api.ts';
import { test } from './fixtures.ts';
import { expectedError } from './support.ts';

test('a sample event has a new payment or the given data, and is forbidden in live mode', async ({
  merchant,
  launch,
}) => {
  const sendSample = async (body) =>
    expectSuccess(merchant.get(`/v1/events/${(await expectSuccess(merchant.post('/v1/sample_events', body))).id}`));
  const [first, second] = [await sendSample({ type: 'payment.paid' }), await sendSample({ type: 'payment.paid' })];

  expect(first.payment_id).not.toBe(second.payment_id);
  expect((await sendSample('{"type":"payment.paid","data":{"amount":1.10}}')).body).toContain('{"amount":1.10}');
  expect(await merchant.post('/v1/sample_events', { type: 'payment.payed' })).toMatchObject(
    expectedError(400, { param: 'type' }),
  );
  const liveMerchant = await (await launch({}, { mode: 'live' })).createMerchant();
  expect(await liveMerchant.post('/v1/sample_events', { type: 'payment.paid' })).toMatchObject(
    expectedError(403, { code: 'live_mode' }),
  );
});
