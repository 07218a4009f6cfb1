// Each test writes rows as 0.1.0 did, and opens the database with the current code.
import { sql } from 'kysely';
import { expect } from 'vitest';
import { encodeSortKey } from '../../../src/domain/ids.ts';
import { readDatabase } from '../../../src/main/settings/index.ts';
import { findDispatchableEndpoints } from '../../../src/services/claims.ts';
import { createDatabase } from '../../../src/store/database.ts';
import { expectSuccess } from '../../support/api.ts';
import { getDeliveryIds } from '../../support/deliveries.ts';
import { createDatabaseEnv } from '../../support/fixtures.ts';
import { test as base } from '../../support/in-process.ts';
import { openTestDatabase, runSql } from '../../support/installation.ts';
import { createIsolatedEnv } from '../../support/payhook.ts';
import { FIXTURE_SETTINGS, restoreRecordedDatabase } from '../../support/released-versions.ts';

const START = Date.now() - 3600_000;
const buildDeliveryId = (offsetMs) => `dlv_${encodeSortKey(START + offsetMs).padEnd(26, '0')}`;
const RETRY_CYCLE = JSON.stringify({ policy: { scheduleMs: [1000] } });

const test = base.extend({
  /** The recorded 0.1.0 database without its deliveries. A new row takes its defaults from a recorded one. */
  async schema1({ receiver }, use) {
    const env = { ...createIsolatedEnv(), ...(await createDatabaseEnv()), ...FIXTURE_SETTINGS };
    const { merchantKey } = await restoreRecordedDatabase('0.1.0', env);
    await using database = createDatabase(readDatabase(env), 1);
    const { kysely } = database;
    const selectFirst = (table) => kysely.selectFrom(table).selectAll().executeTakeFirstOrThrow();
    const insertRow = (table, row) => kysely.insertInto(table).values(row).execute();
    const [endpoint, event] = [await selectFirst('endpoints'), await selectFirst('events')];
    const eventIds = (await kysely.selectFrom('events').select('id').execute()).map(({ id }) => id);
    for (const table of ['deliveries', 'attempts', 'outbox', 'leases', 'recoveries', 'audit_log']) {
      await kysely.deleteFrom(table).execute();
    }
    const updateEndpoint = (fields) => kysely.updateTable('endpoints').set(fields).execute();
    await updateEndpoint({ url: receiver.url });

    /** Inserts a delivery with an attempt for each of `responseCodes`, where null is a timeout. Returns its id. */
    async function insertDelivery(offsetMs, responseCodes, fields) {
      const [id, createdAt] = [buildDeliveryId(offsetMs), START + offsetMs];
      const attempts = responseCodes.length;
      await insertRow('deliveries', {
        ...{ id, merchant_id: 'shop', endpoint_id: endpoint.id, event_id: eventIds.pop(), event_type: event.type },
        ...{ attempts, last_attempt_at: attempts ? createdAt + attempts : null, created_at: createdAt },
        ...{ cycle_number: 1, replays_asked: 0, replays_served: 0, ...fields },
      });
      for (const [index, response_code] of responseCodes.entries()) {
        await insertRow('attempts', {
          ...{ delivery_id: id, number: index + 1, trigger: 'scheduled', at: createdAt + index + 1 },
          ...{ response_code, response_time_ms: 1 },
          ...(response_code === null && { error_code: 'timeout', error_message: 'No "response" — 5 s' }),
        });
      }
      return id;
    }

    const insertOutboxEntry = (delivery_id, fields) =>
      insertRow('outbox', { delivery_id, endpoint_id: endpoint.id, lane: 1, started: 0, queued_at: START, ...fields });

    /** Migrates the database, and returns the rows of `query`. */
    async function queryMigrated(query) {
      await using migrated = await openTestDatabase(env);
      return (await sql.raw(query).execute(migrated.kysely)).rows;
    }
    const helpers = { insertRow, insertDelivery, insertOutboxEntry, updateEndpoint, queryMigrated };
    await use({ env, merchantKey, endpointId: endpoint.id, ...helpers });
  },

  /** Starts Payhook on the database, and returns a function that GETs a path as its merchant. */
  upgrade: ({ schema1, launch }, use) =>
    use(async () => {
      const payhook = await launch(schema1.env);
      return { payhook, get: (path) => expectSuccess(payhook.operator.withKey(schema1.merchantKey).get(path)) };
    }),
});

