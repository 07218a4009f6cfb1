// Lists and recoveries, on a history in which most combinations of filters match few rows or none.
import { CompiledQuery, sql } from 'kysely';
import { test as baseTest, describe, expect } from 'vitest';
import { INITIAL_PROGRESS } from '../../../src/domain/delivery.ts';
import { DELIVERY_STATUSES } from '../../../src/domain/enums.ts';
import { encodeSortKey, getSortKey } from '../../../src/domain/ids.ts';
import { buildInsert, executeWrites } from '../../../src/store/bulk-writes.ts';
import { listDeliveries } from '../../../src/store/deliveries.ts';
import { listEventSummaries } from '../../../src/store/event-lists.ts';
import { countRecoverableDeliveries, findRecoverableDeliveries } from '../../../src/store/recoverable-deliveries.ts';
import { createDatabaseEnv, isPostgres } from '../../support/fixtures.ts';
import { openTestDatabase } from '../../support/installation.ts';
import { createIsolatedEnv } from '../../support/payhook.ts';

const PAGE_SIZE = 5;
const LARGE_GROUP_SIZE = 1000;
/** Merchant, type, status and row count. Each large group is what a scan for some other group would have to pass. */
const GROUPS = [
  ...DELIVERY_STATUSES.flatMap((status) => ['a', 'b'].map((merchant) => [merchant, 'rare', status, 4])),
  ...DELIVERY_STATUSES.map((status) => ['a', 'common', status, LARGE_GROUP_SIZE]),
  ['b', 'rejected', 'FAILED', LARGE_GROUP_SIZE],
  ['c', 'rare', 'SUCCESS', LARGE_GROUP_SIZE],
  ['d', 'rare', 'SKIPPED', LARGE_GROUP_SIZE],
];
const ROWS = GROUPS.flatMap(([merchant_id, type, status, rowCount]) =>
  Array.from({ length: rowCount }, (_, index) => ({ merchant_id, type, status, index })),
)
  .sort((a, b) => a.index - b.index)
  .map(({ index: _, ...row }, at) => ({ ...row, at, sort_key: encodeSortKey(at).padEnd(26, '0') }));

function buildWrites(transaction) {
  const toListRows = (isDelivered) =>
    ROWS.filter(({ status }) => (status === 'SUCCESS') === isDelivered).map(({ sort_key, merchant_id, type }) => ({
      sort_key,
      merchant_id,
      type,
    }));
  const events = ROWS.map(({ status: _, at, ...row }) => ({
    ...row,
    id: `evt_${row.sort_key}`,
    occurred_at: at,
    created_at: at,
    body: Buffer.from('{}'),
  }));
  const deliveries = ROWS.map(({ sort_key, merchant_id, type, status, at }) => ({
    ...INITIAL_PROGRESS,
    id: `dlv_${sort_key}`,
    merchant_id,
    endpoint_id: `ep_${merchant_id}`,
    event_id: `evt_${sort_key}`,
    event_type: type,
    status,
    created_at: at,
  }));
  const delivered = toListRows(true);
  return [
    ...buildInsert(transaction, 'events', events),
    ...buildInsert(transaction, 'deliveries', deliveries),
    // Concurrent transactions can leave these duplicates.
    ...buildInsert(transaction, 'delivered_events', [...delivered, ...delivered.slice(-3)]),
    ...buildInsert(transaction, 'undelivered_events', [...toListRows(false), ...delivered.slice(-2)]),
  ];
}

const test = baseTest.extend({
  database: [
    // biome-ignore lint/correctness/noEmptyPattern: Vitest requires the pattern.
    async ({}, use) => {
      await using database = await openTestDatabase({ ...createIsolatedEnv(), ...(await createDatabaseEnv()) });
      await database.runTransaction((transaction) => executeWrites(transaction, buildWrites(transaction)));
      // Autovacuum does this. Payhook collects no statistics on SQLite.
      if (isPostgres) await sql`analyze`.execute(database.kysely);
      await use(database);
    },
    { scope: 'file' },
  ],
});

/** Returns every object that has one of the listed values for each name. */
const listCombinations = (valuesByName) =>
  Object.entries(valuesByName).reduce(
    (objects, [name, values]) => objects.flatMap((object) => values.map((value) => ({ ...object, [name]: value }))),
    [{}],
  );

const countRowsRead = (plan) =>
  Math.max(
    (plan['Actual Rows'] + (plan['Rows Removed by Filter'] ?? 0)) * plan['Actual Loops'],
    ...(plan.Plans ?? []).map(countRowsRead),
  );

