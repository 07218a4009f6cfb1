import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { backUpDatabase, rekeyDatabase } from '../../../src/main/admin-commands.ts';
import { createDatabaseEnv, isPostgres } from '../../support/fixtures.ts';
import { getSqlitePath, runSql } from '../../support/installation.ts';
import { createIsolatedEnv } from '../../support/payhook.ts';
import { createTempDirectory } from '../../support/processes.ts';

const createEnv = async () => ({ ...createIsolatedEnv(), ...(await createDatabaseEnv()) });
const createBackupPath = () => join(createTempDirectory('backup'), 'copy.db');

test('rekey rejects a database without Payhook’s data, and creates nothing', async () => {
  const env = { ...(await createEnv()), PAYHOOK_NEW_ENCRYPTION_KEY: createIsolatedEnv().PAYHOOK_ENCRYPTION_KEY };

  await expect(rekeyDatabase(env)).rejects.toThrow(isPostgres ? 'holds no Payhook data' : 'There is no database at');
  if (isPostgres) expect(await runSql(env, `select from pg_tables where schemaname = 'public'`)).toEqual([]);
  else expect(existsSync(getSqlitePath(env))).toBe(false);
});

if (isPostgres) {
  test('backup rejects PostgreSQL with an error that names pg_dump', async () => {
    const env = await createEnv();

    expect(() => backUpDatabase(env, createBackupPath())).toThrow('pg_dump');
  });
} else {
  test('backup rejects a missing database, and creates no file', async () => {
    const [env, targetFile] = [await createEnv(), createBackupPath()];

    expect(() => backUpDatabase(env, targetFile)).toThrow('There is no database at');
    expect([existsSync(getSqlitePath(env)), existsSync(targetFile)]).toEqual([false, false]);
  });

  test('backup does not overwrite a file', async () => {
    const [env, targetFile] = [await createEnv(), createBackupPath()];
    await runSql(env, 'create table meta (name)');
    writeFileSync(targetFile, 'an earlier backup');

    expect(() => backUpDatabase(env, targetFile)).toThrow('exists already');
    expect(readFileSync(targetFile, 'utf8')).toBe('an earlier backup');
  });
}
