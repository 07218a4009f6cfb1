// The commands that work on the database directly. Each returns the message to print.
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Mode } from '../domain/enums.ts';
import { createIdGenerator } from '../domain/ids.ts';
import { changeEncryptionKey, KeyMismatchError } from '../services/encryption-key.ts';
import { changeMode, openInstallation } from '../services/installation.ts';
import { createSecretCipher } from '../services/secret-cipher.ts';
import { checkpointWal } from '../store/checkpoint.ts';
import type { Database, DatabaseLocation } from '../store/database.ts';
import { backUpSqlite } from '../store/sqlite.ts';
import { createReader } from './settings/environment.ts';
import { readDatabase } from './settings/index.ts';
import { parseEncryptionKey } from './settings/parsers.ts';

function readExistingDatabase(env: NodeJS.ProcessEnv): DatabaseLocation {
  const location = readDatabase(env);
  if (location.kind === 'sqlite' && !existsSync(location.file)) {
    throw new Error(`There is no database at ${location.file}. Set PAYHOOK_DATA_DIR or PAYHOOK_DATABASE_URL.`);
  }
  return location;
}

/** An admin command waits for the locks of running processes for as long as it takes. */
async function openDatabase(location: DatabaseLocation, encryptionKey?: Buffer): Promise<Database> {
  const timeouts = { statementTimeoutMs: null };
  return (await openInstallation({ database: location, databasePoolSize: 1, timeouts, encryptionKey })).database;
}

/** Changes the encryption key. It can be run again after an interruption at any point. */
export async function rekeyDatabase(env: NodeJS.ProcessEnv): Promise<string> {
  const { read } = createReader(env);
  const location = readExistingDatabase(env);
  const currentKey = read('PAYHOOK_ENCRYPTION_KEY', parseEncryptionKey);
  const nextKey = read('PAYHOOK_NEW_ENCRYPTION_KEY', parseEncryptionKey);
  if (currentKey.equals(nextKey)) throw new Error('PAYHOOK_NEW_ENCRYPTION_KEY is the same as PAYHOOK_ENCRYPTION_KEY.');

  try {
    await using database = await openDatabase(location, currentKey);
    const valueCount = await changeEncryptionKey(database, createSecretCipher(currentKey), createSecretCipher(nextKey));
    return `Encrypted ${valueCount} values with the new key. Start Payhook with it as PAYHOOK_ENCRYPTION_KEY.`;
  } catch (error) {
    if (!(error instanceof KeyMismatchError)) throw error;
    // The previous run may have ended between its commit and its checkpoint.
    await using database = await openDatabase(location, nextKey);
    await checkpointWal(database);
    return 'The data is encrypted with the new key already.';
  }
}

export async function setDatabaseMode(env: NodeJS.ProcessEnv, mode: Mode): Promise<string> {
  await using database = await openDatabase(readExistingDatabase(env));
  const ids = createIdGenerator(Date.now, Math.random);
  const previousMode = await database.runTransaction((transaction) =>
    changeMode({ transaction, ids, actor: 'payhook' }, mode),
  );
  if (previousMode === mode) return `The database is in ${mode} mode already.`;
  return `The database is now in ${mode} mode.${previousMode === 'test' ? ' The demo merchant’s keys are revoked.' : ''}`;
}

/** Copies the SQLite database while Payhook runs. */
export function backUpDatabase(env: NodeJS.ProcessEnv, targetFile: string): string {
  const location = readExistingDatabase(env);
  if (location.kind === 'postgres') throw new Error('This command copies SQLite. Back up PostgreSQL with pg_dump.');
  if (existsSync(targetFile)) throw new Error(`${targetFile} exists already.`);
  backUpSqlite(location.file, resolve(targetFile));
  return `Wrote ${targetFile}. Restoring it also requires the encryption key.`;
}
