import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import type { BusyClientOptions } from '../busy-client.ts';
import type { BenchEnvironment, DatabaseName } from '../environment.ts';
import { computePercentile, measureDuration, repeatOperation, sampleAtRate } from '../measure.ts';
import type { PayhookProcess } from '../payhook-process.ts';
import { readPeakMemory } from '../process-stats.ts';
import { formatCount, printComparison, printMeasurement } from '../report.ts';
import {
  type ApiRequest,
  buildBatchRequest,
  buildPaymentEvent,
  fetchStatusCode,
  MAX_BATCH_SIZE,
  publishEvent,
  publishInBatches,
  sendRequest,
} from '../requests.ts';

const MAX_BATCH_BYTES = 8 * 1024 * 1024;
const MAX_DELIVERIES_PER_PUBLISH = 20_000;
const MAX_ENDPOINT_COUNT = 100;
const MAX_PAGE_SIZE = 250;
/** 256 KiB, less a margin for the fields that Payhook adds. */
const LARGE_EVENT_BYTES = 256 * 1024 - 512;
const EMPTY_OBJECT_BYTES = '{},'.length;

const MEMORY_TARGET = { max: 700 };
const LATENCY_TARGET = { max: 2000 };
const PROBE_INTERVAL_MS = 20;
const BUSY_REQUEST_COUNT = 50;
const SAMPLES_PER_SECOND = 10;

/** Expensive requests of one merchant, which are sent concurrently. */
interface Burst {
  label: string;
  expectedStatusCode: number;
  /** Stores the data that the requests need, and returns them. */
  prepareRequests(payhook: PayhookProcess, endpointUrl: string): Promise<ApiRequest[]>;
}

function createPageBurst(eventCount: number): Burst {
  return {
    label: `10 pages of ${eventCount} events of 256 KiB`,
    expectedStatusCode: 200,
    async prepareRequests(payhook, endpointUrl) {
      const { id, apiKey } = await payhook.createMerchant(endpointUrl, { enabled: false });
      const batchSize = Math.floor(MAX_BATCH_BYTES / LARGE_EVENT_BYTES) - 1;
      await publishInBatches(payhook, eventCount, () => buildPaymentEvent(id, LARGE_EVENT_BYTES), batchSize);
      // Resets the peak memory, which would otherwise include the publishing.
      await payhook.restartProcess();
      return Array(10).fill({ url: `${payhook.url}/v1/events?limit=${eventCount}`, apiKey });
    },
  };
}

function createFanOutBurst(batchCount: number, eventCount: number): Burst {
  const isOverLimit = eventCount * MAX_ENDPOINT_COUNT > MAX_DELIVERIES_PER_PUBLISH;
  return {
    label: `${batchCount} × ${formatCount(eventCount)} events to ${MAX_ENDPOINT_COUNT} endpoints`,
    expectedStatusCode: isOverLimit ? 400 : 202,
    async prepareRequests(payhook, endpointUrl) {
      const merchant = await payhook.createMerchant(endpointUrl);
      await repeatOperation(MAX_ENDPOINT_COUNT - 1, 1, () => merchant.addEndpoint());
      const buildEvent = () => buildPaymentEvent(merchant.id);
      return Array.from({ length: batchCount }, () => buildBatchRequest(payhook, eventCount, buildEvent));
    },
  };
}

const EMPTY_EVENTS_BURST: Burst = {
  label: '8 MiB batch with `{}` as each event',
  expectedStatusCode: 400,
  async prepareRequests(payhook) {
    const eventCount = Math.floor((MAX_BATCH_BYTES - '{"events":[]}'.length) / EMPTY_OBJECT_BYTES);
    return [buildBatchRequest(payhook, eventCount, () => ({}))];
  },
};

const EMPTY_ITEMS_BURST: Burst = {
  label: '8 MiB batch of 1,000 events whose data is arrays of `{}`',
  expectedStatusCode: 202,
  async prepareRequests(payhook, endpointUrl) {
    const merchant = await payhook.createMerchant(endpointUrl);
    const otherFieldBytes = 300;
    const items = Array(Math.floor((MAX_BATCH_BYTES / MAX_BATCH_SIZE - otherFieldBytes) / EMPTY_OBJECT_BYTES)).fill({});
    function buildEvent() {
      const event = buildPaymentEvent(merchant.id);
      event.data.metadata.items = items;
      return event;
    }
    return [buildBatchRequest(payhook, MAX_BATCH_SIZE, buildEvent)];
  },
};

/** Repeats `sendProbe` until `signal` is aborted, and returns its longest duration. A failure counts as infinite. */
async function measureMaxLatency(sendProbe: () => Promise<void>, signal: AbortSignal): Promise<number> {
  let maxMs = 0;
  while (!signal.aborted) {
    maxMs = Math.max(maxMs, await measureDuration(sendProbe).catch(() => Number.POSITIVE_INFINITY));
    await sleep(PROBE_INTERVAL_MS);
  }
  return maxMs;
}

