// Direct access to a Payhook's database, and fault injection into its connections.
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import Database from 'better-sqlite3';
import type { TestContext } from 'vitest';
import { readDatabase } from '../../src/main/settings/index.ts';
import { openInstallation } from '../../src/services/installation.ts';
import { startFaultProxy } from './fault-proxy.ts';
import type { Env } from './payhook.ts';
import { findPostgres, query } from './postgres.ts';

export const getSqlitePath = (env: Env) => join(env.PAYHOOK_DATA_DIR, 'payhook.db');

/** Opens and migrates the database of `env` in this process. */
export const openTestDatabase = async (env: Env, mode = 'test') => {
  const encryptionKey = Buffer.from(env.PAYHOOK_ENCRYPTION_KEY, 'base64');
  return (await openInstallation({ database: readDatabase(env), databasePoolSize: 4, encryptionKey, mode })).database;
};

/** Runs one SQL statement on the database of `env`. Returns the rows of a query. */
export async function runSql(env: Env, sqlText: string) {
  if (env.PAYHOOK_DATABASE_URL) return query(env.PAYHOOK_DATABASE_URL, sqlText);
  using cleanup = new DisposableStack();
  const database = cleanup.adopt(new Database(getSqlitePath(env)), (connection) => connection.close());
  const statement = database.prepare(sqlText);
  return statement.reader ? statement.all() : statement.run();
}

/** Runs a PostgreSQL client program, and returns its stdout. */
export const runPostgresTool = async (program: string, ...args: string[]) =>
  (await promisify(execFile)(findPostgres(program), args)).stdout;

/** Starts a fault proxy to `address` for one test. The result's `address` has the proxy's port instead. */
export async function proxyAddress(address: string, onTestFinished: TestContext['onTestFinished']) {
  const [, port] = /127\.0\.0\.1:(\d+)/.exec(address);
  const proxy = await startFaultProxy(Number(port));
  onTestFinished(proxy.close);
  return { ...proxy, address: address.replace(`:${port}`, `:${proxy.port}`) };
}