/** PostgreSQL counts the rows that a query reads. SQLite only names the columns by which it searches each index. */
async function expectNoScan({ kysely }, { sql: text, parameters }, filterColumns) {
  const explain = isPostgres ? 'explain (analyze, format json)' : 'explain query plan';
  const { rows } = await kysely.executeQuery(CompiledQuery.raw(`${explain} ${text}`, parameters));
  const label = `${text} with ${parameters}`;
  if (isPostgres) return expect(countRowsRead(rows[0]['QUERY PLAN'][0].Plan), label).toBeLessThan(LARGE_GROUP_SIZE / 4);

  const reads = rows.filter(({ detail }) => /^(SCAN|SEARCH) \w*(events|deliveries)/.test(detail));
  const isLookup = ({ detail }) => /\((id|sort_key|event_id)=\?/.test(detail);
  const usesAllFilters = ({ detail }) => filterColumns.every((column) => !column || detail.includes(`${column}=?`));
  // A sort reads the whole range, whatever the limit is.
  const isSorted = (read) =>
    rows.some(({ parent, detail }) => parent === read.parent && detail.includes('TEMP B-TREE'));
  const ranges = reads.filter((read) => !isLookup(read));
  expect(ranges, label).not.toEqual([]);
  expect(
    ranges.filter((range) => !usesAllFilters(range) || isSorted(range)),
    label,
  ).toEqual([]);
  expect(ranges.length, label).toBeLessThanOrEqual(DELIVERY_STATUSES.length);
}

/** Returns the result of `read`, and asserts that each of its queries searches an index by all of `filterColumns`. */
async function readWithoutScan(database, filterColumns, read) {
  const nodesByQueryId = new Map();
  const queries = [];
  const kysely = database.kysely.withPlugin({
    transformQuery: ({ queryId, node }) => nodesByQueryId.set(queryId, node) && node,
    async transformResult({ queryId, result }) {
      queries.push(kysely.getExecutor().compileQuery(nodesByQueryId.get(queryId), queryId));
      return result;
    },
  });
  const result = await read({ kysely, isPostgres });
  expect(queries).not.toEqual([]);
  for (const query of queries) await expectNoScan(database, query, filterColumns);
  return result;
}

/** Asserts that the first two pages of `listRows` have the newest rows that match `filters`, and need no scan. */
async function expectIndexedList(database, listRows, { scope, ...filters }, filterColumns) {
  const { event_type, status, delivered, since = 0 } = filters;
  const label = JSON.stringify({ scope, ...filters });
  const expectedKeys = ROWS.filter((row) => row.merchant_id === (scope ?? row.merchant_id) && row.at >= since)
    .filter((row) => row.type === (event_type ?? row.type) && (status?.includes(row.status) ?? true))
    .filter((row) => delivered === undefined || delivered === (row.status === 'SUCCESS'))
    .map(({ sort_key }) => sort_key)
    .reverse();

  let cursor;
  for (let offset = 0; offset <= PAGE_SIZE && cursor !== null; offset += PAGE_SIZE) {
    const request = { ...filters, limit: PAGE_SIZE, cursor };
    const page = await readWithoutScan(database, filterColumns, (queryable) => listRows(queryable, scope, request));
    const keys = page.rows.map(({ id }) => getSortKey(id));
    expect(keys, label).toEqual(expectedKeys.slice(offset, offset + PAGE_SIZE));
    expect(page.nextCursor !== null, label).toBe(expectedKeys.length > offset + PAGE_SIZE);
    cursor = page.nextCursor;
  }
}

const COMMON_FILTERS = { event_type: [undefined, 'common', 'rare', 'rejected'], since: [undefined, ROWS.length - 20] };
const STATUS_LISTS = [undefined, ...DELIVERY_STATUSES.map((status) => [status]), ['CANCELLED', 'PENDING', 'PENDING']];

describe.for(['all', 'a', 'b', 'c', 'd'])('merchant: %s', (name) => {
  const scope = name === 'all' ? null : name;

  test('deliveries are listed without a scan, with any filters', async ({ database }) => {
    const endpoint_id = scope ? [undefined, `ep_${scope}`] : [undefined];
    for (const filters of listCombinations({ ...COMMON_FILTERS, endpoint_id, status: STATUS_LISTS })) {
      const ownerColumn = filters.endpoint_id ? 'endpoint_id' : scope && 'merchant_id';
      const filterColumns = [ownerColumn, 'status', filters.event_type && 'event_type'];
      await expectIndexedList(database, listDeliveries, { scope, ...filters }, filterColumns);
    }
  });

  test('events are listed without a scan, with any filters', async ({ database }) => {
    for (const filters of listCombinations({ ...COMMON_FILTERS, delivered: [undefined, true, false] })) {
      const filterColumns = [scope && 'merchant_id', filters.event_type && 'type'];
      await expectIndexedList(database, listEventSummaries, { scope, ...filters }, filterColumns);
    }
  });
});

test.for([
  { ownerColumn: 'merchant_id', endpoint_id: null },
  { ownerColumn: 'endpoint_id', endpoint_id: 'ep_c' },
])('a recovery by $ownerColumn reads no successful delivery', async ({ ownerColumn, endpoint_id }, { database }) => {
  const position = { merchant_id: 'c', endpoint_id, since: 0, until: ROWS.length, last_queued_id: '' };
  const readRecoverable = async (queryable) => [
    await findRecoverableDeliveries(queryable, position, PAGE_SIZE),
    await countRecoverableDeliveries(queryable, position),
  ];
  expect(await readWithoutScan(database, [ownerColumn, 'status'], readRecoverable)).toMatchObject([[], { total: 0 }]);
});
