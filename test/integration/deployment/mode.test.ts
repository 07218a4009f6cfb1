import { copyFileSync, readFileSync } from 'node:fs';
import { describe, expect } from 'vitest';
import { setDatabaseMode } from '../../../src/main/admin-commands.ts';
import { seedDemoMerchant } from '../../../src/services/merchants.ts';
import { getSqlitePath, openTestDatabase, runSql } from '../../support/installation.ts';
import { getProjectPath } from '../../support/operations.ts';
import { createIsolatedEnv } from '../../support/payhook.ts';
import { query } from '../../support/postgres.ts';
import { FIXTURE_SETTINGS } from '../../support/released-versions.ts';
import { holdLock, test } from './fixtures.ts';

const DELETE_DEMO_MERCHANT = `delete from merchants where id = 'demo'`;

const readMeta = (env) => runSql(env, 'select name, value from meta order by name');

async function loadReleasedDatabase(url?: string) {
  const env = { ...createIsolatedEnv(), ...FIXTURE_SETTINGS, PAYHOOK_DATABASE_URL: url };
  if (url) await query(url, readFileSync(getProjectPath('test/fixtures/0.1.0/postgres.sql'), 'utf8'));
  else copyFileSync(getProjectPath('test/fixtures/0.1.0/sqlite.db'), getSqlitePath(env));
  return env;
}

/** Expects that the database opens in `mode` only, and that a process in the other mode changes nothing. */
async function expectMode(env, mode) {
  const otherMode = mode === 'live' ? 'test' : 'live';
  const metaBefore = await readMeta(env);
  await expect(openTestDatabase(env, otherMode)).rejects.toThrow(
    `The database is in ${mode} mode, and this process runs in ${otherMode} mode`,
  );
  expect(await readMeta(env)).toEqual(metaBefore);

  await using _database = await openTestDatabase(env, mode);
  expect(await readMeta(env)).toContainEqual({ name: 'mode', value: mode });
}

test.for(['live', 'test'])('a new database stores the mode %s of its first process', async (mode) => {
  const env = createIsolatedEnv();
  await using _database = await openTestDatabase(env, mode);

  await expectMode(env, mode);
});

describe('a database of 0.1.0', () => {
  test.for([
    { content: 'the demo merchant', mode: 'test', statements: [] },
    { content: 'other merchants only', mode: 'live', statements: [DELETE_DEMO_MERCHANT] },
    { content: 'its own merchant "demo"', mode: 'live', statements: [`update merchants set name = 'Trial'`] },
    { content: 'endpoints only', mode: 'live', statements: [`delete from merchants where id != 'operator'`] },
  ])('with $content is in $mode mode', async ({ mode, statements }) => {
    const env = await loadReleasedDatabase();
    for (const statement of statements) await runSql(env, statement);

    await expectMode(env, mode);
  });

  test.for(['live', 'test'])('without data takes the mode %s of its first process', async (mode) => {
    const env = await loadReleasedDatabase();
    await runSql(env, `delete from merchants where id != 'operator'`);
    await runSql(env, 'delete from endpoints');
    await using _database = await openTestDatabase(env, mode);

    await expectMode(env, mode);
  });

  test('that is live and in use rejects test mode without starting a migration', async ({ databaseUrl }) => {
    const env = await loadReleasedDatabase(databaseUrl);
    await runSql(env, DELETE_DEMO_MERCHANT);
    // A migration would wait for this reader, and block all later ones.
    await using lock = await holdLock(databaseUrl, 'select from endpoints');

    await expect(openTestDatabase(env, 'test')).rejects.toThrow('The database is in live mode');
    await lock.release();

    await expectMode(env, 'live');
  });
});

describe('set-mode', () => {
  test('revokes the demo merchant’s key and sign-in link when it leaves test mode, and no other key', async ({
    launch,
  }) => {
    const { env, url, application, createMerchant, stop } = await launch();
    const demoKey = `ph_merchant_${'0'.repeat(48)}`;
    const { signInUrl } = await seedDemoMerchant(application.context, url, demoKey);
    const keys = [demoKey, signInUrl.split('=').at(-1), (await createMerchant()).key];
    const getStatuses = ({ operator }) =>
      Promise.all(keys.map(async (key) => (await operator.withKey(key).get('/v1/events')).status));
    await stop();

    expect(await setDatabaseMode(env, 'test')).toBe('The database is in test mode already.');
    expect(await getStatuses(await launch(env))).toEqual([200, 200, 200]);

    expect(await setDatabaseMode(env, 'live')).toContain('The demo merchant’s keys are revoked.');
    await expectMode(env, 'live');
    expect(await getStatuses(await launch(env, { mode: 'live' }))).toEqual([401, 401, 200]);

    expect(await setDatabaseMode(env, 'test')).toBe('The database is now in test mode.');
    await expectMode(env, 'test');
  });

  test('revokes the demo key that 0.1.0 added to a live database', async ({ databaseUrl }) => {
    const env = await loadReleasedDatabase(databaseUrl);
    const listDemoKeys = () => runSql(env, `select id from api_keys where merchant_id = 'demo'`);
    expect(await listDemoKeys()).not.toEqual([]);

    await setDatabaseMode(env, 'live');

    expect(await listDemoKeys()).toEqual([]);
    await expectMode(env, 'live');
  });

  test('rejects a database that Payhook has not used', async ({ databaseUrl }) => {
    await expect(setDatabaseMode({ PAYHOOK_DATABASE_URL: databaseUrl }, 'live')).rejects.toThrow('no Payhook data');
    await expect(setDatabaseMode(createIsolatedEnv(), 'live')).rejects.toThrow('There is no database at');
  });
});