const insertAuditEntry = ({ insertRow, endpointId }, offsetMs, action, fields = [], target_id = endpointId) =>
  insertRow('audit_log', {
    ...{ id: `aud_${offsetMs}`, merchant_id: 'shop', actor: 'payhook', at: START + offsetMs },
    ...{ action, target_id, fields: JSON.stringify(fields) },
  });

test('a delivery with a 2xx becomes SUCCESS, and a FAILED or SKIPPED one gets stopped_at', async ({ schema1 }) => {
  const { insertDelivery, queryMigrated } = schema1;
  const retrying = { status: 'RETRYING', next_retry_at: START + 9000, cycle: RETRY_CYCLE };
  await insertDelivery(100, [500, 204, 200], { status: 'SUCCESS' });
  await insertDelivery(200, [200, 409], { status: 'FAILED', stop_reason: 'client_error', cycle_number: 2 });
  await insertDelivery(300, [299, null], { ...retrying, cycle_number: 2 });
  await insertDelivery(400, [300, null], { status: 'FAILED', stop_reason: 'exhausted' });
  await insertDelivery(500, [], { status: 'SKIPPED', stop_reason: 'endpoint_disabled' });
  await insertDelivery(600, [500], retrying);
  await insertDelivery(700, [500], { status: 'CANCELLED' });

  const rows = await queryMigrated(`
    select status, stop_reason, delivered_at - ${START} as delivered, stopped_at - ${START} as stopped,
      next_retry_at - ${START} as next_retry, retry_cycle
    from deliveries order by id`);

  expect(rows.map(Object.values)).toEqual([
    ['SUCCESS', null, 102, null, null, null],
    ['SUCCESS', null, 201, null, null, null],
    ['SUCCESS', null, 301, null, null, null],
    ['FAILED', 'exhausted', null, 402, null, null],
    ['SKIPPED', 'endpoint_disabled', null, 500, null, null],
    ['RETRYING', null, null, null, 9000, RETRY_CYCLE],
    ['CANCELLED', null, null, null, null, null],
  ]);
});

test.for([
  ['endpoint.disabled', [], 'gone', 200],
  ['endpoint.updated', ['description', 'enabled'], 'manual', 200],
  ['endpoint.updated', ['description'], 'manual', 100],
  ['endpoint.updated', ['enabled'], null, null],
])('disabled_at after %s of %j, with disabled_reason %s', async ([action, fields, reason, expectedMs], { schema1 }) => {
  await schema1.updateEndpoint({ disabled_reason: reason });
  await insertAuditEntry(schema1, 100, 'endpoint.created', ['enabled', 'url']);
  await insertAuditEntry(schema1, 200, action, fields);
  await insertAuditEntry(schema1, 300, 'endpoint.disabled', [], 'ep_other');

  expect(await schema1.queryMigrated(`select disabled_at - ${START} as offset_ms from endpoints`)).toEqual([
    { offset_ms: expectedMs },
  ]);
});

test('last_failure is the latest failed attempt of a failing endpoint', async ({ schema1, upgrade }) => {
  await schema1.updateEndpoint({ health: 'failing', failing_since: START + 101, consecutive_failures: 5 });
  await schema1.insertDelivery(100, [500, 500, 500, 500, null], { status: 'FAILED', stop_reason: 'exhausted' });
  await schema1.insertDelivery(102, [404], { status: 'CANCELLED' });

  const { get } = await upgrade();

  expect((await get(`/v1/webhook_endpoints/${schema1.endpointId}`)).health.last_failure).toMatchObject({
    at: new Date(START + 105).toISOString(),
    response_code: null,
    error: { code: 'timeout', message: 'No "response" — 5 s' },
  });
});

test('last_failure is null for an endpoint whose latest attempt succeeded', async ({ schema1 }) => {
  await schema1.updateEndpoint({ failing_since: null });
  await schema1.insertDelivery(100, [500, 200], { status: 'SUCCESS' });

  expect(await schema1.queryMigrated('select last_failure from endpoints')).toEqual([{ last_failure: null }]);
});

