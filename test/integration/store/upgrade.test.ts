import { once } from 'node:events';
import { pino } from 'pino';
import { Webhook } from 'standardwebhooks';
import { describe, expect, inject, onTestFinished } from 'vitest';
import { createApplication } from '../../../src/main/application.ts';
import { readSettings } from '../../../src/main/settings/index.ts';
import { createApiClient, expectSuccess } from '../../support/api.ts';
import { createDatabaseEnv } from '../../support/fixtures.ts';
import { test } from '../../support/in-process.ts';
import { openTestDatabase, runSql } from '../../support/installation.ts';
import { createIsolatedEnv } from '../../support/payhook.ts';
import {
  FIXTURE_SETTINGS,
  fetchResponses,
  listRecordedVersions,
  redirectRecordedEndpoint,
  restoreRecordedDatabase,
  withCompatibilityHint,
} from '../../support/released-versions.ts';

const SCHEMA_QUERIES = {
  sqlite: 'select name, sql from sqlite_schema order by name',
  postgres: `
    select concat_ws(' ', table_name, column_name, data_type, is_nullable, column_default, collation_name) as definition
    from information_schema.columns where table_schema = 'public'
    union select indexdef from pg_indexes where schemaname = 'public' order by definition`,
};

const createEnv = async () => ({ ...createIsolatedEnv(), ...(await createDatabaseEnv()), ...FIXTURE_SETTINGS });

async function getMigratedSchema(env) {
  await using _database = await openTestDatabase(env);
  return runSql(env, SCHEMA_QUERIES[inject('database')]);
}

/** Serves the API at the time `now`, without a dispatcher or jobs, so that no row changes. Returns its client. */
async function startApi(env, now) {
  const options = { servesApi: true, log: pino({ enabled: false }), signal: AbortSignal.any([]) };
  const settings = await readSettings(env, 'test');
  const application = await createApplication(settings, { ...options, clock: { now: () => now } });
  const { httpServer } = application;
  await once(httpServer.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(async () => {
    httpServer.close().closeAllConnections();
    await application[Symbol.asyncDispose]();
  });
  return createApiClient(() => `http://127.0.0.1:${httpServer.address().port}`, env.PAYHOOK_OPERATOR_KEY);
}

const listDeliveries = (responses) =>
  Object.entries(responses).flatMap(([path, body]) => (path.startsWith('/v1/deliveries/') ? [body] : []));

/** The one documented change: 0.1.0 reported a delivered event as PENDING while its replay was pending. */
function applyFinalSuccessRule(responses) {
  const changed = listDeliveries(responses).filter(
    ({ status, attempt_log }) => status === 'PENDING' && attempt_log.some(({ response_code }) => response_code === 200),
  );
  expect(changed).toHaveLength(1);
  const [{ id }] = changed;
  return JSON.parse(JSON.stringify(responses), (_, value) =>
    value?.id === id ? { ...value, status: 'SUCCESS' } : value,
  );
}

describe.for(listRecordedVersions())('a database of version %s', (version) => {
  test('gets the schema of a new database, and the API returns the recorded responses', () =>
    withCompatibilityHint(version, async () => {
      const env = await createEnv();
      const { responses, merchantKey } = await restoreRecordedDatabase(version, env);
      expect(await getMigratedSchema(env)).toEqual(await getMigratedSchema(await createEnv()));

      const [endpoint] = responses['/v1/webhook_endpoints'].data;
      const operator = await startApi(env, Date.parse(responses['/v1/events'].data[0].created_at));
      const actual = await fetchResponses(operator, Object.keys(responses));
      expect(actual).toMatchObject(version === '0.1.0' ? applyFinalSuccessRule(responses) : responses);
      for (const { delivered_at, attempt_log } of listDeliveries(actual)) {
        expect(delivered_at).toBe(attempt_log.find(({ response_code }) => response_code === 200)?.at ?? null);
      }
      const deliveredIds = new Set(listDeliveries(actual).flatMap((row) => (row.delivered_at ? row.event_id : [])));
      for (const delivered of [true, false]) {
        const { data } = await expectSuccess(operator.get(`/v1/events?delivered=${delivered}`));
        expect(data).toEqual(actual['/v1/events'].data.filter(({ id }) => deliveredIds.has(id) === delivered));
        expect(data).not.toEqual([]);
      }

      // The recorder sent this request, so the response is the stored one.
      const request = { url: endpoint.url, headers: { 'X-Token': 'token' }, description: 'Orders', rate_limit: 100 };
      const merchant = operator.withKey(merchantKey);
      const repeated = await merchant.post('/v1/webhook_endpoints', request, { 'Idempotency-Key': 'first' });
      expect(repeated).toMatchObject({ status: 201, body: { id: endpoint.id, secret: expect.any(String) } });
    }));

  test('sends its retry, its queued delivery and its pending replay', ({ launch, receiver }) =>
    withCompatibilityHint(version, async () => {
      const env = await createEnv();
      const { responses, secret } = await restoreRecordedDatabase(version, env);
      await redirectRecordedEndpoint(env, receiver.url);
      const { operator } = await launch(env);

      const listResults = async () =>
        (await expectSuccess(operator.get('/v1/deliveries', { 'Payhook-Merchant': 'shop' }))).data.map(
          ({ status, attempts }) => `${status} ${attempts}`,
        );
      await expect
        .poll(listResults)
        .toEqual(['SUCCESS 1', 'SKIPPED 0', 'FAILED 1', 'SUCCESS 2', 'CANCELLED 1', 'SUCCESS 2', 'SUCCESS 2']);
      expect(receiver.requests).toHaveLength(3);
      for (const { body, headers } of receiver.requests) {
        const { id } = new Webhook(secret).verify(body, headers);
        expect(body.toString()).toBe(responses['/v1/events'].data.find((event) => event.id === id).body);
        expect(headers['x-token']).toBe('token');
      }
    }));
});
