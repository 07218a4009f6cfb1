import { randomUUID } from 'node:crypto';
import pg from 'pg';
import { expect, inject } from 'vitest';
import { openInstallation } from '../../../src/services/installation.ts';
import { createDelivery } from '../../support/deliveries.ts';
import { test as inProcessTest } from '../../support/in-process.ts';
import { createDatabase, query } from '../../support/postgres.ts';
import { waitUntil } from '../../support/processes.ts';

export const test = inProcessTest.extend({
  async serverUrl({ skip }, use) {
    skip(!inject('postgresUrl'), 'PostgreSQL is not installed');
    await use(inject('postgresUrl'));
  },
  /** The superuser's URL of an empty database. */
  databaseUrl: async ({ serverUrl }, use) => use(await createDatabase(serverUrl)),
});

export const changeUrl = (url: string, parts: Partial<URL>) => Object.assign(new URL(url), parts).href;

export async function openDatabase(url: string, options = {}) {
  const location = { kind: 'postgres', url } as const;
  return (await openInstallation({ database: location, databasePoolSize: 4, mode: 'test', ...options })).database;
}

/** Creates a role with `settings` as its defaults. It may create tables unless `canCreate` is false. */
export async function createRole(databaseUrl: string, { settings = {}, canCreate = true } = {}) {
  const credentials = { username: `role_${randomUUID().replaceAll('-', '')}`, password: 'role-password' };
  const { username, password } = credentials;
  const statements = [
    `create role ${username} login password '${password}'`,
    'revoke create on schema public from public',
    `grant select, insert, update, delete on all tables in schema public to ${username}`,
    ...(canCreate ? [`grant create on schema public to ${username}`] : []),
    ...Object.entries(settings).map(([name, value]) => `alter role ${username} set ${name} = '${value}'`),
  ];
  await query(databaseUrl, statements.join('; '));
  return changeUrl(databaseUrl, credentials);
}

/** Runs `statement` in a transaction, whose locks last until `release` or disposal. */
export async function holdLock(databaseUrl: string, statement: string) {
  const client = await new pg.Client(databaseUrl).connect();
  await client.query(`begin; ${statement}`);
  const release = () => client.end();
  return { release, [Symbol.asyncDispose]: release };
}

/** Returns how many backends Payhook has on the database, and how many of them have waited `minWaitMs` for a lock. */
export async function countBackends(databaseUrl: string, minWaitMs = 0) {
  const [counts] = await query(
    databaseUrl,
    `select count(*)::int as total, count(*) filter (
       where wait_event_type = 'Lock' and query_start < now() - interval '${minWaitMs} ms')::int as waiting
     from pg_stat_activity where datname = current_database() and application_name = 'payhook'`,
  );
  return counts;
}

export const waitForLockWait = (databaseUrl: string, minWaitMs = 0) =>
  waitUntil('a backend to wait for a lock', async () => (await countBackends(databaseUrl, minWaitMs)).waiting > 0);

/** Delivers an event, with text outside LATIN1 in the merchant's name and the response. */
export async function expectDelivery(payhook, receiver) {
  const text = 'Café 商店 🍵';
  receiver.respond(({ response }) => void response.end(text));
  const merchant = await payhook.createMerchant({ name: text });
  const { id } = await createDelivery(merchant, receiver.url);

  expect((await merchant.waitForDelivery(id, 'SUCCESS')).attempt_log).toMatchObject([{ response_body: text }]);
  const matches = await payhook.operator.get(`/v1/merchants?search=${encodeURIComponent('商店')}`);
  expect(matches.body.data).toMatchObject([{ id: merchant.id, name: text }]);
}
