import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { expect, inject } from 'vitest';
import { listAll } from '../../integration/api/support.ts';
import { expectSuccess } from '../../support/api.ts';
import { createCli, createSpawnedCli, writeTempFile } from '../../support/cli.ts';
import { startFaultProxy } from '../../support/fault-proxy.ts';
import { test as baseTest } from '../../support/in-process.ts';
import { getProjectPath, runProgram } from '../../support/operations.ts';
import { createDatabase, query } from '../../support/postgres.ts';
import { findFreePort } from '../../support/processes.ts';

const INSERT_ROW = 'insert into payhook_outbox (event_id, merchant_id, type, data) values ($1, $2, $3, $4)';

const test = baseTest.extend({
  /** The gateway's database, with the printed schema. */
  async gateway({ payhook, merchant }, use) {
    const url = await createDatabase(inject('postgresUrl'));
    await query(url, (await createCli().run('relay', '--print-schema')).stdout);
    const { api_key } = await expectSuccess(
      payhook.operator.post('/v1/operator_keys', { name: 'Relay', scopes: ['publish'] }),
    );
    const env = {
      PAYHOOK_URL: payhook.url,
      PAYHOOK_API_KEY_FILE: writeTempFile(`${api_key}\n`),
      PAYHOOK_RELAY_SOURCE_URL: url,
    };
    await use({
      url,
      startRelay: (overrides = {}) => createSpawnedCli({ ...env, ...overrides }).start('relay'),
      buildRow: (name, data = '{}', type = 'payment.paid') => [`${name}_${merchant.id}`, merchant.id, type, data],
      listRows: () => query(url, 'select event_id, error from payhook_outbox order by id'),
      listPublished: async () => (await listAll(merchant, '/v1/events', { limit: 250 })).reverse(),
    });
  },
});

const getNames = (events) => events.map(({ id }) => id.split('_')[0]);

test('a late commit is published with its bytes, and a rollback is not', async ({
  gateway,
  merchant,
  onTestFinished,
}) => {
  const [late, rolledBack] = [new pg.Client(gateway.url), new pg.Client(gateway.url)];
  const data = '{ "z": 1.10, "a": 12345678901234567890, "é": "😊" }';
  for (const [client, name] of [
    [late, 'late'],
    [rolledBack, 'never'],
  ]) {
    await client.connect();
    onTestFinished(() => client.end());
    await client.query('begin');
    await client.query(INSERT_ROW, gateway.buildRow(name, data));
  }
  const relay = gateway.startRelay();
  const example = await runProgram(
    process.execPath,
    [getProjectPath('examples/outbox/record-payment.ts'), merchant.id],
    { DATABASE_URL: gateway.url },
  );
  await expect.poll(gateway.listPublished).toMatchObject([{ payment_id: example.stdout.trim() }]);

  await rolledBack.query('rollback');
  await late.query('commit');

  await expect.poll(async () => getNames(await gateway.listPublished())).toEqual(['evt', 'late']);
  expect((await gateway.listPublished())[1].body).toContain(data);
  await expect.poll(gateway.listRows).toEqual([]);
  expect((await relay.stop()).code).toBe(0);
});

test('a rejected row keeps its error and blocks no other, and an outage rejects none', async ({ payhook, gateway }) => {
  const { buildRow } = gateway;
  const rows = [
    buildRow('first'),
    buildRow('type', '{}', 'payment.payed'),
    buildRow('json', '{}},{"data":{}'),
    ['unknown', 'nobody', 'payment.paid', '{}'],
    buildRow('first', '{"a":1}'),
    buildRow('large', `{"a":"${'x'.repeat(300_000)}"}`),
    buildRow('array', '[]'),
    buildRow('first'),
    buildRow('last'),
  ];
  for (const row of rows) await query(gateway.url, INSERT_ROW, row);
  await query(gateway.url, "update payhook_outbox set created_at = now() - interval '100 s'");
  await using proxy = await startFaultProxy(Number(new URL(payhook.url).port));
  proxy.dropConnections();
  const metricsPort = await findFreePort();
  const readMetrics = async () => (await fetch(`http://127.0.0.1:${metricsPort}/metrics`)).text();
  const relay = gateway.startRelay({
    PAYHOOK_URL: `http://127.0.0.1:${proxy.port}`,
    PAYHOOK_RELAY_METRICS_PORT: `${metricsPort}`,
  });
  await relay.waitForOutput(/will be retried/);
  expect(await readMetrics()).toMatch(/^payhook_relay_lag_seconds 1\d\d\b.*^payhook_relay_rejected_rows 0$/ms);

  proxy.restoreConnections();

  const listErrorCodes = async () => (await gateway.listRows()).map(({ error }) => error?.split(':')[0]);
  await expect
    .poll(listErrorCodes)
    .toEqual([
      'unknown_event_type',
      'invalid_json',
      'not_found',
      'event_conflict',
      'payload_too_large',
      'invalid_request',
    ]);
  expect(getNames(await gateway.listPublished())).toEqual(['first', 'last']);
  expect(await readMetrics()).toMatch(/^payhook_relay_lag_seconds 0$.*^payhook_relay_rejected_rows 6$/ms);
});

test('two relays publish each row once and in order, although one is killed before its commit', async ({
  payhook,
  gateway,
  merchant,
}) => {
  const insertRows = (first, last) =>
    query(
      gateway.url,
      `insert into payhook_outbox (event_id, merchant_id, type, data, ordering_key)
      select number || '_' || $1, $1, 'payment.paid', '{}', 'key' || number % 3 from generate_series(${first}, ${last}) as number`,
      [merchant.id],
    );
  await insertRows(1, 1200);
  // The first relay's batch is accepted, and it never learns of that.
  await using proxy = await startFaultProxy(Number(new URL(payhook.url).port));
  proxy.dropResponses();
  const killed = gateway.startRelay({ PAYHOOK_URL: `http://127.0.0.1:${proxy.port}` });
  await expect.poll(async () => (await expectSuccess(merchant.get('/v1/events?limit=1'))).data).toHaveLength(1);
  const survivors = [gateway.startRelay(), gateway.startRelay()];
  for (const relay of survivors) await relay.waitForOutput(/relaying/);

  await killed.stop('SIGKILL');
  for (let first = 1201; first < 1500; first += 30) await insertRows(first, first + 29).then(() => sleep(20));

  await expect.poll(gateway.listRows).toEqual([]);
  const published = await gateway.listPublished();
  expect(getNames(published).map(Number)).toEqual(Array.from({ length: 1500 }, (_, index) => index + 1));
  expect(published[0].ordering_key).toBe('key1');
});

test('a wrong key or a missing table ends the relay, and marks no row', async ({ gateway, merchant }) => {
  await query(gateway.url, INSERT_ROW, gateway.buildRow('first'));
  const wrongKey = gateway.startRelay({ PAYHOOK_API_KEY_FILE: writeTempFile(merchant.key) });
  const noTable = gateway.startRelay({ PAYHOOK_RELAY_SOURCE_URL: inject('postgresUrl') });

  expect(await wrongKey.result).toMatchObject({ code: 1, stderr: expect.stringContaining('PAYHOOK_API_KEY') });
  expect(await noTable.result).toMatchObject({ code: 1, stderr: expect.stringContaining('--print-schema') });
  expect(await gateway.listRows()).toMatchObject([{ error: null }]);
});
