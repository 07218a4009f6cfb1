import { expect, test } from 'vitest';
import { createIdGenerator } from '../../../src/domain/ids.ts';
import { buildEvent } from '../../../src/services/event-builder.ts';
import { buildInsert, executeWrites } from '../../../src/store/bulk-writes.ts';
import { buildDeliveredWrites, buildUndeliveredInsert, listEventSummaries } from '../../../src/store/event-lists.ts';
import { deleteEvents } from '../../../src/store/events.ts';
import { createDatabaseEnv, isPostgres } from '../../support/fixtures.ts';
import { openTestDatabase } from '../../support/installation.ts';
import { createIsolatedEnv } from '../../support/payhook.ts';

/** On SQLite, transactions never overlap. */
const FIRST_OUTCOMES = isPostgres ? ['has committed', 'commits later', 'rolls back later'] : ['has committed'];

test.for(FIRST_OUTCOMES)('an event with two successes is listed once if the first %s', async (outcome) => {
  await using database = await openTestDatabase({ ...createIsolatedEnv(), ...(await createDatabaseEnv()) });
  const ids = createIdGenerator(Date.now, Math.random);
  const event = buildEvent(ids, { merchantId: 'shop', type: 'payment.paid', data: '{}' });
  await database.runTransaction((transaction) =>
    executeWrites(transaction, [
      ...buildInsert(transaction, 'events', [event]),
      ...buildUndeliveredInsert(transaction, [event]),
    ]),
  );
  const recordSuccess = (transaction) => executeWrites(transaction, buildDeliveredWrites(transaction, [event.id]));
  const rollback = new Error('The first transaction fails.');

  await database
    .runTransaction(async (transaction) => {
      await recordSuccess(transaction);
      if (outcome !== 'has committed') await database.runTransaction(recordSuccess);
      if (outcome === 'rolls back later') throw rollback;
    })
    .catch((error) => expect(error).toBe(rollback));
  if (outcome === 'has committed') await database.runTransaction(recordSuccess);

  const pages = await Array.fromAsync([undefined, true, false], (delivered) =>
    listEventSummaries(database, 'shop', { delivered, limit: 1 }),
  );
  const eventPage = { rows: [{ id: event.id }], nextCursor: null };
  expect(pages).toMatchObject([eventPage, eventPage, { rows: [] }]);

  await database.runTransaction((transaction) => deleteEvents(transaction, [event.id]));
  for (const table of ['delivered_events', 'undelivered_events']) {
    expect(await database.kysely.selectFrom(table).selectAll().execute()).toEqual([]);
  }
});
