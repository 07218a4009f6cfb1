import {
  DefaultLogger,
  makeTelemetryFilterString,
  NativeConnection,
  type NativeConnectionOptions,
  Runtime,
  TransportError,
} from '@temporalio/worker';
import pRetry, { AbortError } from 'p-retry';
import type { Logger } from '../telemetry/logger.ts';
import { findMisconfiguredSetting } from './temporal-errors.ts';

export interface TemporalSettings {
  connection: NativeConnectionOptions & { address: string };
  namespace: string;
}

const CONNECT_WARNING_DELAY_MS = 5000;
/** The delay grows slowly, since `payhook dev` is not ready until it detects that its Temporal server has started. */
const CONNECT_BACKOFF = { minTimeout: 25, factor: 1.02, maxTimeout: 1000 };
const SET_UP_BACKOFF = { minTimeout: 1000, factor: 1 };

/** Forwards the SDK's warnings to `log`, and disables its signal handlers so that attempts finish before shutdown. */
export function installRuntime(log: Logger): void {
  Runtime.install({
    shutdownSignals: [],
    logger: new DefaultLogger('WARN', ({ level, message, meta }) => {
      const fields = { source: 'temporal', delivery_id: meta?.workflowId, cause: meta?.error && String(meta.error) };
      log[level === 'ERROR' ? 'error' : 'warn'](fields, message);
    }),
    telemetryOptions: {
      logging: { filter: makeTelemetryFilterString({ core: 'ERROR', other: 'ERROR' }), forward: {} },
    },
  });
}

/** If a setting causes `error`, returns an error that names the setting and stops `pRetry`. Otherwise returns `error`. */
function classifyConnectError(error: Error): Error {
  const setting = findMisconfiguredSetting(error);
  return setting ? new AbortError(new Error(`${setting}: ${error.message}`, { cause: error })) : error;
}

async function openConnection({ connection: options, namespace }: TemporalSettings): Promise<NativeConnection> {
  let connection: NativeConnection | undefined;
  try {
    // Histories are a few hundred bytes, too small to benefit from compression.
    connection = await NativeConnection.connect({ grpcCompression: { codec: 'none' }, ...options });
    await connection.workflowService.describeNamespace({ namespace });
    return connection;
  } catch (error) {
    await connection?.close();
    throw classifyConnectError(error as Error);
  }
}

function waitForConnection(settings: TemporalSettings, log: Logger, signal: AbortSignal): Promise<NativeConnection> {
  let warnAtMs = Date.now() + CONNECT_WARNING_DELAY_MS;
  return pRetry(() => openConnection(settings), {
    ...CONNECT_BACKOFF,
    retries: Infinity,
    signal,
    onFailedAttempt({ error }) {
      if (Date.now() < warnAtMs) return;
      warnAtMs = Infinity;
      log.warn({ err: error, address: settings.connection.address }, 'waiting for Temporal; check TEMPORAL_ADDRESS');
    },
  });
}

/**
 * Connects to Temporal and returns the result of `setUp`. Retries until `signal` aborts, also if the connection fails
 * during `setUp`. Rejects without retrying if a setting causes the failure, and names that setting.
 */
export function connectWithRetry<T>(
  settings: TemporalSettings,
  log: Logger,
  signal: AbortSignal,
  setUp: (connection: NativeConnection) => Promise<T>,
): Promise<T> {
  async function connectAndSetUp(): Promise<T> {
    const connection = await waitForConnection(settings, log, signal);
    try {
      return await setUp(connection);
    } catch (error) {
      if (!(error instanceof TransportError)) throw error;
      log.warn({ err: error }, 'connection to Temporal failed during startup; reconnecting');
      await connection.close();
      throw classifyConnectError(error);
    }
  }
  return pRetry(connectAndSetUp, {
    ...SET_UP_BACKOFF,
    retries: Infinity,
    signal,
    shouldRetry: ({ error }) => error instanceof TransportError,
  });
}