/** Sends `burst` to a new Payhook, and measures its peak memory and the latency of other requests. */
async function measureBurst(environment: BenchEnvironment, database: DatabaseName, burst: Burst): Promise<void> {
  await using payhook = await environment.startPayhook(database);
  const sink = await environment.startSink();
  const requests = await burst.prepareRequests(payhook, sink.url);
  const otherMerchant = await payhook.createMerchant(sink.url);
  await repeatOperation(5, 1, () => sink.deliverEvent(payhook, buildPaymentEvent(otherMerchant.id)));

  const probing = new AbortController();
  const [publishMs, healthCheckMs, statusCodes] = await Promise.all([
    measureMaxLatency(() => publishEvent(payhook, buildPaymentEvent(otherMerchant.id)), probing.signal),
    measureMaxLatency(() => sendRequest({ url: `${payhook.url}/healthz` }), probing.signal),
    Promise.all(requests.map(fetchStatusCode)).finally(() => probing.abort()),
  ]);

  const formatLabel = (quantity: string) => `${burst.label}: ${quantity}, ${database}`;
  printMeasurement({
    label: formatLabel(
      `responses with status ${burst.expectedStatusCode} (got ${[...new Set(statusCodes)].join(', ')})`,
    ),
    value: statusCodes.filter((statusCode) => statusCode === burst.expectedStatusCode).length,
    target: { min: requests.length },
  });
  const peakMb = readPeakMemory(payhook.getPid());
  printMeasurement({ label: formatLabel('peak memory'), value: peakMb, unit: 'MB', target: MEMORY_TARGET });
  const latency = { unit: 'ms', target: LATENCY_TARGET };
  printMeasurement({ label: formatLabel('slowest publish for another merchant'), value: publishMs, ...latency });
  printMeasurement({ label: formatLabel('slowest `/healthz`'), value: healthCheckMs, ...latency });
}

/** Runs busy-client.ts, and returns its response counts by status code. */
async function runBusyClient(workerData: BusyClientOptions): Promise<Map<number, number>> {
  await using worker = new Worker(new URL('../busy-client.ts', import.meta.url), { workerData });
  const [countsByStatusCode] = await once(worker, 'message');
  return countsByStatusCode;
}

/** Measures one merchant's latency while another keeps `BUSY_REQUEST_COUNT` requests in flight with its own key. */
async function measureBusyMerchant(environment: BenchEnvironment, database: DatabaseName): Promise<void> {
  const durationMs = environment.selectSize(8000, 1000);
  await using payhook = await environment.startPayhook(database);
  const sink = await environment.startSink();
  const busyMerchant = await payhook.createMerchant(sink.url);
  const otherMerchant = await payhook.createMerchant(sink.url);
  // This is also the warm-up.
  const storedCount = environment.selectSize(MAX_PAGE_SIZE, BUSY_REQUEST_COUNT);
  await repeatOperation(storedCount, 16, () => sink.deliverEvent(payhook, buildPaymentEvent(busyMerchant.id)));
  await environment.waitForTemporalIdle();

  async function measureP95() {
    const deliverEvent = () => sink.deliverEvent(payhook, buildPaymentEvent(otherMerchant.id));
    const samples = await sampleAtRate(SAMPLES_PER_SECOND, durationMs, deliverEvent);
    const computeP95 = (field: keyof (typeof samples)[number]) =>
      computePercentile(
        samples.map((sample) => sample[field]),
        0.95,
      );
    return { publish: computeP95('publishMs'), delivery: computeP95('deliveryMs') };
  }
  const idleP95 = await measureP95();

  const { apiKey } = busyMerchant;
  const deliveries: { id: string }[] = await busyMerchant.listDeliveries(`limit=${BUSY_REQUEST_COUNT}`);
  const requestsByKind = {
    list: deliveries.map(() => ({ url: `${payhook.url}/v1/events?limit=${MAX_PAGE_SIZE}`, apiKey })),
    replay: deliveries.map(({ id }) => ({ url: `${payhook.url}/v1/deliveries/${id}/replay`, apiKey, body: '{}' })),
  };
  for (const [kind, requests] of Object.entries(requestsByKind)) {
    const [countsByStatusCode, busyP95] = await Promise.all([runBusyClient({ requests, durationMs }), measureP95()]);
    const scenario = `${BUSY_REQUEST_COUNT} ${kind} requests in flight`;
    for (const [statusCode, count] of countsByStatusCode) {
      const label = `${scenario}: responses with status ${statusCode}, ${database}`;
      printMeasurement({ label, value: (count * 1000) / durationMs, unit: '/s' });
    }
    for (const quantity of ['publish', 'delivery'] as const) {
      printComparison({
        label: `${scenario}: ${quantity} p95 of another merchant, ${database}`,
        value: busyP95[quantity],
        unit: 'ms',
        baseline: { label: 'idle', value: idleP95[quantity] },
        target: { max: 10 },
      });
    }
  }
}

/** Measures the effect of one merchant's most expensive requests on memory and on other merchants. */
export async function benchmarkLoad(environment: BenchEnvironment): Promise<void> {
  const { selectSize } = environment;
  const maxFanOutEventCount = MAX_DELIVERIES_PER_PUBLISH / MAX_ENDPOINT_COUNT;
  const bursts = [
    createPageBurst(selectSize(MAX_PAGE_SIZE, 20)),
    createFanOutBurst(selectSize(4, 1), selectSize(MAX_BATCH_SIZE, maxFanOutEventCount + 1)),
    createFanOutBurst(selectSize(4, 1), selectSize(maxFanOutEventCount, 10)),
    EMPTY_EVENTS_BURST,
    EMPTY_ITEMS_BURST,
  ];
  for (const database of environment.databases) {
    for (const burst of bursts) await measureBurst(environment, database, burst);
    await measureBusyMerchant(environment, database);
  }
}