test('a running recovery keeps its count, and completes', async ({ schema1, upgrade, receiver }) => {
  const { insertDelivery, insertOutboxEntry, insertRow, endpointId, queryMigrated } = schema1;
  const failed = { status: 'FAILED', stop_reason: 'exhausted' };
  await insertDelivery(0, [500], failed);
  await insertDelivery(100, [500, 200], { status: 'SUCCESS', cycle_number: 2, replays_asked: 1, replays_served: 1 });
  const queuedId = await insertDelivery(200, [500], { status: 'PENDING', cycle_number: 2, replays_asked: 1 });
  await insertOutboxEntry(queuedId, { lane: 2, recovery_id: 'rec_1' });
  const remainingId = await insertDelivery(300, [500], failed);
  await insertDelivery(900, [500], failed);
  await insertRow('recoveries', {
    ...{ id: 'rec_1', merchant_id: 'shop', endpoint_id: endpointId, status: 'running', created_at: START },
    ...{ since: START + 50, until: START + 800, total: 3, queued: 2, last_queued_id: queuedId },
  });

  expect(await queryMigrated('select replayed from recoveries')).toEqual([{ replayed: 1 }]);
  const { get } = await upgrade();

  await expect.poll(() => get('/v1/recoveries/rec_1')).toMatchObject({ status: 'completed', total: 3, replayed: 3 });
  expect(getDeliveryIds(receiver).sort()).toEqual([queuedId, remainingId]);
});

test('the retrying and queued deliveries of a deleted endpoint are skipped', async ({ schema1, upgrade, receiver }) => {
  const { insertDelivery, insertOutboxEntry, updateEndpoint, env } = schema1;
  await updateEndpoint({ deleted_at: START, sealed: null });
  await insertDelivery(100, [500], { status: 'RETRYING', next_retry_at: START + 36e6, cycle: RETRY_CYCLE });
  const queuedId = await insertDelivery(200, [], { status: 'PENDING' });
  await insertOutboxEntry(queuedId);

  const { payhook, get } = await upgrade();

  const skipped = { status: 'SKIPPED', stop_reason: 'endpoint_deleted', next_retry_at: null };
  await expect.poll(async () => (await get('/v1/deliveries')).data).toMatchObject([skipped, skipped]);
  await expect.poll(() => runSql(env, 'select 1 from outbox')).toEqual([]);
  expect(receiver.requests).toEqual([]);
  expect(payhook.workflows.startedIds).not.toContain(queuedId);
});

test('outbox entries are dispatched by priority, and a lease holds until it expires', async ({
  schema1,
  upgrade,
  receiver,
}) => {
  const { insertDelivery, insertOutboxEntry, insertRow, updateEndpoint, endpointId, queryMigrated } = schema1;
  await updateEndpoint({ max_concurrency: 1 });
  const inFlightId = await insertDelivery(100, [], { status: 'PENDING' });
  await insertOutboxEntry(inFlightId);
  const expires_at = Date.now() + 3600_000;
  await insertRow('leases', { delivery_id: inFlightId, endpoint_id: endpointId, holder: 'token', expires_at });
  const replayedId = await insertDelivery(200, [200], { status: 'PENDING', cycle_number: 2, replays_asked: 1 });
  await insertOutboxEntry(replayedId, { lane: 0, started: 1, queued_at: START + 250 });

  // Without this time, a termination from before the replay would drop it.
  expect(await queryMigrated('select replay_requested_at from deliveries order by id')).toEqual([
    { replay_requested_at: null },
    { replay_requested_at: START + 250 },
  ]);
  const { payhook, get } = await upgrade();
  expect(await expectSuccess(payhook.operator.get('/v1/backlog'))).toMatchObject({ queued: 2 });
  expect(await findDispatchableEndpoints(payhook.application.context)).toEqual([]);
  expect(receiver.requests).toEqual([]);
  payhook.clock.advance(3600_000);

  await expect.poll(() => get(`/v1/deliveries/${inFlightId}`)).toMatchObject({ status: 'SUCCESS', attempts: 1 });
  expect(getDeliveryIds(receiver)).toEqual([replayedId, inFlightId]);
});

test('a database with data and no demo merchant is in live mode', async ({ schema1 }) => {
  await runSql(schema1.env, `delete from merchants where id = 'demo'`);

  await expect(openTestDatabase(schema1.env, 'test')).rejects.toThrow('The database is in live mode');
});
