import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { type Client, PayhookError } from '../client/index.ts';
import { runPeriodically } from '../jobs/periodic.ts';
import { createRelayMetrics } from '../relay/metrics.ts';
import { relayBatch } from '../relay/relay.ts';
import { normalizeSslMode } from '../store/postgres.ts';
import { createLogger, LOG_LEVELS } from '../telemetry/logger.ts';
import { createReader } from './settings/environment.ts';
import { createEnumParser, parseHost, parseListenPort, parsePostgresUrl } from './settings/parsers.ts';

export { OUTBOX_SCHEMA } from '../relay/outbox-table.ts';

const POLL_INTERVAL_MS = 100;
const RETRY_DELAY_MS = 1000;
const DATABASE_TIMEOUT_MS = 10_000;
/** A missing table, column, privilege or database, or a rejected password. */
const SETUP_ERROR_CODES = ['42P01', '42703', '42501', '3D000', '28000', '28P01'];

/** Returns an error that names the setting, if `error` would recur until a person changes one. */
function toSetupError(error: unknown): Error | undefined {
  if (error instanceof PayhookError && [401, 403].includes(error.status))
    return new Error(`PAYHOOK_API_KEY: ${error.message}`);
  if (!(error instanceof pg.DatabaseError && SETUP_ERROR_CODES.includes(error.code ?? ''))) return undefined;
  return new Error(
    `PAYHOOK_RELAY_SOURCE_URL: ${error.message}. "payhook relay --print-schema" prints the table that it needs.`,
  );
}

/** Relays the outbox until `signal` aborts. It waits through an outage, and rejects for a wrong setting. */
export async function runRelay(env: NodeJS.ProcessEnv, payhook: Client, stopSignal: AbortSignal): Promise<void> {
  const { read, readOptional } = createReader(env);
  const log = createLogger(read('PAYHOOK_LOG_LEVEL', createEnumParser(LOG_LEVELS), 'info'));
  const metricsPort = readOptional('PAYHOOK_RELAY_METRICS_PORT', parseListenPort);
  const pool = new pg.Pool({
    connectionString: normalizeSslMode(read('PAYHOOK_RELAY_SOURCE_URL', parsePostgresUrl)),
    application_name: 'payhook relay',
    max: 2,
    connectionTimeoutMillis: DATABASE_TIMEOUT_MS,
    query_timeout: DATABASE_TIMEOUT_MS,
  });
  // A dropped connection also fails its next query. Without a listener, the event would end the process.
  pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));
  await using resources = new AsyncDisposableStack();
  resources.defer(() => pool.end());
  const { server, published } = createRelayMetrics(pool);
  if (metricsPort !== undefined) {
    await once(server.listen(metricsPort, read('PAYHOOK_HOST', parseHost, '127.0.0.1')), 'listening');
    resources.use(server);
  }

  const failure = new AbortController();
  const signal = AbortSignal.any([stopSignal, failure.signal]);
  async function drainOutbox(): Promise<void> {
    try {
      for (let rowCount = 1; rowCount > 0 && !signal.aborted;) {
        const { publishedCount, rejectedCount } = await relayBatch({ pool, payhook, log });
        published.inc(publishedCount);
        rowCount = publishedCount + rejectedCount;
      }
    } catch (error) {
      const setupError = toSetupError(error);
      if (setupError) return failure.abort(setupError);
      await sleep(RETRY_DELAY_MS);
      throw error;
    }
  }
  log.info({ metrics: server.address() ?? undefined }, 'relaying');
  await runPeriodically({ name: 'relay', intervalMs: POLL_INTERVAL_MS, run: drainOutbox }, log, signal);
  failure.signal.throwIfAborted();
}
