import { setTimeout as sleep } from 'node:timers/promises';
import * as fc from 'fast-check';
import { sql } from 'kysely';
import { expect } from 'vitest';
import { createClient } from '../../../src/client/index.ts';
import { runInTransaction } from '../../../src/services/context.ts';
import { publishEvents } from '../../../src/services/publish.ts';
import { expireEvents } from '../../../src/services/retention.ts';
import { expectSuccess } from '../../support/api.ts';
import { isPostgres } from '../../support/fixtures.ts';
import { test } from './fixtures.ts';
import { DAY_MS, expectedError, listIds } from './support.ts';

const requestFeed = (merchant, query = {}) => merchant.get(`/v1/event_feed?${new URLSearchParams(query)}`);
const readFeed = (merchant, query?) => expectSuccess(requestFeed(merchant, query));

/** Publishes in a transaction that commits once `beforeCommit` has resolved. */
const publishSlowly = ({ application }, merchant, beforeCommit) =>
  runInTransaction(application.context, async (context) => {
    const [{ event }] = await publishEvents(context, [{ merchantId: merchant.id, type: 'payment.paid', data: '{}' }]);
    await beforeCommit();
    return event.id;
  });

test('the feed pages from the oldest event, or from now, and its cursor is never null', async ({
  payhook,
  merchant,
}) => {
  const events = [await merchant.publish(), await merchant.publish({ data: { note: 'é' } })];
  await (await payhook.createMerchant()).publish();
  const first = await readFeed(merchant, { limit: 1 });
  const second = await readFeed(merchant, { cursor: first.next_cursor });
  const now = await readFeed(merchant, { cursor: 'now' });

  expect([first, second, now].map(({ data }) => listIds(data))).toEqual([[events[0].id], [events[1].id], []]);
  expect(second.data[0].body).toContain('{"note":"é"}');
  expect(await readFeed(merchant, { cursor: second.next_cursor })).toEqual({
    data: [],
    next_cursor: second.next_cursor,
  });
  const { id } = await merchant.publish();
  for (const { next_cursor } of [second, now])
    expect(listIds((await readFeed(merchant, { cursor: next_cursor })).data)).toEqual([id]);
});

test('another merchant’s cursor is invalid', async ({ payhook, merchant }) => {
  const { next_cursor } = await readFeed(await payhook.createMerchant());
  for (const cursor of [next_cursor, 'yesterday', '']) {
    expect(await requestFeed(merchant, { cursor })).toMatchObject(expectedError(400, { param: 'cursor' }));
  }
});

test('long polls take no slot of their merchant, and return with the next event', async ({ merchant }) => {
  const { next_cursor: cursor } = await readFeed(merchant, { cursor: 'now' });
  const polls = Array.from({ length: 20 }, () => readFeed(merchant, { cursor, wait_seconds: 30 }));
  expect(await readFeed(merchant, { cursor, wait_seconds: 1 })).toEqual({ data: [], next_cursor: cursor });

  const { id } = await merchant.publish();

  for (const { data } of await Promise.all(polls)) expect(listIds(data)).toEqual([id]);
});

test('a cursor expires only if the retention has removed an event after it', async ({ launch }) => {
  const payhook = await launch();
  const merchant = await payhook.createMerchant();
  const behind = await readFeed(merchant);
  await merchant.publish();
  const current = await readFeed(merchant);
  payhook.clock.advance(2 * DAY_MS);
  const { id } = await merchant.publish();

  await expireEvents(payhook.application.context, DAY_MS, new AbortController().signal);

  expect(await requestFeed(merchant, { cursor: behind.next_cursor })).toMatchObject(
    expectedError(410, { code: 'cursor_expired' }),
  );
  expect(listIds((await readFeed(merchant, { cursor: current.next_cursor })).data)).toEqual([id]);
  expect(listIds((await readFeed(merchant)).data)).toEqual([id]);
});

test('the client’s iterator yields each event with a cursor to resume at', async ({ payhook, merchant }) => {
  const client = createClient({ url: payhook.url, apiKey: merchant.key });
  const controller = new AbortController();
  const feed = client.feed({ signal: controller.signal });
  const first = await merchant.publish();
  const { event, cursor } = (await feed.next()).value;
  const pending = feed.next();
  const second = await merchant.publish();

  expect([event.id, (await pending).value.event.id]).toEqual([first.id, second.id]);
  expect((await client.feed({ cursor }).next()).value.event.id).toBe(second.id);
  const last = feed.next();
  controller.abort();
  expect(await last).toMatchObject({ done: true });
});

// SQLite has one writer, so its transactions commit in order.
if (isPostgres) {
  test('every event is read exactly once while two processes commit out of order', async ({ payhook, launch }) => {
    const processes = [payhook, await launch(payhook.env)];
    const publishes = fc.array(fc.record({ processIndex: fc.nat(1), startMs: fc.nat(30), commitMs: fc.nat(40) }), {
      minLength: 4,
      maxLength: 8,
    });

    await fc.assert(
      fc.asyncProperty(publishes, fc.integer({ min: 1, max: 3 }), async (plans, limit) => {
        const merchant = await payhook.createMerchant();
        let publishedIds: string[] | undefined;
        const publishing = Promise.all(
          plans.map(({ processIndex, startMs, commitMs }) =>
            sleep(startMs).then(() => publishSlowly(processes[processIndex], merchant, () => sleep(commitMs))),
          ),
        ).then((ids) => (publishedIds = ids));

        const readIds = [];
        let page = await readFeed(merchant, { limit });
        for (let isLast = false; !isLast || page.data.length > 0;) {
          readIds.push(...listIds(page.data));
          isLast = publishedIds !== undefined;
          page = await readFeed(merchant, { limit, cursor: page.next_cursor });
        }
        expect(readIds.toSorted()).toEqual((await publishing).toSorted());
      }),
      { seed: 1, numRuns: 15 },
    );
  });

  test('a long transaction that publishes nothing does not stall the feed', async ({ payhook, merchant }) => {
    await payhook.application.context.database.runTransaction(async ({ kysely }) => {
      await sql`select pg_current_xact_id()`.execute(kysely);
      const { id } = await merchant.publish();
      expect(listIds((await readFeed(merchant)).data)).toEqual([id]);
    });
  });
}
