import { expect } from 'vitest';
import { createDatabaseEnv } from '../../support/fixtures.ts';
import { test } from '../../support/in-process.ts';
import { openTestDatabase, runSql } from '../../support/installation.ts';
import { createIsolatedEnv } from '../../support/payhook.ts';

const KEY_MISMATCH_MESSAGE = 'PAYHOOK_ENCRYPTION_KEY is not the key that the data was encrypted with.';

const createEnv = async () => ({ ...createIsolatedEnv(), ...(await createDatabaseEnv()) });

async function openAndClose(env) {
  await using _database = await openTestDatabase(env);
}

test('a start with another encryption key is rejected, and the original key still works', async ({ launch }) => {
  const env = await createEnv();
  await openAndClose(env);
  const { PAYHOOK_ENCRYPTION_KEY } = createIsolatedEnv();

  await expect(launch({ ...env, PAYHOOK_ENCRYPTION_KEY })).rejects.toThrow(KEY_MISMATCH_MESSAGE);
  await expect(openAndClose(env)).resolves.toBeUndefined();
});

test('a start with another encryption key migrates nothing', async () => {
  const env = await createEnv();
  await runSql(env, 'create table meta (name text primary key, value text not null)');
  await runSql(env, `insert into meta values ('key_fingerprint', 'of another key')`);

  await expect(openAndClose(env)).rejects.toThrow(KEY_MISMATCH_MESSAGE);
  await expect(runSql(env, 'select * from events')).rejects.toThrow(/no such table|does not exist/);
});

test('a database with a later schema version is rejected', async () => {
  const env = await createEnv();
  await openAndClose(env);
  await runSql(env, `update meta set value = '1000' where name = 'schema_version'`);

  await expect(openAndClose(env)).rejects.toThrow('The database has schema version 1000');
});
