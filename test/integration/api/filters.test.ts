import { expect } from 'vitest';
import { expectSuccess } from '../../support/api.ts';
import { test } from './fixtures.ts';
import { buildList, expectedError } from './support.ts';

const LARGE_AMOUNT = { path: 'amount', op: 'gte', value: '1000' };

test('publish, replay, preview and routing agree on a filter', async ({ merchant, receiver }) => {
  const early = await merchant.publish({ data: { amount: 5000 } });
  const endpoint = await merchant.addEndpoint(receiver.url, { filter: [LARGE_AMOUNT], events: ['payment.succeeded'] });
  const path = `/v1/webhook_endpoints/${endpoint.id}`;
  const small = await merchant.publish({ data: { amount: '999.99' } });
  const other = await merchant.publish({ type: 'payment.failed' });
  const large = await merchant.publish({ data: { amount: '1e3' } });
  const getRoute = async ({ id }) => (await expectSuccess(merchant.get(`/v1/events/${id}/routing`))).data[0];

  expect([endpoint.filter, small.deliveries, large.deliveries.length]).toEqual([[LARGE_AMOUNT], [], 1]);
  expect(await merchant.post(`/v1/events/${small.id}/replay`)).toMatchObject(
    expectedError(409, { code: 'no_endpoint' }),
  );
  expect((await expectSuccess(merchant.post(`${path}/preview_filter`, { filter: [LARGE_AMOUNT] }))).data).toMatchObject(
    [
      { event_id: large.id, matches: true, failed_condition: null },
      { event_id: small.id, matches: false, failed_condition: LARGE_AMOUNT },
      { event_id: early.id, matches: true },
    ],
  );
  expect(await Promise.all([early, small, other, large].map(getRoute))).toMatchObject([
    { reason: 'created_later', can_replay: true },
    { reason: 'filtered', failed_condition: LARGE_AMOUNT, can_replay: false },
    { reason: 'not_subscribed' },
    { reason: null, delivery_id: large.deliveryId },
  ]);

  expect(await expectSuccess(merchant.patch(path, { filter: null }))).toMatchObject({ filter: null });
  expect(await getRoute(small)).toMatchObject({ reason: 'changed_later', can_replay: true });
});

test.for([
  [[{ ...LARGE_AMOUNT, op: 'like' }], 'filter[0].op'],
  [[LARGE_AMOUNT, { ...LARGE_AMOUNT, value: '1,000' }], 'filter[1].value'],
  [[{ ...LARGE_AMOUNT, value: '1e9999999999' }], 'filter[0].value'],
  [[{ ...LARGE_AMOUNT, path: 'a..b' }], 'filter[0].path'],
  [[{ path: 'a', op: 'in', value: 'x' }], 'filter[0].value'],
  [[{ path: 'a', op: 'exists' }], 'filter[0].value'],
  [buildList(21, () => LARGE_AMOUNT), 'filter'],
])('the filter %j is rejected', async ([filter, param], { merchant, receiver }) => {
  expect(await merchant.post('/v1/webhook_endpoints', { url: receiver.url, filter })).toMatchObject(
    expectedError(400, { param }),
  );
});

test('a number that JSON would round is rejected', async ({ merchant, receiver }) => {
  const body = `{"url":"${receiver.url}","filter":[{"path":"amount","op":"gt","value":0.1000000000000000001}]}`;
  expect(await merchant.post('/v1/webhook_endpoints', body)).toMatchObject(
    expectedError(400, { param: 'filter[0].value' }),
  );
});
