import { sql } from 'kysely';
import pg from 'pg';
import { describe, expect, vi } from 'vitest';
import { normalizeSslMode } from '../../../src/store/postgres.ts';
import { createCertificates, shouldSkipOpenssl } from '../../support/network/certificates.ts';
import { skipUnlessInstalled } from '../../support/operations.ts';
import { findPgBouncer, startPgBouncer } from '../../support/pgbouncer.ts';
import { createDatabase, query } from '../../support/postgres.ts';
import { enablePostgresTls } from '../../support/postgres-tls.ts';
import { waitUntil } from '../../support/processes.ts';
import { changeUrl, createRole, expectDelivery, holdLock, openDatabase, test } from './fixtures.ts';

/** Expects that opening `url` fails with `message` after one connection attempt. */
async function expectImmediateFailure(url: string, message: RegExp) {
  using connect = vi.spyOn(pg.Pool.prototype, 'connect');
  const error = await openDatabase(url).catch((caught) => caught);

  expect(error.message).toMatch(/^PAYHOOK_DATABASE_URL: /);
  expect(error.message).toMatch(message);
  expect(connect.mock.contexts.filter((pool) => pool.options.connectionString === normalizeSslMode(url))).toHaveLength(
    1,
  );
}

describe('server settings', () => {
  test.for(['repeatable read', 'serializable'])(
    'with default_transaction_isolation %s, concurrent updates of one endpoint all succeed',
    async (level, { databaseUrl, launch, receiver }) => {
      const url = await createRole(databaseUrl, { settings: { default_transaction_isolation: level } });
      const payhook = await launch({ PAYHOOK_DATABASE_URL: url });
      const merchant = await payhook.createMerchant();
      const { id } = await merchant.addEndpoint(receiver.url);

      const updateEndpoint = (_, index) => merchant.patch(`/v1/webhook_endpoints/${id}`, { description: `${index}` });
      const responses = await Promise.all(Array.from({ length: 8 }, updateEndpoint));

      expect(responses.map(({ status }) => status)).toEqual(Array(8).fill(200));
      await expectDelivery(payhook, receiver);
    },
  );

  test.for(['lock_timeout', 'statement_timeout'])(
    'a request that exceeds the role’s %s gets 503, and succeeds after the lock',
    async (name, { databaseUrl, launch }) => {
      const url = await createRole(databaseUrl, { settings: { [name]: '100ms' } });
      const payhook = await launch({ PAYHOOK_DATABASE_URL: url });
      // On a busy machine, any statement can exceed so short a timeout.
      const merchant = await waitUntil('a merchant', () => payhook.createMerchant());
      const event = { merchant_id: merchant.id, type: 'payment.succeeded', data: {} };
      await using lock = await holdLock(databaseUrl, 'lock table events');

      const { status, body } = await payhook.operator.post('/v1/events', event);
      await lock.release();

      expect([status, body.error.code]).toEqual([503, 'store_unavailable']);
      await expect.poll(() => payhook.operator.post('/v1/events', event)).toMatchObject({ status: 202 });
    },
  );

  test('a role without CREATE cannot migrate, and delivers on a current schema', async ({
    databaseUrl,
    launch,
    receiver,
  }) => {
    const createRestrictedRole = () => createRole(databaseUrl, { canCreate: false });
    await expectImmediateFailure(await createRestrictedRole(), /permission denied for schema public.*CREATE/);
    await using _database = await openDatabase(databaseUrl);

    await expectDelivery(await launch({ PAYHOOK_DATABASE_URL: await createRestrictedRole() }), receiver);
  });

  test('a LATIN1 database is rejected before any table is created', async ({ serverUrl }) => {
    const url = await createDatabase(serverUrl, `encoding 'LATIN1' template template0`);

    await expectImmediateFailure(url, /encoding LATIN1.*encoding 'UTF8'/);
    expect(await query(url, `select from pg_tables where schemaname = 'public'`)).toEqual([]);
  });

  test('a SQL_ASCII database stores and searches Unicode text', async ({ serverUrl, launch, receiver }) => {
    const url = await createDatabase(serverUrl, `encoding 'SQL_ASCII' template template0`);

    await expectDelivery(await launch({ PAYHOOK_DATABASE_URL: url }), receiver);
  });
});

