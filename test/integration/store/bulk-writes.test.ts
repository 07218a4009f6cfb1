import * as fc from 'fast-check';
import { sql } from 'kysely';
import { test as baseTest, expect } from 'vitest';
import { buildInsert, executeWrites } from '../../../src/store/bulk-writes.ts';
import { DatabaseUnavailableError } from '../../../src/store/errors.ts';
import { executePrepared } from '../../../src/store/prepared.ts';
import { buildMembershipFilter } from '../../../src/store/value-lists.ts';
import { createDatabaseEnv, isPostgres } from '../../support/fixtures.ts';
import { openTestDatabase } from '../../support/installation.ts';
import { createIsolatedEnv } from '../../support/payhook.ts';

const test = baseTest.extend({
  // biome-ignore lint/correctness/noEmptyPattern: Vitest requires the pattern.
  async database({}, use) {
    await using database = await openTestDatabase({ ...createIsolatedEnv(), ...(await createDatabaseEnv()) });
    await use(database);
  },
});

const TEXT = fc.string({
  unit: fc.constantFrom('a', 'é', '😀', 'NULL', 'null', ...' ,{}[]"\'\\\n\t\u0001\u2028'),
  maxLength: 4,
});
const RECORD = fc.record({
  id: TEXT,
  merchant_id: fc.option(TEXT),
  encrypted_response: fc.option(fc.uint8Array().map((bytes) => Buffer.from(bytes))),
  created_at: fc.maxSafeInteger(),
});

/** Inserts `records` and returns the rows that a search for their ids finds. It leaves the table empty. */
const storeAndFind = (database, records) =>
  database.runTransaction(async (transaction) => {
    await executeWrites(transaction, buildInsert(transaction, 'idempotency_keys', records));
    const isSelected = buildMembershipFilter(
      transaction,
      'id',
      records.map(({ id }) => id),
    );
    return executePrepared(transaction, sql`delete from idempotency_keys where ${isSelected} returning *`);
  });

test('any text, bytes and null are stored and found unchanged', async ({ database }) => {
  const property = fc.asyncProperty(fc.uniqueArray(RECORD, { selector: ({ id }) => id }), async (records) => {
    expect(new Set(await storeAndFind(database, records))).toEqual(new Set(records));
  });
  await fc.assert(property, { seed: 1, numRuns: 100 });
});

test('one write takes more values than a statement can have parameters', async ({ database }) => {
  const records = Array.from({ length: 17_000 }, (_, index) => ({
    id: `${index}`,
    merchant_id: null,
    encrypted_response: null,
    created_at: index,
  }));
  expect(await storeAndFind(database, records)).toHaveLength(17_000);
});

if (isPostgres) {
  const readMeta = (database) =>
    database.runTransaction((transaction) => executePrepared(transaction, sql`select * from meta`));

  test('a connection prepares a statement once', async ({ database }) => {
    for (let count = 0; count < 3; count++) await readMeta(database);
    const { rows } = await sql`select generic_plans + custom_plans as count from pg_prepared_statements`.execute(
      database.kysely,
    );
    expect(rows).toEqual([{ count: 3 }]);
  });

  test('a column that is added after a read was prepared fails one transaction, as an outage', async ({ database }) => {
    await readMeta(database);
    await sql`alter table meta add column added text`.execute(database.kysely);

    await expect(readMeta(database)).rejects.toThrow(DatabaseUnavailableError);
    expect((await readMeta(database))[0]).toHaveProperty('added');
  });
}
