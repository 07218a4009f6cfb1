import Database from 'better-sqlite3';

/** Retains each connection, since garbage collection would close it and release its lock. */
const lockConnections: Database.Database[] = [];

/** Locks `file` until this process exits or is killed. Uses SQLite, since Node.js has no file locking API. */
export function tryLockFile(file: string, timeoutMs: number): boolean {
  const database = new Database(file, { timeout: timeoutMs });
  try {
    database.exec('begin exclusive');
    lockConnections.push(database);
    return true;
  } catch (error) {
    if (error instanceof Database.SqliteError && error.code === 'SQLITE_BUSY') return false;
    throw error;
  }
}
