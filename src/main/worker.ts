import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from '@temporalio/client';
import { type NativeConnection, Worker } from '@temporalio/worker';
import { createActivities } from '../../activities/index.ts';
import type { Activities } from '../../workflows/contract.ts';
import { getBuildPath } from '../contract/package.ts';
import { type Job, runPeriodically } from '../jobs/periodic.ts';
import { connectWithRetry, installRuntime } from '../temporal/connection.ts';
import { createSearchAttributes } from '../temporal/search-attributes.ts';
import { findConflictingWorker, formatWorkerIdentity, type WorkerIdentity } from '../temporal/task-queue-guard.ts';
import { findMisconfiguredSetting } from '../temporal/temporal-errors.ts';
import { createWorkflowClient } from '../temporal/workflow-client.ts';
import { waitForAbort } from './abort.ts';
import { type Application, createDispatch } from './application.ts';
import type { Settings } from './settings/index.ts';

interface WorkerOptions {
  /** Aborts at a shutdown, and after `fail`. */
  signal: AbortSignal;
  /** Shuts the process down with `error` and a non-zero exit status, unless it is shutting down already. */
  fail(error: Error): void;
  onStarted(): Promise<void>;
}

/** A first attempt occupies a workflow task slot, so there are this many more slots than attempts. */
const SPARE_SLOTS = 88;
/** How long Temporal gets to receive the last results at a shutdown. They are in the database either way. */
const SHUTDOWN_GRACE_MS = 3000;
const HEALTH_CHECK_INTERVAL_MS = 2000;

/** Runs the Temporal worker, the dispatcher and reconciliation until `signal` aborts and every POST is recorded. */
export async function runWorker(application: Application, { signal, fail, onStarted }: WorkerOptions): Promise<void> {
  const { settings, attemptDependencies, workerStatus } = application;
  const { taskQueue } = settings;
  const { log } = application.context;
  const { activities, waitForActivities } = createActivities(attemptDependencies);
  installRuntime(log);

  const { client, worker, identity, searchAttributes } = await connectWithRetry(
    settings.temporal,
    log,
    signal,
    (connection) => setUpWorker(application, connection, activities),
  );

  let healthCheckError: Error | undefined;
  const failWorker = (runError?: Error) => fail(createWorkerError(healthCheckError ?? runError));
  const workerRun = worker.run().then(() => failWorker(), failWorker);

  async function checkHealth(): Promise<void> {
    // The SDK retries a rejected poll for 60 s. The worker then leaves this state, but `run` may never settle.
    if (worker.getState() !== 'RUNNING') return failWorker();
    try {
      const conflict = await findConflictingWorker(client, taskQueue, identity);
      healthCheckError = undefined;
      if (conflict) fail(createTaskQueueError(taskQueue, conflict));
    } catch (error) {
      healthCheckError = error as Error;
      throw error;
    } finally {
      workerStatus.isUp = !healthCheckError;
    }
  }

  const { dispatcher, jobs } = createDispatch(application, createWorkflowClient(client, taskQueue, searchAttributes));
  const temporalJobs: Job[] = [
    { name: 'worker health', intervalMs: HEALTH_CHECK_INTERVAL_MS, run: checkHealth },
    { name: 'search attributes', intervalMs: settings.sweepIntervalMs, run: searchAttributes.refresh },
  ];
  workerStatus.isUp = true;
  await onStarted().catch(fail);
  const runningJobs = [...jobs, ...temporalJobs].map((job) => runPeriodically(job, log, signal));
  await waitForAbort(signal);

  await Promise.all([dispatcher.stop(), ...runningJobs]);
  if (worker.getState() === 'RUNNING') worker.shutdown();
  await waitForActivities();
  await Promise.race([workerRun, sleep(SHUTDOWN_GRACE_MS, undefined, { ref: false })]);
  await waitForActivities();
}

/** Creates a worker that does not poll yet. Throws if another installation polls the task queue. */
async function setUpWorker(
  { settings, installationId, context }: Application,
  connection: NativeConnection,
  activities: Activities,
) {
  // Taken once connected, so that a process that has waited for Temporal does not displace one that is polling.
  const identity = { installationId, startedAt: Date.now() };
  // An eager start needs the client and the worker on one connection.
  const client = new Client({ connection, namespace: settings.temporal.namespace });
  const searchAttributes = createSearchAttributes(client, connection, context.log);
  const [worker, conflict] = await Promise.all([
    createWorker(settings, connection, identity, activities),
    // The health check repeats this if Temporal is unavailable now.
    findConflictingWorker(client, settings.taskQueue, identity).catch(() => undefined),
    searchAttributes.refresh(),
  ]);
  if (conflict) throw createTaskQueueError(settings.taskQueue, conflict);
  return { client, worker, identity, searchAttributes };
}

function createWorker(
  settings: Settings,
  connection: NativeConnection,
  identity: WorkerIdentity,
  activities: Activities,
): Promise<Worker> {
  const slotCount = settings.concurrency + SPARE_SLOTS;
  return Worker.create({
    connection,
    namespace: settings.temporal.namespace,
    taskQueue: settings.taskQueue,
    identity: formatWorkerIdentity(identity),
    activities,
    workflowBundle: { codePath: getBuildPath('workflow-bundle.js') },
    maxConcurrentWorkflowTaskExecutions: slotCount,
    maxConcurrentLocalActivityExecutions: slotCount,
    maxConcurrentActivityTaskExecutions: slotCount,
    maxCachedWorkflows: slotCount,
    // After a restart, signals and timers wait this long for the previous process's sticky queue.
    stickyQueueScheduleToStartTimeout: '1s',
    shutdownGraceTime: settings.timeoutMs + SHUTDOWN_GRACE_MS,
  });
}

function createWorkerError(cause: Error | undefined): Error {
  const details = cause
    ? [findMisconfiguredSetting(cause), cause.message].filter(Boolean).join(': ')
    : 'The log entry "Worker failed" has the cause.';
  return new Error(`The Temporal worker stopped. ${details}`, { cause });
}

const createTaskQueueError = (taskQueue: string, workerIdentity: string): Error =>
  new Error(
    `PAYHOOK_TASK_QUEUE: "${taskQueue}" is polled by a Payhook with another database (${workerIdentity}). ` +
      'Give each installation its own task queue or namespace.',
  );
