import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { expectSuccess } from '../../support/api.ts';
import { test } from '../../support/in-process.ts';
import { createTempDirectory } from '../../support/processes.ts';
import { buildEvent, buildList, fetchPages, KIB, listIds, MIB } from './support.ts';

/** Asserts that `path` has several pages of at most 4 MiB, of which the first is nearly full. Returns their items. */
async function listSizeLimitedPages(api, path: string) {
  const pages = await Array.fromAsync(fetchPages(api, path, { limit: 250 }));
  const sizes = pages.map(({ text }) => Buffer.byteLength(text));
  expect(pages.length).toBeGreaterThan(1);
  expect(Math.max(...sizes)).toBeLessThanOrEqual(4 * MIB);
  expect(sizes[0]).toBeGreaterThan(3 * MIB);
  return pages.flatMap(({ body }) => body.data);
}

/** Returns the ids of the events, newest first. */
async function publishEvents(payhook, merchant, count: number, data: object) {
  const events = buildList(count, () => buildEvent(merchant, { data }));
  return listIds((await expectSuccess(payhook.operator.post('/v1/events/batch', { events }))).data).reverse();
}

test.for([
  ['ASCII', 18, 'x'.repeat(255 * KIB)],
  ['multi-byte', 18, '店'.repeat(85 * KIB)],
  ['escaped', 10, '"'.repeat(127 * KIB)],
])('a page of events with large %s bodies ends at 4 MiB', async ([_, count, text], { payhook, merchant }) => {
  const eventIds = await publishEvents(payhook, merchant, count, { text });

  expect(listIds(await listSizeLimitedPages(merchant, '/v1/events'))).toEqual(eventIds);
});

test('a page of events with 100 deliveries each ends at 4 MiB', async ({ payhook, merchant, receiver }) => {
  for (let index = 0; index < 100; index++) await merchant.addEndpoint(receiver.url, { enabled: false });
  // Each delivery repeats both keys, and a control character takes six bytes in JSON.
  const searchKey = '\x01'.repeat(256);
  const eventIds = await publishEvents(payhook, merchant, 13, { payment_id: searchKey, merchant_order_id: searchKey });

  const events = await listSizeLimitedPages(merchant, '/v1/events');
  expect(events).toMatchObject(eventIds.map((id) => ({ id, deliveries: { length: 100 } })));
});

test('a page loads no body that it does not return', async ({ launch }) => {
  const payhook = await launch();
  const merchant = await payhook.createMerchant();
  await publishEvents(payhook, merchant, 20, { text: 'x'.repeat(255 * KIB) });
  const { database } = payhook.application.context;
  const loadedIds = [];
  database.kysely = database.kysely.withPlugin({
    transformQuery: ({ node }) => node,
    async transformResult({ result }) {
      loadedIds.push(...listIds(result.rows.filter(({ body }) => body)));
      return result;
    },
  });

  const { data } = await expectSuccess(merchant.get('/v1/events'));
  expect(data.length).toBeLessThan(20);
  expect(loadedIds.sort()).toEqual(listIds(data).sort());
});

test('a page of endpoints or event types ends at 4 MiB, but has at least one item', async ({ launch, receiver }) => {
  const names = buildList(200, (index) => `type.${index}.`.padEnd(128, 'x'));
  const file = join(createTempDirectory('catalogue'), 'event-types.json');
  writeFileSync(
    file,
    JSON.stringify(names.map((name, index) => ({ name, description: 'x'.repeat(index === 0 ? 4 * MIB : 0) }))),
  );
  const payhook = await launch({ PAYHOOK_EVENT_TYPES: file });
  const merchants = [await payhook.createMerchant(), await payhook.createMerchant()];
  const endpoints = [];
  for (let index = 0; index < 140; index++) {
    const settings = { events: names, description: '\x01'.repeat(500), enabled: false };
    endpoints.unshift(await merchants[index % 2].addEndpoint(receiver.url.padEnd(2048, 'x'), settings));
  }

  expect(listIds(await listSizeLimitedPages(payhook.operator, '/v1/webhook_endpoints'))).toEqual(listIds(endpoints));
  const typePages = await Array.fromAsync(fetchPages(merchants[0], '/v1/event_types'));
  expect(typePages.map(({ body }) => body.data.map(({ name }) => name))).toEqual([
    [names[0]],
    [...names.slice(1), 'webhook.test'],
  ]);
});

test('an attempt log has the latest attempts that fit in 4 MiB', async ({ payhook, merchant, receiver }) => {
  await merchant.addEndpoint(receiver.url);
  receiver.respond(({ response }) => void response.end('\x01'.repeat(4096)));
  const { deliveryId } = await merchant.publish();
  await merchant.waitForDelivery(deliveryId, 'SUCCESS');
  // Copying the attempt is equivalent to 199 replays, and much faster.
  const { kysely } = payhook.application.context.database;
  const [attempt] = await kysely.selectFrom('attempts').selectAll().where('delivery_id', '=', deliveryId).execute();
  await kysely
    .insertInto('attempts')
    .values(buildList(199, (index) => ({ ...attempt, number: index + 2 })))
    .execute();
  await kysely.updateTable('deliveries').set({ attempts: 200 }).where('id', '=', deliveryId).execute();

  const { text, body } = await merchant.get(`/v1/deliveries/${deliveryId}`);
  const numbers = body.attempt_log.map(({ number }) => number);
  expect(Buffer.byteLength(text)).toSatisfy((size) => size > 3.9 * MIB && size <= 4 * MIB);
  expect(numbers).toEqual(buildList(200, (index) => index + 1).slice(-numbers.length));
});
