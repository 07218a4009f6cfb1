import { connect } from 'node:net';
import pg from 'pg';
import { classifyFailure } from '../domain/failure-classification.ts';
import { DatabaseUnavailableError } from './errors.ts';

/** A connection that is checked out of the pool. */
export interface PostgresConnection {
  client: pg.PoolClient & BackendKey;
  query(statement: pg.QueryConfig): Promise<pg.QueryResult>;
  release(): void;
}

/** The server's BackendKeyData message, which `pg` stores on the client but does not declare. */
interface BackendKey {
  processID: number;
  secretKey: number;
}

const CANCEL_REQUEST_CODE = 80_877_102;
/** How long the server gets to cancel a statement and close its connection, before the socket is destroyed. */
const CLOSE_TIMEOUT_MS = 2000;
/** PgBouncer 1.18 can crash if a client closes a cancel request's socket first, so this is generous. */
const CANCEL_SOCKET_TIMEOUT_MS = 30_000;

/** A unique violation or a deadlock: another transaction came first, and a second run will see its result. */
export const isRetryableConflict = (error: unknown): boolean =>
  error instanceof pg.DatabaseError && (error.code === '23505' || error.code === '40P01');

function isStatementError(error: unknown): boolean {
  const code = error instanceof pg.DatabaseError ? error.code : undefined;
  return isRetryableConflict(error) || classifyFailure({ source: 'postgres', code }) === 'permanent';
}

/**
 * Asks the server to cancel the statement that `client` is running. Unlike `pg_cancel_backend`, a CancelRequest needs
 * no session, and a connection pooler forwards it to the right backend.
 */
function sendCancelRequest(client: pg.PoolClient): void {
  const { host, port, processID, secretKey } = client as unknown as pg.Client & BackendKey;
  const message = Buffer.alloc(16);
  for (const [index, field] of [message.length, CANCEL_REQUEST_CODE, processID, secretKey].entries()) {
    message.writeInt32BE(field, index * 4);
  }
  const socket = connect(host.startsWith('/') ? { path: `${host}/.s.PGSQL.${port}` } : { host, port });
  // The server sends no response. If the request fails, `closeConnection` reaches its timeout.
  socket.on('error', () => {}).setTimeout(CANCEL_SOCKET_TIMEOUT_MS, () => socket.destroy());
  socket.unref().write(message);
}

/** A backend that waits for a lock does not notice a closed socket, so `runningStatement` is cancelled first. */
async function closeConnection(client: pg.PoolClient, runningStatement?: Promise<unknown>): Promise<void> {
  using _deadline = setTimeout(() => client.connection.stream.destroy(), CLOSE_TIMEOUT_MS);
  if (runningStatement) {
    sendCancelRequest(client);
    await Promise.allSettled([runningStatement]);
  }
  await client.end();
}

/** Takes a connection from `pool`. A statement fails after `statementTimeoutMs`, unless that is null. */
export async function acquireConnection(pool: pg.Pool, statementTimeoutMs: number | null): Promise<PostgresConnection> {
  const client = await pool.connect().catch((error: Error) => {
    throw new DatabaseUnavailableError(error);
  });
  let failure: DatabaseUnavailableError | undefined;
  let timedOutStatement: Promise<unknown> | undefined;

  /** A result after the timeout is ignored: a cancelled commit succeeds without waiting for synchronous replicas. */
  async function runStatement(config: pg.QueryConfig): Promise<pg.QueryResult> {
    const statement = client.query(config);
    if (statementTimeoutMs === null) return statement;
    const timeout = Promise.withResolvers<never>();
    using _timer = setTimeout(() => {
      timedOutStatement = statement;
      timeout.reject(new Error(`A statement timed out after ${statementTimeoutMs} ms.`));
    }, statementTimeoutMs);
    return await Promise.race([statement, timeout.promise]);
  }

  return {
    client: client as PostgresConnection['client'],

    async query(statement) {
      if (failure) throw failure;
      try {
        return await runStatement(statement);
      } catch (error) {
        if (isStatementError(error)) throw error;
        failure = new DatabaseUnavailableError(error as Error);
        throw failure;
      }
    },

    release() {
      if (!failure) return client.release();
      // Closing rolls the transaction back, and after a failover the next connection reaches the new primary. The pool
      // counts this one until its backend has exited, so the server never has more than the pool's size.
      void closeConnection(client, timedOutStatement).finally(() => client.release(failure));
    },
  };
}
