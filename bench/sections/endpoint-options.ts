import { createCertificates } from '../../test/support/network/certificates.ts';
import type { BenchEnvironment, DatabaseName } from '../environment.ts';
import { CALLER_COUNT, computeMedian, measureInterleaved, repeatOperation, sampleSequentially } from '../measure.ts';
import { printComparison } from '../report.ts';
import { buildPaymentEvent, publishEvent } from '../requests.ts';
import type { SinkOptions } from '../sink.ts';

const FAN_OUT_ENDPOINT_COUNT = 100;
const FILTERED_ENDPOINT_COUNT = 20;
/** Every event meets all twenty, which is the most work for a filter. */
const FILTER = Array.from({ length: 20 }, (_, index) =>
  index % 2
    ? { path: 'amount', op: 'gte', value: `${index}.5` }
    : { path: 'payment_id', op: 'ne', value: `pay_${index}` },
);

/** Uses a direct first attempt, since the cost of a workflow would hide every difference. */
async function compareDeliveryRates(environment: BenchEnvironment, database: DatabaseName): Promise<void> {
  const roundSize = environment.selectSize(1000, 50);
  await using payhook = await environment.startPayhook(database, { PAYHOOK_FIRST_ATTEMPT: 'direct' });
  const authority = createCertificates();
  const mutualTls = { ...authority.getTlsOptions(), requestCert: true, ca: authority.rootCertificate };

  async function createWorkload({
    settings = {},
    sinkOptions = {} as SinkOptions,
    merchantCount = 1,
    byteCount = 1024,
    eventCount = roundSize,
  }) {
    const sink = await environment.startSink(sinkOptions);
    const merchants = await repeatOperation(merchantCount, 8, () =>
      payhook.createMerchant(sink.url, { max_concurrency: CALLER_COUNT, ...settings }),
    );
    let eventIndex = 0;
    const deliverEvent = () =>
      sink.deliverEvent(payhook, buildPaymentEvent(merchants[eventIndex++ % merchantCount].id, byteCount));
    return { eventCount, runRound: () => repeatOperation(eventCount, CALLER_COUNT, deliverEvent) };
  }
  const workloads = Object.entries({
    'One endpoint': await createWorkload({}),
    'An ordered endpoint, with many keys': await createWorkload({ settings: { ordered: true } }),
    'Mutual TLS': await createWorkload({
      settings: { tls: authority.issueClientTls('bench') },
      sinkOptions: { tls: mutualTls },
    }),
    'TLS, with a response of 20 KB': await createWorkload({
      settings: { tls: { ca_certificate: authority.rootCertificate } },
      sinkOptions: { tls: authority.getTlsOptions(), responseBody: 'x'.repeat(20_000) },
    }),
    '5,000 merchants': await createWorkload({ merchantCount: environment.selectSize(5000, 10) }),
    'A receiver that takes 300 ms': await createWorkload({ sinkOptions: { responseDelayMs: 300 } }),
    '200-byte events': await createWorkload({ byteCount: 200 }),
    '256 KB events': await createWorkload({ byteCount: 256_000, eventCount: roundSize / 10 }),
  });

  const rounds = workloads.map(([, { runRound }]) => runRound);
  await measureInterleaved(1, rounds);
  const rates = (await measureInterleaved(3, rounds)).map(
    (durationMs, index) => (workloads[index][1].eventCount * 1000) / durationMs,
  );
  for (const [index, [label]] of workloads.entries().drop(1)) {
    const baseline = { label: 'one endpoint', value: rates[0] };
    const target = label.includes('ordered') ? { min: 0.8 } : undefined;
    printComparison({ label: `${label}, ${database}`, value: rates[index], unit: '/s', baseline, target });
  }
}

async function compareFanOutLatency(environment: BenchEnvironment, database: DatabaseName): Promise<void> {
  await using payhook = await environment.startPayhook(database, { PAYHOOK_FIRST_ATTEMPT: 'direct' });
  const sink = await environment.startSink();
  const deliverEvents = await Array.fromAsync([FAN_OUT_ENDPOINT_COUNT, 1], async (endpointCount) => {
    const merchant = await payhook.createMerchant(sink.url);
    await repeatOperation(endpointCount - 1, 1, () => merchant.addEndpoint());
    return async () => (await sink.deliverEvent(payhook, buildPaymentEvent(merchant.id), endpointCount)).deliveryMs;
  });
  await measureInterleaved(environment.selectSize(30, 1), deliverEvents);
  const [value, singleMs] = await Array.fromAsync(deliverEvents, async (deliverEvent) =>
    computeMedian(await sampleSequentially(environment.selectSize(21, 1), deliverEvent)),
  );
  const label = `One event until all of ${FAN_OUT_ENDPOINT_COUNT} endpoints have it, ${database}`;
  printComparison({ label, value, unit: 'ms', baseline: { label: 'one endpoint', value: singleMs } });
}

async function compareOrderedWorkflows(environment: BenchEnvironment, database: DatabaseName): Promise<void> {
  const roundSize = environment.selectSize(150, 10);
  await using payhook = await environment.startPayhook(database);
  const sink = await environment.startSink();
  const rounds = await Array.fromAsync([true, false], async (ordered) => {
    const { id } = await payhook.createMerchant(sink.url, { ordered });
    return () => repeatOperation(roundSize, CALLER_COUNT, () => sink.deliverEvent(payhook, buildPaymentEvent(id)));
  });
  await measureInterleaved(1, rounds);
  const [value, unorderedRate] = (await measureInterleaved(3, rounds)).map(
    (durationMs) => (roundSize * 1000) / durationMs,
  );
  const baseline = { label: 'unordered', value: unorderedRate };
  printComparison({
    label: `An ordered endpoint, with workflows, ${database}`,
    value,
    unit: '/s',
    baseline,
    target: { min: 0.8 },
  });
}

async function comparePublishRates(environment: BenchEnvironment, database: DatabaseName): Promise<void> {
  const roundSize = environment.selectSize(400, 20);
  await using payhook = await environment.startPayhook(database);
  const { url } = await environment.startSink();
  const rounds = await Array.fromAsync([{ filter: FILTER }, {}], async (options) => {
    const settings = { paused: true, ...options };
    const merchant = await payhook.createMerchant(url, settings);
    await repeatOperation(FILTERED_ENDPOINT_COUNT - 1, 1, () => merchant.addEndpoint(settings));
    return () => repeatOperation(roundSize, CALLER_COUNT, () => publishEvent(payhook, buildPaymentEvent(merchant.id)));
  });
  await measureInterleaved(1, rounds);
  const [value, unfilteredRate] = (await measureInterleaved(5, rounds)).map(
    (durationMs) => (roundSize * 1000) / durationMs,
  );
  printComparison({
    label: `Events accepted for 20 endpoints with 20 conditions each, ${database}`,
    value,
    unit: '/s',
    baseline: { label: 'no filters', value: unfilteredRate },
    target: { min: 0.8 },
  });
}

/** Measures what ordering, filters, fan-out and mutual TLS cost. */
export async function benchmarkEndpointOptions(environment: BenchEnvironment): Promise<void> {
  for (const database of environment.databases) {
    await compareDeliveryRates(environment, database);
    await compareFanOutLatency(environment, database);
    await compareOrderedWorkflows(environment, database);
    await comparePublishRates(environment, database);
  }
}
