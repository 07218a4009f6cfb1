import pg from 'pg';
import { expectSuccess } from '../../test/support/api.ts';
import { waitUntil } from '../../test/support/processes.ts';
import type { BenchEnvironment, DatabaseName } from '../environment.ts';
import { CALLER_COUNT, measureDuration, measureInterleaved, repeatForDuration, repeatOperation } from '../measure.ts';
import { DEFAULT_MAX_CONCURRENCY, type Merchant } from '../payhook-process.ts';
import { type PostgresProxy, startPostgresProxy } from '../postgres-proxy.ts';
import { formatCount, printComparison, printMeasurement } from '../report.ts';
import { buildPaymentEvent, publishInBatches } from '../requests.ts';

const ROUND_TRIP_MS = 5;
const CLEAR_TIMEOUT_MS = 10 * 60_000;

const ENDPOINT_CHANGES = {
  Disabling: ({ api, endpointPath }: Merchant) => api.patch(endpointPath, { enabled: false }),
  Deleting: ({ api, endpointPath }: Merchant) => api.delete(endpointPath),
};

/** Returns the median duration of `select 1` through `proxy`, with `delayMs` added. */
async function measureRoundTrip(proxy: PostgresProxy, delayMs: number): Promise<number> {
  proxy.setResponseDelay(delayMs);
  await using resources = new AsyncDisposableStack();
  const client = resources.adopt(new pg.Client(proxy.url), (connected) => connected.end());
  await client.connect();
  const [medianMs] = await measureInterleaved(50, [() => client.query('select 1')]);
  return medianMs;
}

/**
 * Measures one busy endpoint with and without added latency to PostgreSQL. Both use the same process and proxy, in
 * interleaved rounds, so the latency is the only difference.
 */
async function measureBusyEndpoint(environment: BenchEnvironment): Promise<void> {
  const { selectSize } = environment;
  using proxy = await startPostgresProxy(await environment.createPostgresDatabase());
  const [remote, local] = await Array.fromAsync([ROUND_TRIP_MS, 0], async (delayMs) => {
    const roundTripMs = await measureRoundTrip(proxy, delayMs);
    return { delayMs, roundTripMs, deliveryCount: 0, statementCount: 0, durationMs: 0 };
  });
  await using payhook = await environment.startPayhook('PostgreSQL', { PAYHOOK_DATABASE_URL: proxy.url });
  const sink = await environment.startSink();
  const merchant = await payhook.createMerchant(sink.url);
  const deliverEvent = () => sink.deliverEvent(payhook, buildPaymentEvent(merchant.id));
  await repeatOperation(environment.warmUpCount / 2, CALLER_COUNT, deliverEvent);
  await environment.waitForTemporalIdle();

  // In this order, a linear drift of Temporal's speed affects both totals equally.
  for (const total of selectSize([local, remote, remote, local], [local, remote])) {
    proxy.setResponseDelay(total.delayMs);
    const initialStatementCount = proxy.getStatementCount();
    total.durationMs += await measureDuration(async () => {
      const deliveryCount = await repeatForDuration(selectSize(8000, 500), CALLER_COUNT, deliverEvent);
      total.deliveryCount += deliveryCount;
    });
    // The last attempts are recorded after the sink has received them.
    await waitUntil('all deliveries to be terminal', () => areAllDeliveriesTerminal(merchant));
    total.statementCount += proxy.getStatementCount() - initialStatementCount;
    await environment.waitForTemporalIdle();
  }

  const formatRoundTrip = ({ roundTripMs }: typeof local) => `${roundTripMs.toFixed(1)} ms round trip`;
  const computeRate = ({ deliveryCount, durationMs }: typeof local) => (deliveryCount * 1000) / durationMs;
  for (const total of [local, remote]) {
    printMeasurement({
      label: `SQL statements per delivery, with publish, BEGIN and COMMIT, ${formatRoundTrip(total)}`,
      value: total.statementCount / total.deliveryCount,
      target: { max: 10 },
    });
  }
  printComparison({
    label: `Deliveries to one endpoint, ${formatRoundTrip(remote)} to PostgreSQL`,
    value: computeRate(remote),
    unit: '/s',
    baseline: { label: formatRoundTrip(local), value: computeRate(local) },
    target: { min: 0.8 },
  });
}

async function areAllDeliveriesTerminal(merchant: Merchant): Promise<boolean> {
  const hasStatus = async (status: string) => (await merchant.listDeliveries(`status=${status}&limit=1`)).length > 0;
  return !(await hasStatus('PENDING')) && !(await hasStatus('RETRYING'));
}

/** Measures how long each of `ENDPOINT_CHANGES` takes to clear a backlog, and how many workflows it starts. */
async function measureBacklogClearing(environment: BenchEnvironment, database: DatabaseName): Promise<void> {
  const queuedCount = environment.selectSize(5000, 50);
  await using payhook = await environment.startPayhook(database, { PAYHOOK_TIMEOUT: '60s' });

  for (const [changeName, changeEndpoint] of Object.entries(ENDPOINT_CHANGES)) {
    // Requests without a response occupy all slots of the endpoint, so no queued delivery starts before the change.
    const responseGate = Promise.withResolvers<void>();
    const sink = await environment.startSink({ responseGate: responseGate.promise });
    const merchant = await payhook.createMerchant(sink.url);
    await publishInBatches(payhook, DEFAULT_MAX_CONCURRENCY + queuedCount, () => buildPaymentEvent(merchant.id));
    await sink.waitForRequestCount(DEFAULT_MAX_CONCURRENCY);

    async function countWorkflows(): Promise<number> {
      // Temporal updates its visibility index in the background.
      await environment.waitForTemporalIdle();
      return (await environment.temporalClient.workflow.count(`PayhookEndpointId = '${merchant.endpointId}'`)).count;
    }
    await waitUntil('the in-flight workflows', async () => (await countWorkflows()) === DEFAULT_MAX_CONCURRENCY);

    const durationMs = await measureDuration(async () => {
      await expectSuccess(changeEndpoint(merchant));
      responseGate.resolve();
      await waitUntil('all deliveries to be terminal', () => areAllDeliveriesTerminal(merchant), CLEAR_TIMEOUT_MS);
    });
    const scenario = `${changeName} an endpoint with ${formatCount(queuedCount)} queued deliveries`;
    printMeasurement({
      label: `${scenario}: until all are terminal, ${database}`,
      value: durationMs / 1000,
      unit: 's',
    });
    printMeasurement({
      label: `${scenario}: workflows started, ${database}`,
      value: (await countWorkflows()) - DEFAULT_MAX_CONCURRENCY,
      target: { max: 0 },
    });
  }
}

/** Measures the database cost of a delivery, and of skipping a backlog. */
export async function benchmarkDatabase(environment: BenchEnvironment): Promise<void> {
  if (environment.databases.includes('PostgreSQL')) await measureBusyEndpoint(environment);
  for (const database of environment.databases) await measureBacklogClearing(environment, database);
}
