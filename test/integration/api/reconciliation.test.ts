import { parse } from 'csv-parse/sync';
import { expect, vi } from 'vitest';
import { createClient } from '../../../src/client/index.ts';
import { expectSuccess } from '../../support/api.ts';
import { createDelivery, publishMany, replayDelivery, respondWithRetryAfter } from '../../support/deliveries.ts';
import { test } from './fixtures.ts';
import { expectedError, listAll, listIds } from './support.ts';

const exportRows = async (api, query = '') =>
  parse((await api.get(`/v1/exports/events${query}`)).text, { bom: true, columns: true });

test('delivered=false lists the events that no endpoint has accepted, until one does', async ({
  merchant,
  receiver,
  createReceiver,
}) => {
  const unsent = await merchant.publish({ type: 'payment.paid' });
  receiver.respond(respondWithRetryAfter);
  const failing = await createDelivery(merchant, receiver.url);
  await merchant.waitForDelivery(failing.id, 'RETRYING');
  await merchant.addEndpoint((await createReceiver()).url);
  const partly = await merchant.publish();
  await merchant.waitForDelivery(partly.deliveries[1].id, 'SUCCESS');
  const listEventIds = async (query) => listIds(await listAll(merchant, '/v1/events', { limit: 1, ...query }));

  expect(await listEventIds({ delivered: 'False' })).toEqual([failing.eventId, unsent.id]);
  expect(await listEventIds({ delivered: 'false', event_type: 'payment.paid' })).toEqual([unsent.id]);
  expect(await listEventIds({ delivered: 'false', search: partly.id })).toEqual([]);
  expect(await listEventIds({ delivered: 'true' })).toEqual([partly.id]);
  expect((await exportRows(merchant)).map(({ status, delivered_at }) => [status, delivered_at !== ''])).toEqual([
    ['SUCCESS', true],
    ['RETRYING', false],
    ['SKIPPED', false],
  ]);

  receiver.respond(200);
  await replayDelivery(merchant, failing.id);
  await merchant.waitForDelivery(failing.id, 'SUCCESS');
  expect(await listEventIds({ delivered: 'false' })).toEqual([unsent.id]);
  expect(await exportRows(merchant, '?delivered=false')).toMatchObject([{ event_id: unsent.id }]);
});

test('search finds an event by its id, its payment or its order', async ({ payhook, merchant }) => {
  const data = { payment_id: `pay_${merchant.id}`, merchant_order_id: `order-${merchant.id}` };
  const { id } = await merchant.publish({ data });
  const other = await payhook.createMerchant();

  for (const search of [id, ...Object.values(data)]) {
    expect(listIds(await listAll(merchant, '/v1/events', { search }))).toEqual([id]);
    expect(await listAll(other, '/v1/events', { search })).toEqual([]);
  }
});

test('the status filter takes a list', async ({ payhook, merchant, receiver }) => {
  await merchant.addEndpoint(receiver.url, { paused: true });
  const ids = await publishMany(payhook, merchant, 5);
  for (const id of [ids[0], ids[3]]) await expectSuccess(merchant.post(`/v1/deliveries/${id}/cancel`));

  expect(listIds(await listAll(merchant, '/v1/deliveries', { status: 'cancelled, PENDING', limit: 2 }))).toEqual(
    ids.toReversed(),
  );
  expect(listIds(await listAll(merchant, '/v1/deliveries', { status: 'CANCELLED,FAILED' }))).toEqual([ids[3], ids[0]]);
  expect(await merchant.get('/v1/deliveries?status=FAILED,LOST')).toMatchObject(
    expectedError(400, { param: 'status' }),
  );
});

test('the export keeps each amount’s digits, and no cell is a formula', async ({ payhook, merchant }) => {
  const publishRaw = (data) =>
    expectSuccess(
      payhook.operator.post('/v1/events', `{"merchant_id":"${merchant.id}","type":"payment.paid","data":${data}}`),
    );
  await publishRaw(
    '{"amount":123456789012345678901234567890.10,"currency":"€","merchant_order_id":"a,\\"b\\";=1\\n2"}',
  );
  await publishRaw(
    `{"amount":"-5.00","currency":"@SUM(1)","payment_id":"=1+1","merchant_order_id":"-2+3","note":"${'x'.repeat(20_000)}"}`,
  );

  const { text, headers } = await merchant.get('/v1/exports/events');

  expect(headers.get('Content-Type')).toBe('text/csv; charset=utf-8');
  expect(text).toMatch(
    /^\uFEFF?event_id,merchant_id,type,occurred_at,payment_id,merchant_order_id,amount,currency,delivered_at,status\r\n/,
  );
  expect(await exportRows(merchant)).toMatchObject([
    { amount: '-5.00', currency: "'@SUM(1)", payment_id: "'=1+1", merchant_order_id: "'-2+3" },
    { amount: '123456789012345678901234567890.10', currency: '€', merchant_order_id: 'a,"b";=1\n2' },
  ]);
});

test('an export spans pages, and one that fails midway is an error', async ({ launch }) => {
  const payhook = await launch();
  const merchant = await payhook.createMerchant();
  await publishMany(payhook, merchant, 1000);
  const download = () =>
    Array.fromAsync(createClient({ url: payhook.url, apiKey: merchant.key }).download('GET /v1/exports/events'));
  const file = Buffer.concat(await download());
  expect([...file.subarray(0, 3)]).toEqual([0xef, 0xbb, 0xbf]);
  expect(new Set(parse(file, { bom: true, columns: true }).map(({ event_id }) => event_id)).size).toBe(1000);

  const { kysely } = payhook.application.context.database;
  const { selectFrom } = kysely;
  let pageCount = 0;
  using _failure = vi.spyOn(kysely, 'selectFrom').mockImplementation((source) => {
    if (source === 'events' && ++pageCount === 2) throw new Error('The second page fails.');
    return selectFrom.call(kysely, source);
  });
  await expect(download()).rejects.toThrow('terminated');
});
