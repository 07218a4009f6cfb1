import { sql } from 'kysely';
import pRetry from 'p-retry';
import type { Database } from './database.ts';
import { BUSY_TIMEOUT_MS } from './sqlite.ts';

class WalBusyError extends Error {}

/**
 * Truncates SQLite's write-ahead log, which holds old copies of pages and therefore of erased data. A long backup can
 * keep the log in use, so this stops trying after 5 s.
 */
export async function checkpointWal({ kysely, isPostgres }: Database): Promise<void> {
  if (isPostgres) return;
  const truncateWal = () =>
    kysely.connection().execute(async (connection) => {
      // SQLite's own wait for a reader would block the event loop.
      await sql`pragma busy_timeout = 0`.execute(connection);
      const { rows } = await sql<{ busy: number }>`pragma wal_checkpoint(truncate)`
        .execute(connection)
        .finally(() => sql`pragma busy_timeout = ${sql.lit(BUSY_TIMEOUT_MS)}`.execute(connection));
      if (rows[0]?.busy) throw new WalBusyError();
    });
  const shouldRetry = ({ error }: { error: Error }) => error instanceof WalBusyError;
  await pRetry(truncateWal, { retries: 50, minTimeout: 100, factor: 1, shouldRetry }).catch((error) => {
    if (!shouldRetry({ error })) throw error;
  });
}
