import { once } from 'node:events';
import type { Server } from 'node:http';
import { type AddressInfo, isIPv6 } from 'node:net';
import { setFlagsFromString } from 'node:v8';
import pRetry from 'p-retry';
import type { Role } from '../domain/enums.ts';
import { type Job, runPeriodically } from '../jobs/periodic.ts';
import type { ServiceContext } from '../services/context.ts';
import { findModeConflict } from '../services/installation.ts';
import { DatabaseUnavailableError } from '../store/errors.ts';
import { createLogger, type Logger } from '../telemetry/logger.ts';
import { loadTracer } from '../telemetry/tracer.ts';
import { waitForAbort } from './abort.ts';
import { type Application, createApplication } from './application.ts';
import type { Settings } from './settings/index.ts';

interface ServerOptions {
  role: Role;
  signal: AbortSignal;
  /** Runs once Payhook can deliver, just before `/readyz` says so. It runs again if the database was unavailable. */
  beforeReady?(server: { url: string; context: ServiceContext }): Promise<void>;
}

/** How long requests in flight get to finish at a shutdown. */
const DRAIN_TIMEOUT_MS = 10_000;
const MODE_CHECK_INTERVAL_MS = 2000;
const MIGRATION_WARNING_DELAY_MS = 5000;

/** Runs Payhook until `signal` aborts and all work in flight has finished. Rejects if a component fails permanently. */
export async function runServer(settings: Settings, options: ServerOptions): Promise<void> {
  // On a machine with much memory, V8 otherwise lets a heap grow to four times its live size between collections.
  setFlagsFromString('--heap-growing-percent=70');
  // Applies only to threads that start later: that of the workflows, which allocates too little to gain from more.
  setFlagsFromString('--max-semi-space-size=8');
  const failure = new AbortController();
  const fail = (error: Error) => failure.abort(error);
  const signal = AbortSignal.any([options.signal, failure.signal]);
  const log = createLogger(settings.logLevel);
  if (settings.unknownNames.length > 0) log.warn({ names: settings.unknownNames }, 'ignoring unknown settings');

  await using tracer = await loadTracer(process.env, log);
  const creation = createApplication(settings, { role: options.role, log, tracer, signal });
  await using application = await waitForApplication(creation, log, signal);
  if (!application) return;
  const { context, httpServer, workerStatus } = application;
  const url = await startListening(httpServer, settings);
  log.info({ url, mode: settings.mode, database: settings.database.kind }, 'listening');

  async function becomeReady(): Promise<void> {
    // The process is serving by now, so it waits through a database outage as it would later.
    await pRetry(async () => options.beforeReady?.({ url, context }), {
      retries: Number.POSITIVE_INFINITY,
      minTimeout: 250,
      factor: 1,
      shouldRetry({ error, attemptNumber }) {
        const isUnavailable = error instanceof DatabaseUnavailableError;
        if (isUnavailable && attemptNumber === 1) log.warn({ err: error }, 'waiting for the database');
        return isUnavailable && !signal.aborted;
      },
    });
    workerStatus.hasStarted = true;
    log.info({ task_queue: settings.taskQueue }, 'ready');
  }

  const modeCheck: Job = {
    name: 'mode check',
    intervalMs: MODE_CHECK_INTERVAL_MS,
    async run() {
      const conflict = await findModeConflict(context.database, settings.mode);
      if (conflict) fail(conflict);
    },
  };
  const failUnlessStopping = (error: Error) => void (signal.aborted || fail(error));

  async function runBackgroundWork(application: Application): Promise<unknown> {
    if (options.role === 'api') return becomeReady();
    const { runWorker } = await import('./worker.ts');
    return Promise.all([
      runWorker(application, { signal, fail: failUnlessStopping, onStarted: becomeReady }).catch(failUnlessStopping),
      ...application.maintenanceJobs.map((job) => runPeriodically(job, log, signal)),
    ]);
  }
  await Promise.all([
    runBackgroundWork(application),
    runPeriodically(modeCheck, log, signal),
    drainOnAbort(httpServer, signal),
  ]);
  failure.signal.throwIfAborted();
  log.info('stopped');
}

/** A migration has no timeout, so this logs a long wait, and returns undefined if `signal` aborts during it. */
async function waitForApplication(
  creation: Promise<Application>,
  log: Logger,
  signal: AbortSignal,
): Promise<Application | undefined> {
  using _warning = setTimeout(() => log.warn('waiting for a database migration'), MIGRATION_WARNING_DELAY_MS);
  return await Promise.race([creation, waitForAbort(signal)]);
}

async function startListening(server: Server, { host, port }: Settings): Promise<string> {
  await once(server.listen(port, host), 'listening').catch((cause: Error) => {
    throw new Error(`PAYHOOK_HOST and PAYHOOK_PORT: ${cause.message}`, { cause });
  });
  return `http://${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`;
}

async function drainOnAbort(server: Server, signal: AbortSignal): Promise<void> {
  await waitForAbort(signal);
  // A connection that was busy at the close would otherwise be kept alive.
  using _idleCloser = setInterval(() => server.closeIdleConnections(), 20);
  using _deadline = setTimeout(() => server.closeAllConnections(), DRAIN_TIMEOUT_MS);
  await server[Symbol.asyncDispose]();
}
