import { once } from 'node:events';
import { expect } from 'vitest';
import { rekeyDatabase } from '../../../src/main/admin-commands.ts';
import { createApplication } from '../../../src/main/application.ts';
import { readSettings } from '../../../src/main/settings/index.ts';
import { readDatabaseGauges } from '../../../src/services/status.ts';
import { createLogger } from '../../../src/telemetry/logger.ts';
import { createApiClient } from '../../support/api.ts';
import { createRetryingDelivery } from '../../support/deliveries.ts';
import { scrapeMetrics } from '../../support/operations.ts';
import { createIsolatedEnv } from '../../support/payhook.ts';
import { query } from '../../support/postgres.ts';
import { holdLock, test } from './fixtures.ts';

test('without Temporal, an API process is ready but not_delivering, and accepts events', async ({ launch }) => {
  const payhook = await launch();
  const merchant = await payhook.createMerchant();
  expect(await payhook.operator.get('/readyz')).toMatchObject({ status: 200, body: { status: 'ok' } });
  expect(await scrapeMetrics(payhook)).toMatchObject({ payhook_worker_up: 1 });

  payhook.application.workerStatus.isUp = false;

  expect(await payhook.operator.get('/readyz')).toMatchObject({ status: 200, body: { status: 'not_delivering' } });
  expect(await scrapeMetrics(payhook)).toMatchObject({ payhook_worker_up: 0 });
  await merchant.publish();
});

test('a worker process is ready only while it reaches Temporal', async () => {
  const settings = await readSettings(createIsolatedEnv(), 'live');
  const options = { role: 'worker', log: createLogger('error'), signal: AbortSignal.abort() };
  await using worker = await createApplication(settings, options);
  await using server = worker.httpServer.listen(0, '127.0.0.1');
  await once(server, 'listening');
  const getReadiness = () => createApiClient(() => `http://127.0.0.1:${server.address().port}`).get('/readyz');

  expect(await getReadiness()).toMatchObject({ status: 503, body: { error: { code: 'starting' } } });
  worker.workerStatus.hasStarted = true;
  expect(await getReadiness()).toMatchObject({ status: 503, body: { error: { code: 'not_delivering' } } });
  worker.workerStatus.isUp = true;
  expect(await getReadiness()).toMatchObject({ status: 200 });
});

test('a process that was left running through a key change is not_delivering', async ({ databaseUrl, launch }) => {
  const payhook = await launch({ PAYHOOK_DATABASE_URL: databaseUrl });

  await rekeyDatabase({ ...payhook.env, PAYHOOK_NEW_ENCRYPTION_KEY: createIsolatedEnv().PAYHOOK_ENCRYPTION_KEY });

  expect((await payhook.operator.get('/readyz')).body).toEqual({
    status: 'not_delivering',
    message: expect.stringContaining('encryption key'),
  });
  expect(await scrapeMetrics(payhook)).toMatchObject({ payhook_worker_up: 0 });
});

test('a read-only database shows in payhook_store_writable until it is writable again', async ({
  serverUrl,
  databaseUrl,
  launch,
}) => {
  const payhook = await launch({ PAYHOOK_DATABASE_URL: databaseUrl });
  const merchant = await payhook.createMerchant();
  const name = new URL(databaseUrl).pathname.slice(1);
  const setReadOnly = (value) =>
    query(serverUrl, `alter database ${name} set default_transaction_read_only = ${value}`);
  const expectGauges = (writable) =>
    expect.poll(() => scrapeMetrics(payhook)).toMatchObject({ payhook_store_up: 1, payhook_store_writable: writable });
  await expectGauges(1);

  await setReadOnly(true);
  // The setting applies to new sessions only.
  await query(serverUrl, 'select pg_terminate_backend(pid, 5000) from pg_stat_activity where datname = $1', [name]);

  await expectGauges(0);
  await expect(merchant.publish()).rejects.toThrow('store_unavailable');
  await setReadOnly(false);
  await expectGauges(1);
});

test('retries whose timers do not fire show in payhook_retries_overdue', async ({ launch, receiver }) => {
  const payhook = await launch();
  const { next_retry_at } = await createRetryingDelivery(await payhook.createMerchant(), receiver);
  await payhook.workflows.stop();

  payhook.clock.advance(Date.parse(next_retry_at) - payhook.clock.now());
  expect(await scrapeMetrics(payhook)).toMatchObject({ payhook_deliveries_retrying: 1, payhook_retries_overdue: 0 });

  payhook.clock.advance(61_000);
  expect(await scrapeMetrics(payhook)).toMatchObject({ payhook_retries_overdue: 1, payhook_backlog_size: 0 });
});

test('a scrape does not wait for locked tables beyond its timeout', async ({ databaseUrl, launch }) => {
  const payhook = await launch({ PAYHOOK_DATABASE_URL: databaseUrl });
  await using _lock = await holdLock(databaseUrl, 'lock table meta, outbox');

  expect(await readDatabaseGauges(payhook.application.context, 50)).toEqual({ isWritable: false, isKeyStale: false });
  expect(payhook.output()).not.toContain('timed out');
});