describe('connecting', () => {
  test('a wrong password, user or database fails without a retry', async ({ databaseUrl }) => {
    const url = await createRole(databaseUrl);

    await expectImmediateFailure(changeUrl(url, { password: 'wrong' }), /Check the user and password/);
    await expectImmediateFailure(changeUrl(url, { password: '' }), /Check the user and password/);
    await expectImmediateFailure(changeUrl(url, { username: 'unknown' }), /Check the user and password/);
    await expectImmediateFailure(changeUrl(url, { pathname: 'unknown' }), /"unknown" does not exist. Create the/);
  });

  test('a server that rejects connections at first is retried', async ({ databaseUrl }) => {
    const url = await createRole(databaseUrl);
    const setLimit = (limit) => query(databaseUrl, `alter role ${new URL(url).username} connection limit ${limit}`);
    await setLimit(0);
    using connect = vi.spyOn(pg.Pool.prototype, 'connect');

    const opening = openDatabase(url);
    await expect.poll(() => connect.mock.settledResults.some(({ type }) => type === 'rejected')).toBe(true);
    await setLimit(-1);

    await using database = await opening;
    expect(await database.kysely.selectFrom('events').select('id').execute()).toEqual([]);
  });

  test('a URL with several hosts is rejected with what to use instead', async ({ launch }) => {
    await expect(
      launch({ PAYHOOK_DATABASE_URL: 'postgres://payhook@127.0.0.1:1,127.0.0.1:2/payhook' }),
    ).rejects.toThrow(/PAYHOOK_DATABASE_URL.*must have one host.*routes to the primary/);
  });

  test('with a private CA, each TLS error names URL parameters that work', async ({
    serverUrl,
    databaseUrl,
    launch,
    receiver,
    skip,
  }) => {
    skip(shouldSkipOpenssl(), 'openssl is not installed');
    const { rootFile, getTlsOptions } = createCertificates({ namesLoopbackAddress: false });
    await enablePostgresTls(serverUrl, getTlsOptions());
    // The certificate names localhost, and not 127.0.0.1.
    const namedUrl = changeUrl(databaseUrl, { hostname: 'localhost' });
    const verifyFull = `?sslmode=verify-full&sslrootcert=${rootFile}`;

    await expectImmediateFailure(`${namedUrl}?sslmode=require`, /write \?sslmode=verify-full&sslrootcert=/);
    await expectImmediateFailure(`${namedUrl}${verifyFull}.missing`, /no such file.*root\.pem\.missing/);
    await expectDelivery(await launch({ PAYHOOK_DATABASE_URL: namedUrl + verifyFull }), receiver);

    const verifyCa = '?sslmode=verify-ca&uselibpqcompat=true&sslrootcert=';
    await expectImmediateFailure(databaseUrl + verifyFull, new RegExp(RegExp.escape(verifyCa)));
    await using database = await openDatabase(databaseUrl + verifyCa + rootFile);
    const { rows } = await sql`select ssl from pg_stat_ssl where pid = pg_backend_pid()`.execute(database.kysely);
    expect(rows).toEqual([{ ssl: true }]);
  });
});

describe('through PgBouncer', () => {
  skipUnlessInstalled('pgbouncer', Boolean(findPgBouncer()));

  test.for(['session', 'transaction'])(
    'in %s mode, Payhook migrates, publishes and delivers',
    async (poolMode, { databaseUrl, launch, receiver }) => {
      await using pgBouncer = await startPgBouncer(databaseUrl, poolMode);
      const payhook = await launch({ PAYHOOK_DATABASE_URL: pgBouncer.url });

      await expectDelivery(payhook, receiver);
      await payhook.stop();

      // In transaction mode, other clients get the server connections that Payhook has used.
      expect(await query(pgBouncer.url, 'show idle_in_transaction_session_timeout')).toEqual([
        { idle_in_transaction_session_timeout: '0' },
      ]);
    },
  );

  test('a wrong password, database or URL parameter fails without a retry', async ({ databaseUrl }) => {
    await using pgBouncer = await startPgBouncer(databaseUrl, 'transaction');
    const { url } = pgBouncer;

    await expectImmediateFailure(changeUrl(url, { password: 'wrong' }), /Check the user and password/);
    await expectImmediateFailure(changeUrl(url, { pathname: 'unknown' }), /Create the database/);
    await expectImmediateFailure(`${url}?statement_timeout=1000`, /statement_timeout.*Remove it from the URL/);
    await expectImmediateFailure(`${url}?sslmode=verify-full`, /Enable TLS on the server/);
  });
});
