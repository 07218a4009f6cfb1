import { once } from 'node:events';
import { sql } from 'kysely';
import { attemptDelivery } from '../../activities/attempt-delivery.ts';
import { runPeriodically } from '../../src/jobs/periodic.ts';
import { createApplication, createDispatch } from '../../src/main/application.ts';
import { readSettings } from '../../src/main/settings/index.ts';
import { createLogger } from '../../src/telemetry/logger.ts';
import { createApiClient, createMerchant } from './api.ts';
import { createOffsetClock } from './clock.ts';
import { createPayhookTest } from './fixtures.ts';
import { createIsolatedEnv, type Env } from './payhook.ts';
import { createWorkflowSimulator } from './workflow-simulator.ts';

/** Runs Payhook in this process: the real API, database, dispatcher, jobs and HTTP client, with simulated workflows. */
export async function startInProcessPayhook(overrides: Env, { mode = 'test' } = {}) {
  // Each PostgreSQL connection is a process that has to be forked.
  const env = { ...createIsolatedEnv(), PAYHOOK_DATABASE_POOL_SIZE: '4', ...overrides };
  const settings = await readSettings(env, mode);
  const logLines: string[] = [];
  const log = createLogger('info', { write: (line) => logLines.push(line) });
  const clock = createOffsetClock();
  const shutdown = new AbortController();
  const application = await createApplication(settings, { role: 'serve', log, clock, signal: shutdown.signal });
  const { httpServer, attemptDependencies, context } = application;
  // A sync blocks the event loop, and protects only against a crash of the operating system.
  if (!context.database.isPostgres) await sql`pragma synchronous = off`.execute(context.database.kysely);
  await once(httpServer.listen(0, '127.0.0.1'), 'listening');

  const workflows = createWorkflowSimulator((...input) => attemptDelivery(attemptDependencies, ...input), clock);
  const { dispatcher, jobs } = createDispatch(application, workflows.engine);
  const runningJobs = [...jobs, ...application.maintenanceJobs].map((job) =>
    runPeriodically(job, log, shutdown.signal),
  );
  Object.assign(application.workerStatus, { hasStarted: true, isUp: true });

  const url = `http://127.0.0.1:${httpServer.address().port}`;
  const [operatorKey] = settings.operatorKeys;
  const operator = createApiClient(() => url, operatorKey);
  return {
    url,
    env,
    operatorKey,
    operator,
    /** `clock.advance(ms)` moves the time of the services and of the simulated workflows' timers. */
    clock,
    workflows,
    application,
    createMerchant: (fields = {}) => createMerchant(operator, fields),
    output: () => logLines.join(''),
    logs: () => logLines.map((line) => JSON.parse(line)),
    async stop() {
      if (shutdown.signal.aborted) return;
      shutdown.abort();
      httpServer.closeAllConnections();
      httpServer.close();
      const dispatcherStop = dispatcher.stop();
      // A direct dispatcher stops only when its POSTs have ended.
      await Promise.all([...runningJobs, settings.firstAttempt === 'workflow' && dispatcherStop]);
      // Closing the HTTP client ends the POSTs that a test has left without a response.
      await Promise.all([dispatcherStop, workflows.stop(), attemptDependencies.httpClient.close()]);
      await application[Symbol.asyncDispose]();
    },
  };
}

/** As `createTest` of the e2e tier, with the same fixtures, but without Temporal or a child process. */
export const createTest = createPayhookTest(startInProcessPayhook);

export const test = createTest();
