import { type Dialect, Kysely } from 'kysely';
import pRetry from 'p-retry';
import { createPostgresDialect, type PostgresTimeouts } from './postgres.ts';
import { isRetryableConflict } from './postgres-connection.ts';
import { createSqliteDialect } from './sqlite.ts';
import type { Tables } from './tables.ts';

export type DatabaseLocation = { kind: 'postgres'; url: string } | { kind: 'sqlite'; file: string };

/** The database or a transaction on it. Reads accept either. */
export interface Queryable {
  readonly kysely: Kysely<Tables>;
  readonly isPostgres: boolean;
}

export interface Transaction extends Queryable {
  /** Runs `hook` after the commit, before `runTransaction` returns. */
  afterCommit(hook: () => unknown): void;
}

export interface Database extends Queryable, AsyncDisposable {
  /**
   * Runs `work` in a transaction, and again if that conflicts with another one. `work` must await nothing but
   * `transaction`: on SQLite it holds the only connection.
   */
  runTransaction<Result>(work: (transaction: Transaction) => Promise<Result>): Promise<Result>;
}

const CONFLICT_RETRIES = 3;

export function createDatabase(location: DatabaseLocation, poolSize: number, timeouts?: PostgresTimeouts): Database {
  const isPostgres = location.kind === 'postgres';
  const dialect: Dialect = isPostgres
    ? createPostgresDialect(location.url, poolSize, timeouts)
    : createSqliteDialect(location.file);
  const kysely = new Kysely<Tables>({ dialect });

  return {
    kysely,
    isPostgres,

    async runTransaction(work) {
      const { result, hooks } = await pRetry(
        () =>
          kysely.transaction().execute(async (connection) => {
            const hooks: (() => unknown)[] = [];
            const result = await work({ kysely: connection, isPostgres, afterCommit: (hook) => hooks.push(hook) });
            return { result, hooks };
          }),
        { retries: CONFLICT_RETRIES, minTimeout: 0, shouldRetry: ({ error }) => isRetryableConflict(error) },
      );
      for (const hook of hooks) await hook();
      return result;
    },

    [Symbol.asyncDispose]: () => kysely.destroy(),
  };
}
