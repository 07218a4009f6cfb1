// The composition root: all of a process's components that do not depend on a connection to Temporal.

import type { Server } from 'node:http';
import { type AttemptDependencies, executeAttempt } from '../../activities/attempt-delivery.ts';
import { createHttpServer } from '../api/app.ts';
import type { WorkerStatus } from '../api/context.ts';
import { ConcurrencyLimiter } from '../dispatch/concurrency-limiter.ts';
import { Dispatcher } from '../dispatch/dispatcher.ts';
import type { Role } from '../domain/enums.ts';
import type { WorkflowEngine } from '../domain/workflow-engine.ts';
import { createAddressGuard } from '../http-client/address-guard.ts';
import { createHttpClient } from '../http-client/index.ts';
import { createEmailJob } from '../jobs/emails.ts';
import { createMaintenanceJobs } from '../jobs/maintenance.ts';
import type { Job } from '../jobs/periodic.ts';
import { createReconciliationJobs } from '../jobs/reconciliation.ts';
import { createSecurityCheckJob } from '../jobs/security-checks.ts';
import { type Clock, createServiceContext, type ServiceContext } from '../services/context.ts';
import { createDeliveryWriter } from '../services/delivery-writer.ts';
import { createMerchantEraser } from '../services/erasure.ts';
import { openInstallation } from '../services/installation.ts';
import type { Logger } from '../telemetry/logger.ts';
import { createMetrics } from '../telemetry/metrics.ts';
import type { Tracer } from '../telemetry/tracer.ts';
import type { Settings } from './settings/index.ts';

interface ApplicationOptions {
  role: Role;
  log: Logger;
  tracer?: Tracer;
  /** Aborts at a shutdown. */
  signal: AbortSignal;
  clock?: Clock;
}

export interface Application extends AsyncDisposable {
  settings: Settings;
  installationId: string;
  context: ServiceContext;
  attemptDependencies: AttemptDependencies & { limiter: ConcurrencyLimiter };
  workerStatus: WorkerStatus;
  httpServer: Server;
  maintenanceJobs: Job[];
}

const DISPATCH_POLL_MS = 250;

export async function createApplication(
  settings: Settings,
  { role, log, tracer, signal, clock = Date }: ApplicationOptions,
): Promise<Application> {
  const { database, installationId } = await openInstallation(settings);
  const context = createServiceContext({ database, settings, log, tracer, clock, random: Math.random });
  const metrics = createMetrics();
  const isAddressAllowed = createAddressGuard(settings.mode, settings.allowNetworks);
  const httpClient = createHttpClient({ ...settings, isAddressAllowed });
  const eraseMerchant = createMerchantEraser(context, signal);
  const workerStatus = { hasStarted: false, isUp: false };
  const limiter = new ConcurrencyLimiter(settings.concurrency);

  return {
    settings,
    installationId,
    context,
    workerStatus,
    attemptDependencies: {
      writer: createDeliveryWriter(context),
      httpClient,
      limiter,
      metrics,
      userAgent: settings.userAgent,
    },
    httpServer: createHttpServer(
      {
        context,
        settings,
        metrics,
        isAddressAllowed,
        eraseMerchant,
        shutdownSignal: signal,
        workerStatus: role === 'api' ? null : workerStatus,
      },
      { servesApi: role !== 'worker' },
    ),
    maintenanceJobs: [
      ...createMaintenanceJobs(context, eraseMerchant, settings),
      createSecurityCheckJob(context, { send: httpClient.send, userAgent: settings.userAgent }),
      ...(settings.email ? [createEmailJob(context, settings.email)] : []),
    ],
    async [Symbol.asyncDispose]() {
      await httpClient.close();
      await database[Symbol.asyncDispose]();
    },
  };
}

/** Starts a dispatcher on `engine`, and returns it with the jobs that poll the outbox and reconcile workflows. */
export function createDispatch(
  { settings, attemptDependencies }: Application,
  engine: WorkflowEngine,
): { dispatcher: Dispatcher; jobs: Job[] } {
  const { writer, limiter, metrics } = attemptDependencies;
  const dispatcher = new Dispatcher({
    writer,
    engine,
    limiter,
    metrics,
    maxDispatches: settings.dispatchPace,
    executeDirectAttempt:
      settings.firstAttempt === 'direct' ? (attempt) => executeAttempt(attemptDependencies, attempt) : undefined,
  });
  const pollJob = { name: 'dispatch', intervalMs: DISPATCH_POLL_MS, run: () => dispatcher.poll() };
  return { dispatcher, jobs: [pollJob, ...createReconciliationJobs(writer, engine, settings.sweepIntervalMs)] };
}
