import { type Dialect, PostgresDialect, type PostgresPoolClient } from 'kysely';
import pg from 'pg';
import { encodeArray } from './postgres-arrays.ts';
import { acquireConnection } from './postgres-connection.ts';
import { PostgresSession } from './postgres-session.ts';

const CONNECT_TIMEOUT_MS = 3000;
/** Detects a server that is gone while a statement without a timeout is running. */
const KEEP_ALIVE_DELAY_MS = 10_000;

/**
 * Replaces the TLS modes that `pg` 8 treats as `verify-full` with that mode. For them it prints a multi-line warning,
 * and `pg` 9 does not verify the host name or the certificate. `uselibpqcompat=true` selects libpq's meanings instead.
 */
export const normalizeSslMode = (url: string): string =>
  /[?&]uselibpqcompat=true(&|$)/.test(url)
    ? url
    : url.replace(/(?<=[?&]sslmode=)(prefer|require|verify-ca)(?=&|$)/g, 'verify-full');

export interface PostgresTimeouts {
  /** After this time a statement fails and is cancelled on the server. Null also overrides the server's timeouts. */
  statementTimeoutMs?: number | null;
  /** The server ends a transaction that is idle for this time, and so releases a disconnected process's locks. */
  idleTransactionTimeoutMs?: number;
}

export function createPostgresDialect(
  connectionString: string,
  poolSize: number,
  { statementTimeoutMs = 10_000, idleTransactionTimeoutMs = 10_000 }: PostgresTimeouts = {},
): Dialect {
  const types = new pg.TypeOverrides();
  types.setTypeParser(pg.types.builtins.INT8, Number);
  const pool = new pg.Pool({
    connectionString: normalizeSslMode(connectionString),
    types,
    application_name: 'payhook',
    max: poolSize,
    keepAlive: true,
    keepAliveInitialDelayMillis: KEEP_ALIVE_DELAY_MS,
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
  });
  // A dropped connection also fails its query or leaves the pool. Without a listener, the event would end the process.
  pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));
  const sessions = new WeakMap<pg.PoolClient, PostgresSession>();

  async function connect(): Promise<PostgresPoolClient> {
    const { client, query, release } = await acquireConnection(pool, statementTimeoutMs);
    const session = sessions.getOrInsertComputed(
      client,
      () => new PostgresSession(client.processID, idleTransactionTimeoutMs, statementTimeoutMs !== null),
    );
    return {
      query: (text: string, values: unknown[]) =>
        text === 'begin'
          ? session.beginTransaction(query)
          : query({ text, name: session.getStatementName(text), values: values.map(encodeArray) }),
      release,
    } as unknown as PostgresPoolClient;
  }

  return new PostgresDialect({ pool: { connect, end: () => pool.end(), options: pool.options } });
}
