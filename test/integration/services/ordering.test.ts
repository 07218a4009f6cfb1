import { expect } from 'vitest';
import { createIdGenerator } from '../../../src/domain/ids.ts';
import { runInTransaction } from '../../../src/services/context.ts';
import { publishEvents } from '../../../src/services/publish.ts';
import { expireEvents } from '../../../src/services/retention.ts';
import { expectSuccess } from '../../support/api.ts';
import {
  cancelDelivery,
  getDeliveryIds,
  replayDelivery,
  requestRecovery,
  sendResponse,
  waitForControlDelivery,
  waitForDeliveries,
} from '../../support/deliveries.ts';
import {
  advanceClockTo,
  test as baseTest,
  DAY_MS,
  finishRetryCycle,
  HOUR_MS,
  runJob,
  updateEndpoint,
} from './fixtures.ts';

/** Publishes one event for each of `paymentIds` in one batch, and returns the delivery ids. */
async function publishPayments(payhook, merchant, paymentIds: string[]) {
  const events = paymentIds.map((payment_id) => ({
    merchant_id: merchant.id,
    type: 'payment.paid',
    data: { payment_id },
  }));
  const { data } = await expectSuccess(payhook.operator.post('/v1/events/batch', { events }));
  return data.map(({ deliveries }) => deliveries[0].id);
}

const test = baseTest.extend({
  /** Three deliveries of one payment. The first is RETRYING, and the receiver now responds with 200. */
  async chain({ payhook, merchant, receiver }, use) {
    const endpoint = await merchant.addEndpoint(receiver.url, { ordered: true });
    receiver.respond(500, 200);
    const ids = await publishPayments(payhook, merchant, ['pay_1', 'pay_1', 'pay_1']);
    await use({ endpoint, ids, head: await merchant.waitForDelivery(ids[0], 'RETRYING') });
  },
});

test('a stuck head blocks its key alone, and its successors have no workflow', async ({
  payhook,
  merchant,
  receiver,
  chain,
}) => {
  const [first, second, third] = chain.ids;
  const other = await merchant.publish({ data: { payment_id: 'pay_2' } });
  await merchant.waitForDelivery(other.deliveryId, 'SUCCESS');

  for (const id of [second, third]) {
    expect(await merchant.getDelivery(id)).toMatchObject({ status: 'PENDING', blocked_by: first, has_workflow: false });
    expect(payhook.workflows.startedIds).not.toContain(id);
  }
  expect(await expectSuccess(payhook.operator.get('/v1/backlog'))).toMatchObject({ blocked: 2 });

  advanceClockTo(payhook, chain.head.next_retry_at);
  expect(await merchant.waitForDelivery(third, 'SUCCESS')).toMatchObject({ blocked_by: null });
  expect(getDeliveryIds(receiver)).toEqual([first, other.deliveryId, first, second, third]);
});

test('ordering_key replaces payment_id, and an event with neither is unordered', async ({ merchant, chain }) => {
  const joined = await merchant.publish({ ordering_key: 'pay_1', data: { payment_id: 'pay_9' } });
  const separate = await merchant.publish({ ordering_key: 'customer_1', data: { payment_id: 'pay_1' } });
  const unordered = await merchant.publish({ data: {} });

  await waitForDeliveries(merchant, [separate.deliveryId, unordered.deliveryId], 'SUCCESS');
  expect(await merchant.getDelivery(joined.deliveryId)).toMatchObject({ blocked_by: chain.head.id });
});

test('an event that is published again with another ordering_key is a conflict', async ({ payhook, merchant }) => {
  const event = {
    id: `evt_${merchant.id}`,
    merchant_id: merchant.id,
    type: 'payment.paid',
    data: {},
    ordering_key: 'a',
  };
  const publish = async (fields) => (await payhook.operator.post('/v1/events', { ...event, ...fields })).status;

  expect([await publish({}), await publish({}), await publish({ ordering_key: 'b' })]).toEqual([202, 200, 409]);
});

test.for([
  ['is cancelled', ({ merchant, head }) => cancelDelivery(merchant, head.id)],
  ['is erased', ({ merchant, head }) => expectSuccess(merchant.delete(`/v1/events/${head.event_id}`))],
  [
    'fails',
    ({ payhook, merchant, receiver, head }) => {
      receiver.respond(500, 500, 200);
      return finishRetryCycle(payhook, merchant, head.id);
    },
  ],
])('the next delivery follows when the head %s', async ([, endHead], { payhook, merchant, receiver, chain }) => {
  await endHead({
    payhook,
    merchant: { ...merchant, delete: payhook.operator.asMerchant(merchant.id).delete },
    receiver,
    head: chain.head,
  });

  await merchant.waitForDelivery(chain.ids[2], 'SUCCESS');
  expect(getDeliveryIds(receiver).filter((id) => id !== chain.head.id)).toEqual(chain.ids.slice(1));
});

test('retention of a predecessor strands no successor', async ({ launch, receiver }) => {
  const payhook = await launch();
  const merchant = await payhook.createMerchant();
  const endpoint = await merchant.addEndpoint(receiver.url, { ordered: true });
  const [first] = await publishPayments(payhook, merchant, ['pay_1']);
  await merchant.waitForDelivery(first, 'SUCCESS');
  await updateEndpoint(merchant, endpoint, { paused: true });
  await replayDelivery(merchant, first);
  payhook.clock.advance(2 * DAY_MS);
  const [second] = await publishPayments(payhook, merchant, ['pay_1']);

  await expireEvents(payhook.application.context, DAY_MS, new AbortController().signal);
  await updateEndpoint(merchant, endpoint, { paused: false });

  expect(await merchant.waitForDelivery(second, 'SUCCESS')).toMatchObject({ attempts: 1 });
});

