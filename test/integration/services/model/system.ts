import { attemptDelivery, executeAttempt } from '../../../../activities/attempt-delivery.ts';
import { ConcurrencyLimiter } from '../../../../src/dispatch/concurrency-limiter.ts';
import { dispatchDelivery } from '../../../../src/dispatch/dispatch-delivery.ts';
import { InfrastructureError } from '../../../../src/http-client/errors.ts';
import { createReconciliationJobs } from '../../../../src/jobs/reconciliation.ts';
import { claimFirstAttempts, claimForWorkflows } from '../../../../src/services/claims.ts';
import { createServiceContext, runInTransaction } from '../../../../src/services/context.ts';
import { createDeliveryWriter } from '../../../../src/services/delivery-writer.ts';
import { createEndpoint } from '../../../../src/services/endpoints.ts';
import { createMerchant } from '../../../../src/services/merchants.ts';
import { reorderNextDeliveries } from '../../../../src/services/ordering.ts';
import { advanceRecovery } from '../../../../src/services/recovery.ts';
import { skipNextDeliveries } from '../../../../src/services/skipping.ts';
import { findEndpointIdsBeingOrdered } from '../../../../src/store/chains.ts';
import { DatabaseUnavailableError } from '../../../../src/store/errors.ts';
import { findActiveRecoveries } from '../../../../src/store/recoveries.ts';
import { createLogger } from '../../../../src/telemetry/logger.ts';
import { createSteppedTemporal } from './stepped-temporal.ts';

const SETTINGS = {
  encryptionKey: Buffer.alloc(32),
  policy: { scheduleMs: [60_000, 60_000, 3600_000], windowMs: 72 * 3600_000, clientErrorLimit: 3 },
  disableAfterMs: 5 * 24 * 3600_000,
  timeoutMs: 5000,
  brand: { name: 'Payhook' },
};
const COUNTER = { inc() {} };
const METRICS = { workflowStarts: COUNTER, eagerFallbacks: COUNTER, observeAttempt() {} };

/** Makes the next transaction report an outage, either instead of committing or after it has committed. */
function withCommitFaults(database) {
  let fault: 'beforeCommit' | 'afterCommit' | undefined;
  return {
    ...database,
    failNextTransaction(nextFault) {
      fault = nextFault;
    },
    async runTransaction(work) {
      const currentFault = fault;
      fault = undefined;
      const result = currentFault === 'beforeCommit' ? undefined : await database.runTransaction(work);
      if (currentFault) throw new DatabaseUnavailableError(new Error('The connection was lost.'));
      return result;
    },
  };
}

/**
 * The real services, writer and activity on a real database, for one new merchant with two endpoints. Time, Temporal
 * and the receivers move only when the test says so.
 */
export async function createSystem(realDatabase, clock) {
  const database = withCommitFaults(realDatabase);
  const context = createServiceContext({
    database,
    clock,
    settings: SETTINGS,
    log: createLogger('silent'),
    random: () => 0.5,
  });
  const writer = createDeliveryWriter(context);
  const temporal = createSteppedTemporal(clock);
  const limiter = new ConcurrencyLimiter(512);
  const transact = (work) => runInTransaction(context, work);
  const { id: merchantId } = await transact((inner) => createMerchant(inner, 'Model'));
  const endpoints = [];
  for (const max_concurrency of [1, 3]) {
    const request = { destination: { url: 'https://shop.example/' }, max_concurrency };
    endpoints.push((await transact((inner) => createEndpoint(inner, merchantId, request, []))).endpoint);
  }

  /** Resolves once `runAttempt` has ended or is waiting for a response. In that case it returns the POST. */
  async function interceptPost(deliveryId, runAttempt, timeOutActivity = () => {}) {
    const [sent, response] = [Promise.withResolvers(), Promise.withResolvers()];
    const httpClient = {
      send({ headers }) {
        sent.resolve(Number(headers['X-PGW-Attempt']));
        return response.promise;
      },
    };
    const completion = runAttempt({ writer, httpClient, limiter, metrics: METRICS, userAgent: 'Model' }).then(
      () => undefined,
      (error) => {
        if (!(error instanceof InfrastructureError)) throw error;
        timeOutActivity();
      },
    );
    const number = await Promise.race([sent.promise, completion]);
    if (number === undefined) return undefined;
    return {
      deliveryId,
      number,
      timeOutActivity,
      respond(status: number) {
        const outcome = { kind: 'response', status };
        response.resolve({ outcome, timeMs: 1, body: '', isBodyTruncated: false, error: null });
        return completion;
      },
      failBeforeSending() {
        response.reject(new InfrastructureError('The egress proxy is down.'));
        return completion;
      },
    };
  }

  function runActivity(run, { losesResult = false } = {}) {
    const activity = {};
    async function runAttempt(dependencies) {
      const result = await attemptDelivery(dependencies, run.deliveryId, temporal.startActivity(run, activity));
      temporal.endActivity(run, activity, losesResult ? undefined : result);
    }
    return interceptPost(run.deliveryId, runAttempt, () => temporal.endActivity(run, activity));
  }

  const planRequests = () => endpoints.map(({ id }) => ({ merchantId, endpointId: id, maxCount: 4 }));

  async function dispatch({ crashesAfterClaim = false, includesFirstAttempts = true } = {}) {
    const results = await claimForWorkflows(writer, planRequests, { includesFirstAttempts });
    if (crashesAfterClaim) return;
    for (const claim of results.flatMap(({ claims }) => claims)) {
      await dispatchDelivery({ writer, engine: temporal.engine, metrics: METRICS }, claim);
    }
  }

  /** Returns the POSTs of the first attempts that a process in direct mode begins. */
  async function dispatchDirectly() {
    const claims = (await claimFirstAttempts(writer, planRequests, limiter)).flatMap((result) => result.claims);
    return Promise.all(
      claims.map(({ attempt }) =>
        interceptPost(attempt.delivery.id, (dependencies) => executeAttempt(dependencies, attempt)),
      ),
    );
  }

  async function runJobs() {
    for (const { id } of endpoints) {
      await skipNextDeliveries(context, id);
      await reorderNextDeliveries(context, id);
    }
    for (const recovery of await findActiveRecoveries(database)) await advanceRecovery(context, recovery.id);
    for (const job of createReconciliationJobs(writer, temporal.engine, 30_000))
      await job.run(new AbortController().signal);
  }

  /** Returns the merchant's stored state. */
  async function takeSnapshot() {
    const endpointIds = endpoints.map(({ id }) => id);
    const select = (table) =>
      database.kysely.selectFrom(table).selectAll().where('endpoint_id', 'in', endpointIds).execute();
    const [deliveries, outbox, leases] = await Promise.all(['deliveries', 'outbox', 'leases'].map(select));
    const reorderingIds = await findEndpointIdsBeingOrdered(database);
    const indexRows = (rows, key) => new Map(rows.map((row) => [row[key], row]));
    return {
      deliveries: indexRows(deliveries, 'id'),
      outbox: indexRows(outbox, 'delivery_id'),
      leases: indexRows(leases, 'delivery_id'),
      reorderingEndpointIds: new Set(reorderingIds),
    };
  }

  return {
    clock,
    database,
    temporal,
    merchantId,
    endpoints,
    transact,
    runActivity,
    dispatch,
    dispatchDirectly,
    runJobs,
    takeSnapshot,
  };
}
