// What binds a database to one installation: its schema, encryption key, mode and id.
import { randomUUID } from 'node:crypto';
import pRetry from 'p-retry';
import { DEMO_MERCHANT, type Mode } from '../domain/enums.ts';
import {
  createDatabase,
  type Database,
  type DatabaseLocation,
  type Queryable,
  type Transaction,
} from '../store/database.ts';
import { DatabaseUnavailableError } from '../store/errors.ts';
import { findMetaValue, setMetaValue } from '../store/meta.ts';
import { assertUnicodeSupport, hasSchema, inferMode, lockSchema, migrateSchema } from '../store/migrate.ts';
import type { PostgresTimeouts } from '../store/postgres.ts';
import { findRemedy } from '../store/postgres-errors.ts';
import type { MetaName } from '../store/tables.ts';
import type { AuditContext } from './audit.ts';
import { KeyMismatchError } from './encryption-key.ts';
import { revokeKeys } from './keys.ts';
import { createSecretCipher } from './secret-cipher.ts';

export interface OpenOptions {
  database: DatabaseLocation;
  databasePoolSize: number;
  /** For the returned database. Migrations have no timeout. */
  timeouts?: PostgresTimeouts;
  /** Undefined for an admin command that reads no secret. */
  encryptionKey?: Buffer;
  /** Undefined for an admin command, which works in any mode and needs a database that Payhook has used. */
  mode?: Mode;
}

export interface Installation {
  database: Database;
  /** The same for all processes that share the database. */
  installationId: string;
}

const OPEN_RETRIES = 9;
const SCHEMA_VERSION_WITHOUT_MODE = 1;

/** Connects and migrates. With another encryption key or mode than the stored one, it throws and changes nothing. */
export function openInstallation(options: OpenOptions): Promise<Installation> {
  const { database: location, databasePoolSize, timeouts } = options;
  async function openDatabase(): Promise<Installation> {
    await using migrator = createDatabase(location, 1, { statementTimeoutMs: null });
    const installationId = await migrator.runTransaction((transaction) => prepareDatabase(transaction, options));
    return { database: createDatabase(location, databasePoolSize, timeouts), installationId };
  }
  return pRetry(openDatabase, {
    retries: OPEN_RETRIES,
    minTimeout: 300,
    factor: 1,
    // PostgreSQL may still be starting, and SQLite does not wait for a process that is switching the file to WAL.
    shouldRetry: ({ error }) => error instanceof DatabaseUnavailableError && !findRemedy(error.cause),
  }).catch((error: Error) => {
    throw toSettingError(error, location);
  });
}

/** Returns an error that names the setting to change. */
function toSettingError(error: Error, location: DatabaseLocation): Error {
  if (error instanceof KeyMismatchError) return error;
  const setting = location.kind === 'postgres' ? 'PAYHOOK_DATABASE_URL' : 'PAYHOOK_DATA_DIR';
  const cause = error instanceof DatabaseUnavailableError ? error.cause : error;
  const remedy = findRemedy(cause);
  return new Error(`${setting}: ${remedy ? `${cause.message}. ${remedy}` : error.message}`, { cause });
}

async function prepareDatabase(transaction: Transaction, { encryptionKey, mode }: OpenOptions): Promise<string> {
  if (!mode && !(await hasSchema(transaction))) throw new Error('The database holds no Payhook data.');
  await assertUnicodeSupport(transaction);
  const schemaVersion = await lockSchema(transaction);

  // The checks come first: even a migration that is rolled back locks the tables of the running processes.
  const inferredMode = schemaVersion === SCHEMA_VERSION_WITHOUT_MODE && (await inferMode(transaction));
  if (inferredMode) await setMetaValue(transaction, 'mode', inferredMode);
  if (mode) {
    await getOrSetValue(transaction, 'mode', mode);
    const conflict = await findModeConflict(transaction, mode);
    if (conflict) throw conflict;
  }
  if (encryptionKey) {
    const { fingerprint } = createSecretCipher(encryptionKey);
    if ((await getOrSetValue(transaction, 'key_fingerprint', fingerprint)) !== fingerprint)
      throw new KeyMismatchError();
  }
  await migrateSchema(transaction, schemaVersion);
  return getOrSetValue(transaction, 'installation_id', randomUUID());
}

async function getOrSetValue(transaction: Transaction, name: MetaName, initialValue: string): Promise<string> {
  const storedValue = await findMetaValue(transaction, name);
  if (storedValue === undefined) await setMetaValue(transaction, name, initialValue);
  return storedValue ?? initialValue;
}

/** Test mode lets requests reach private addresses and adds a demo key, so it must never run on live data. */
export async function findModeConflict(queryable: Queryable, processMode: Mode): Promise<Error | undefined> {
  const storedMode = await findMetaValue(queryable, 'mode');
  if (storedMode === processMode) return undefined;
  return new Error(
    `The database is in ${storedMode} mode, and this process runs in ${processMode} mode. ` +
      `Use another database, or stop all processes and run "payhook set-mode ${processMode}".`,
  );
}

/** Returns the previous mode. Leaving test mode revokes the demo merchant's keys, which `payhook dev` has printed. */
export async function changeMode(context: AuditContext, mode: Mode): Promise<string | undefined> {
  const previousMode = await findMetaValue(context.transaction, 'mode');
  await setMetaValue(context.transaction, 'mode', mode);
  if (previousMode === 'test' && mode !== 'test') await revokeKeys(context, DEMO_MERCHANT);
  return previousMode;
}
