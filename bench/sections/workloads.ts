import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import type { ServerOptions } from 'node:https';
import { join } from 'node:path';
import { createTempDirectory } from '../../test/support/processes.ts';
import type { BenchEnvironment } from '../environment.ts';
import { CALLER_COUNT, measureDuration, measureThroughput, repeatOperation } from '../measure.ts';
import type { PayhookProcess } from '../payhook-process.ts';
import { formatCount, printComparison } from '../report.ts';
import { buildPaymentEvent, publishInBatches } from '../requests.ts';
import type { Sink, SinkOptions } from '../sink.ts';

const FAN_OUT_ENDPOINT_COUNT = 100;

function createCertificate() {
  const directory = createTempDirectory('tls');
  const [keyPath, certificatePath] = [join(directory, 'key.pem'), join(directory, 'cert.pem')];
  const args = 'req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=bench -addext subjectAltName=IP:127.0.0.1';
  execFileSync('openssl', [...args.split(' '), '-keyout', keyPath, '-out', certificatePath], { stdio: 'ignore' });
  return { certificatePath, tls: { key: readFileSync(keyPath), cert: readFileSync(certificatePath) } };
}

/** Returns POSTs per second, from the call of `startSending` until `sink` has received `requestCount` in total. */
async function measureRequestRate(sink: Sink, requestCount: number, startSending: () => Promise<void>) {
  const durationMs = await measureDuration(() => startSending().then(() => sink.waitForRequestCount(requestCount)));
  return (requestCount * 1000) / durationMs;
}

/** Returns the workloads by label. Each sends about `postCount` POSTs and returns their rate. */
function createWorkloads(
  environment: BenchEnvironment,
  payhook: PayhookProcess,
  postCount: number,
  tls: ServerOptions,
) {
  const { selectSize, startSink } = environment;
  const merchantCount = selectSize(1000, 20);

  async function measureOneEndpoint(
    sinkOptions: SinkOptions,
    { byteCount = 1024, callerCount = CALLER_COUNT, endpointSettings = {} } = {},
  ) {
    const sink = await startSink(sinkOptions);
    const merchant = await payhook.createMerchant(sink.url, endpointSettings);
    const deliverEvent = () => sink.deliverEvent(payhook, buildPaymentEvent(merchant.id, byteCount));
    return measureThroughput(postCount, deliverEvent, callerCount);
  }

  return {
    'One endpoint, after another merchant’s traffic': () => measureOneEndpoint({}),
    '256 KB events': () => measureOneEndpoint({}, { byteCount: 256_000 }),
    TLS: () => measureOneEndpoint({ tls }),
    '500 ms response time, `max_concurrency` 128': () =>
      measureOneEndpoint({ responseDelayMs: 500 }, { callerCount: 128, endpointSettings: { max_concurrency: 128 } }),

    async [`${formatCount(merchantCount)} merchants`]() {
      const sink = await startSink();
      const merchants = await repeatOperation(merchantCount, 8, () => payhook.createMerchant(sink.url));
      const deliverEvent = (index: number) => sink.deliverEvent(payhook, buildPaymentEvent(merchants[index].id));
      return measureThroughput(merchantCount, deliverEvent);
    },

    async [`Fan-out to ${FAN_OUT_ENDPOINT_COUNT} endpoints`]() {
      const sink = await startSink();
      const merchant = await payhook.createMerchant(sink.url);
      await repeatOperation(FAN_OUT_ENDPOINT_COUNT - 1, 1, () => merchant.addEndpoint());
      const deliverEvent = () => sink.deliverEvent(payhook, buildPaymentEvent(merchant.id), FAN_OUT_ENDPOINT_COUNT);
      const eventCount = Math.ceil(postCount / FAN_OUT_ENDPOINT_COUNT);
      return FAN_OUT_ENDPOINT_COUNT * (await measureThroughput(eventCount, deliverEvent, 2));
    },

    async 'Retry storm: each delivery fails twice'() {
      const sink = await startSink({ getStatusCode: (attempt) => (attempt < 3 ? 500 : 200) });
      const merchant = await payhook.createMerchant(sink.url);
      const eventCount = selectSize(150, 5);
      const publishEvents = () => publishInBatches(payhook, eventCount, () => buildPaymentEvent(merchant.id));
      return measureRequestRate(sink, 3 * eventCount, publishEvents);
    },

    async Recovery() {
      const sink = await startSink();
      const merchant = await payhook.createMerchant(sink.url, { enabled: false });
      await publishInBatches(payhook, postCount, () => buildPaymentEvent(merchant.id));
      return measureRequestRate(sink, postCount, merchant.startRecovery);
    },
  };
}

/** Compares the throughput of several workloads with that of 1 KB events to a single endpoint. */
export async function benchmarkWorkloads(environment: BenchEnvironment): Promise<void> {
  const postCount = environment.selectSize(500, 20);
  const { certificatePath, tls } = createCertificate();
  for (const database of environment.databases) {
    const settings = { NODE_EXTRA_CA_CERTS: certificatePath, PAYHOOK_RETRY_SCHEDULE: '1s,1s' };
    await using payhook = await environment.startPayhook(database, settings);
    const sink = await environment.startSink();
    const merchant = await payhook.createMerchant(sink.url);
    const deliverEvent = () => sink.deliverEvent(payhook, buildPaymentEvent(merchant.id));
    await repeatOperation(environment.warmUpCount, CALLER_COUNT, deliverEvent);
    await environment.waitForTemporalIdle();
    const baseline = { label: 'one endpoint', value: await measureThroughput(postCount, deliverEvent) };

    for (const [label, measureWorkload] of Object.entries(createWorkloads(environment, payhook, postCount, tls))) {
      await environment.waitForTemporalIdle();
      printComparison({ label: `${label}, ${database}`, value: await measureWorkload(), unit: 'POSTs/s', baseline });
    }
  }
}
