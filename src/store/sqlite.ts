import { closeSync, fsyncSync, mkdirSync, openSync, renameSync } from 'node:fs';
import { dirname } from 'node:path';
import Sqlite from 'better-sqlite3';
import { type Dialect, SqliteDialect, type SqliteStatement } from 'kysely';
import { LRUCache } from 'lru-cache';
import { classifyFailure } from '../domain/failure-classification.ts';
import { DatabaseUnavailableError } from './errors.ts';

/** How long a write waits for the write of another process. */
export const BUSY_TIMEOUT_MS = 5000;

function withErrorMapping<Result>(operation: () => Result): Result {
  try {
    return operation();
  } catch (error) {
    const isUnavailable =
      error instanceof Sqlite.SqliteError && classifyFailure({ source: 'sqlite', code: error.code }) !== 'permanent';
    throw isUnavailable ? new DatabaseUnavailableError(error) : error;
  }
}

const NO_CHANGES: Sqlite.RunResult = { changes: 0, lastInsertRowid: 0 };

/** If the parameters are arrays, they are the columns of many rows, and `statement` runs once for each row. */
function runStatement(statement: Sqlite.Statement, parameters: readonly unknown[]): Sqlite.RunResult {
  if (!Array.isArray(parameters[0])) return statement.run(parameters);
  const columns = parameters as unknown[][];
  let changes = 0;
  for (const index of parameters[0].keys()) changes += statement.run(columns.map((column) => column[index])).changes;
  return { ...NO_CHANGES, changes };
}

function adaptStatement(source: string): string {
  // A deferred transaction fails instead of waiting if another process has written since its first read.
  if (source === 'begin') return 'begin immediate';
  // SQLite plans with the value of a bare parameter after `limit`, and so prepares the statement for each execution.
  return source.replaceAll('limit ?', 'limit cast(? as integer)');
}

export function createSqliteDialect(file: string): Dialect {
  // SQLite creates its journal files with the mode of the database file.
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  closeSync(openSync(file, 'a', 0o600));

  const connection = new Sqlite(file, { timeout: BUSY_TIMEOUT_MS });
  withErrorMapping(() => {
    connection.pragma('journal_mode = WAL');
    // In WAL mode the default does not sync a commit, and a 202 promises that the event is on disk.
    connection.pragma('synchronous = FULL');
    // Erased bodies and secrets must also leave the file.
    connection.pragma('secure_delete = ON');
    // A multi-row write keeps a statement journal, which would otherwise spill into a file.
    connection.pragma('temp_store = MEMORY');
    // Most commits rewrite the same few index pages, and a checkpoint copies each page only once. A longer log
    // accepts events faster, but its checkpoint blocks the event loop for longer.
    connection.pragma('wal_autocheckpoint = 4000');
  });

  const statements = new LRUCache<string, SqliteStatement>({
    maxSize: 500_000,
    sizeCalculation: (_, source) => source.length,
    memoMethod: (source) => {
      const statement = withErrorMapping(() => connection.prepare(adaptStatement(source)));
      // SQLite rolls back by itself when the disk is full, and a second rollback's error would hide that one.
      const isRedundantRollback = () => source === 'rollback' && !connection.inTransaction;
      return {
        reader: statement.reader,
        all: (parameters) => withErrorMapping(() => statement.all(parameters)),
        run: (parameters) =>
          isRedundantRollback() ? NO_CHANGES : withErrorMapping(() => runStatement(statement, parameters)),
        iterate: (parameters) => statement.iterate(parameters),
      };
    },
  });

  return new SqliteDialect({
    database: {
      // Some pragmas take effect when they are prepared, so none is cached.
      prepare: (source) => statements.memo(source, { forceRefresh: source.startsWith('pragma') }),
      close: () => connection.close(),
    },
  });
}

/** Writes a consistent snapshot of a database that is in use. `targetFile` appears only when it is complete. */
export function backUpSqlite(file: string, targetFile: string): void {
  using cleanup = new DisposableStack();
  const partialFile = `${targetFile}.partial`;
  const descriptor = cleanup.adopt(openSync(partialFile, 'w', 0o600), closeSync);
  const connection = cleanup.adopt(new Sqlite(file, { fileMustExist: true }), (opened) => opened.close());
  connection.prepare('vacuum into ?').run(partialFile);
  fsyncSync(descriptor);
  renameSync(partialFile, targetFile);
}