test('a cancelled head keeps its successor waiting until its POST has ended', async ({
  payhook,
  merchant,
  receiver,
}) => {
  await merchant.addEndpoint(receiver.url, { ordered: true });
  receiver.respond('hang', 200);
  const [first, second] = await publishPayments(payhook, merchant, ['pay_1', 'pay_1']);
  const request = await receiver.waitForRequest();

  await cancelDelivery(merchant, first);
  await waitForControlDelivery(payhook);
  expect(await merchant.getDelivery(second)).toMatchObject({ attempts: 0, blocked_by: first });

  sendResponse(request, 500);
  await merchant.waitForDelivery(second, 'SUCCESS');
});

test('the retry window of a blocked delivery starts at its first attempt', async ({
  payhook,
  merchant,
  receiver,
  chain,
}) => {
  await updateEndpoint(merchant, chain.endpoint, { paused: true });
  await cancelDelivery(merchant, chain.head.id);
  payhook.clock.advance(4 * DAY_MS);
  receiver.respond(500);

  await updateEndpoint(merchant, chain.endpoint, { paused: false });

  expect(await merchant.waitForDelivery(chain.ids[1], { attempts: 1 })).toMatchObject({ status: 'RETRYING' });
});

test.for([
  ['the API', ({ merchant }, id) => replayDelivery(merchant, id)],
  ['a Temporal signal', ({ payhook }, id) => payhook.workflows.sendExternalReplay(id)],
])(
  'a replay through %s does not overtake a predecessor',
  async ([, replay], { payhook, merchant, receiver, chain }) => {
    const [first, second, third] = chain.ids;
    await cancelDelivery(merchant, second);

    await replay({ payhook, merchant }, second);
    await merchant.waitForDelivery(second, { status: 'PENDING', blocked_by: first, replay_pending: true });
    await expect.poll(() => payhook.workflows.isRunning(second)).toBe(false);
    advanceClockTo(payhook, chain.head.next_retry_at);

    await merchant.waitForDelivery(third, 'SUCCESS');
    expect(getDeliveryIds(receiver)).toEqual([first, first, second, third]);
  },
);

test('a recovery sends a failed predecessor before a successor that is retrying', async ({
  payhook,
  merchant,
  receiver,
  chain,
}) => {
  const [first, second, third] = chain.ids;
  receiver.respond(500);
  await finishRetryCycle(payhook, merchant, first);
  await merchant.waitForDelivery(second, 'RETRYING');
  receiver.requests.length = 0;
  receiver.respond(200);

  await expectSuccess(requestRecovery(merchant, chain.endpoint));

  await merchant.waitForDelivery(third, 'SUCCESS');
  expect(getDeliveryIds(receiver)).toEqual([first, second, third]);
});

test('switching ordered on orders the whole backlog', async ({ payhook, merchant, receiver }) => {
  const endpoint = await merchant.addEndpoint(receiver.url, { paused: true });
  // The job takes two pages.
  const ids = await publishPayments(payhook, merchant, Array(450).fill('pay_1'));
  receiver.respond(200, 200, 500);

  await updateEndpoint(merchant, endpoint, { ordered: true, paused: false });

  await merchant.waitForDelivery(ids[2], 'RETRYING');
  await waitForControlDelivery(payhook);
  expect(getDeliveryIds(receiver)).toEqual(ids.slice(0, 3));
  expect(await merchant.getDelivery(ids.at(-1))).toMatchObject({ blocked_by: ids[2] });
});

test('switching ordered off releases the blocked deliveries', async ({ payhook, merchant, chain }) => {
  await updateEndpoint(merchant, chain.endpoint, { ordered: false });
  await runJob(payhook, 'ordering');

  await waitForDeliveries(merchant, chain.ids.slice(1), 'SUCCESS');
  expect(await merchant.getDelivery(chain.head.id)).toMatchObject({ status: 'RETRYING', attempts: 1 });
});

test('the order is that of acceptance, also when a process’s clock is behind', async ({
  payhook,
  merchant,
  receiver,
}) => {
  const endpoint = await merchant.addEndpoint(receiver.url, { ordered: true, paused: true });
  const { context } = payhook.application;
  const skewedContext = { ...context, ids: createIdGenerator(() => context.clock.now() - HOUR_MS, Math.random) };
  const input = { merchantId: merchant.id, type: 'payment.paid', data: '{}', orderingKey: 'pay_1' };
  const ids = [];
  for (const publisher of [context, skewedContext, skewedContext, context, skewedContext]) {
    const results = await runInTransaction(publisher, (inner) => publishEvents(inner, [input, input]));
    ids.push(...results.map(({ deliveries }) => deliveries[0].id));
  }

  await updateEndpoint(merchant, endpoint, { paused: false });

  await receiver.waitForRequest(ids.length);
  expect(getDeliveryIds(receiver)).toEqual(ids);
});

test('concurrent publishers and senders on two processes keep each key in order', async ({ launch, receiver }) => {
  const first = await launch();
  const processes = [
    first,
    first.env.PAYHOOK_DATABASE_URL ? await launch({ ...first.env, PAYHOOK_FIRST_ATTEMPT: 'direct' }) : first,
  ];
  const merchant = await first.createMerchant();
  await merchant.addEndpoint(receiver.url, { ordered: true });

  const chains = await Promise.all(
    ['pay_1', 'pay_2', 'pay_3', 'pay_4'].map((paymentId) =>
      Array.fromAsync(
        { length: 10 },
        async (_, index) => (await publishPayments(processes[index % 2], merchant, [paymentId]))[0],
      ),
    ),
  );

  await receiver.waitForRequest(40);
  for (const ids of chains) expect(getDeliveryIds(receiver).filter((id) => ids.includes(id))).toEqual(ids);
});
