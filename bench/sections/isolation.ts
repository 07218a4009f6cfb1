import { setTimeout as sleep } from 'node:timers/promises';
import type { Env } from '../../test/support/payhook.ts';
import type { BenchEnvironment, DatabaseName } from '../environment.ts';
import { computePercentile, repeatOperation, sampleSequentially } from '../measure.ts';
import { DEFAULT_MAX_CONCURRENCY } from '../payhook-process.ts';
import { formatCount, printComparison } from '../report.ts';
import { buildPaymentEvent, publishInBatches } from '../requests.ts';
import type { Sink } from '../sink.ts';

const QUEUED_PER_HANGING_ENDPOINT = 100;

/** Starts Payhook with a healthy merchant, and measures that merchant's idle p95. */
async function startHealthyMerchant(environment: BenchEnvironment, database: DatabaseName, sink: Sink, settings?: Env) {
  const { selectSize } = environment;
  const payhook = await environment.startPayhook(database, settings);
  const merchant = await payhook.createMerchant(sink.url);
  const measureLatency = async () => (await sink.deliverEvent(payhook, buildPaymentEvent(merchant.id))).deliveryMs;
  const measureP95 = async () => computePercentile(await sampleSequentially(selectSize(100, 3), measureLatency), 0.95);
  await repeatOperation(selectSize(400, 10), DEFAULT_MAX_CONCURRENCY, measureLatency);
  await environment.waitForTemporalIdle();
  return { payhook, measureP95, baseline: { label: 'idle', value: await measureP95() } };
}

/** Adds endpoints that never respond, and returns when all their slots are occupied. */
async function startScenario(environment: BenchEnvironment, database: DatabaseName, sink: Sink, settings?: Env) {
  const { selectSize } = environment;
  const { payhook, measureP95, baseline } = await startHealthyMerchant(environment, database, sink, settings);
  const endpointCount = selectSize(20, 2);
  const queuedCount = endpointCount * QUEUED_PER_HANGING_ENDPOINT;
  const hangingSink = await environment.startSink({ responseGate: new Promise(() => {}) });
  const hangingMerchants = await repeatOperation(endpointCount, 1, () => payhook.createMerchant(hangingSink.url));
  await publishInBatches(payhook, queuedCount, (index) =>
    buildPaymentEvent(hangingMerchants[index % endpointCount].id),
  );
  await hangingSink.waitForRequestCount(endpointCount * DEFAULT_MAX_CONCURRENCY);

  async function printP95(quantity: string): Promise<void> {
    const label = `${quantity}, with ${endpointCount} hanging endpoints and ${formatCount(queuedCount)} queued, ${database}`;
    printComparison({ label, value: await measureP95(), unit: 'ms', baseline, target: { max: 3 } });
  }
  return { ...payhook, printP95 };
}

async function measureRetryWave(environment: BenchEnvironment, database: DatabaseName, sink: Sink): Promise<void> {
  const retryCount = environment.selectSize(2000, 10);
  const settings = environment.selectSize({}, { PAYHOOK_RETRY_SCHEDULE: '1s' });
  const { payhook, measureP95, baseline } = await startHealthyMerchant(environment, database, sink, settings);
  await using _payhook = payhook;
  // Late enough for every first attempt, and for the scheduled delay of the last.
  const retryAfter = new Date(Date.now() + environment.selectSize(130_000, 3000));
  const busySink = await environment.startSink({ retryAfter, getStatusCode: (attempt) => (attempt === 1 ? 503 : 200) });
  const merchant = await payhook.createMerchant(busySink.url);
  await publishInBatches(payhook, retryCount, () => buildPaymentEvent(merchant.id));
  await sleep(retryAfter.getTime() - Date.now());
  const label = `First-attempt p95 after one \`Retry-After\` date for ${formatCount(retryCount)} retries, ${database}`;
  printComparison({ label, value: await measureP95(), unit: 'ms', baseline, target: { max: 3 } });
}

/** Measures a healthy merchant's publish-to-receiver latency while other merchants' endpoints hang or are busy. */
export async function benchmarkIsolation(environment: BenchEnvironment): Promise<void> {
  const burstSize = environment.selectSize(10_000, 200);
  const sink = await environment.startSink();
  const failOnceSink = await environment.startSink({ getStatusCode: (attempt) => (attempt === 1 ? 500 : 200) });

  async function measureFirstAttempts(database: DatabaseName): Promise<void> {
    await using payhook = await startScenario(environment, database, sink);
    await payhook.printP95('First-attempt p95');
    const busyMerchant = await payhook.createMerchant((await environment.startSink()).url);
    await publishInBatches(payhook, burstSize, () => buildPaymentEvent(busyMerchant.id));
    await payhook.printP95(`First-attempt p95 during another merchant’s burst of ${formatCount(burstSize)}`);
  }

  for (const database of environment.databases) {
    await measureFirstAttempts(database);
    await measureRetryWave(environment, database, sink);
    await using payhook = await startScenario(environment, database, failOnceSink, {
      PAYHOOK_RETRY_SCHEDULE: '10ms,60s,60s',
    });
    await payhook.printP95('Retry p95');
  }
}
