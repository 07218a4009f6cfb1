import { execFileSync, spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { expectSuccess } from '../../test/support/api.ts';
import { getCleanEnv } from '../../test/support/payhook.ts';
import { query } from '../../test/support/postgres.ts';
import { waitUntil } from '../../test/support/processes.ts';
import type { BenchEnvironment, DatabaseName } from '../environment.ts';
import { computePercentile, measureDuration, repeatOperation, sampleSequentially } from '../measure.ts';
import type { Merchant, PayhookProcess } from '../payhook-process.ts';
import { readCpuTime, readPeakMemory } from '../process-stats.ts';
import { formatCount, printComparison, printMeasurement } from '../report.ts';
import { buildPaymentEvent, publishEvent, publishInBatches } from '../requests.ts';

interface Scenario {
  environment: BenchEnvironment;
  payhook: PayhookProcess;
  database: DatabaseName;
  /** Its endpoint is paused, so that an event costs only its publish. */
  pausedMerchant: Merchant;
}

const samplePublishes = async ({ environment, payhook, pausedMerchant }: Scenario) =>
  sampleSequentially(environment.selectSize(60, 3), () =>
    measureDuration(() => publishEvent(payhook, buildPaymentEvent(pausedMerchant.id))),
  );

async function measureBlockedBacklog({ environment, payhook, database }: Scenario): Promise<void> {
  const backlogSize = environment.selectSize(10_000, 100);
  const measureIdleCpu = async () => {
    await sleep(environment.selectSize(2000, 0));
    const initialCpuMs = readCpuTime(payhook.getPid());
    const durationMs = await measureDuration(() => sleep(environment.selectSize(4000, 100)));
    return ((readCpuTime(payhook.getPid()) - initialCpuMs) * 1000) / durationMs;
  };
  const baseline = { label: 'none', value: await measureIdleCpu() };
  const sink = await environment.startSink({ getStatusCode: () => 500 });
  const merchant = await payhook.createMerchant(sink.url, { ordered: true });
  await publishInBatches(payhook, backlogSize, () => ({ ...buildPaymentEvent(merchant.id), ordering_key: 'stuck' }));
  const label = `${formatCount(backlogSize)} deliveries behind one stuck head, ${database}`;
  printComparison({ label: `Idle CPU time with ${label}`, value: await measureIdleCpu(), unit: 'ms/s', baseline });
  const { count } = await environment.temporalClient.workflow.count(`PayhookMerchantId = '${merchant.id}'`);
  printMeasurement({ label: `Workflows for ${label}`, value: count, target: { max: 1 } });
}

async function measureFeed(scenario: Scenario): Promise<void> {
  const { environment, payhook, database, pausedMerchant } = scenario;
  const pollCount = environment.selectSize(500, 10);
  const readFeed = (merchant: Merchant, cursor: string, waitSeconds: number) =>
    expectSuccess(merchant.api.get(`/v1/event_feed?cursor=${cursor}&wait_seconds=${waitSeconds}`));
  const idleMerchants = await repeatOperation(pollCount, 8, () =>
    payhook.createMerchant('http://127.0.0.1:1/', { paused: true }),
  );
  const idlePolls = Promise.all(
    idleMerchants.map((merchant) => readFeed(merchant, 'now', environment.selectSize(10, 1))),
  );
  await sleep(1000);

  const latencies = await repeatOperation(environment.selectSize(40, 3), 1, async () => {
    const page = readFeed(pausedMerchant, (await readFeed(pausedMerchant, 'now', 0)).next_cursor, 10);
    await sleep(50 + 40 * Math.random());
    await publishEvent(payhook, buildPaymentEvent(pausedMerchant.id));
    return measureDuration(() => page);
  });
  const label = `From a publish to its long poll’s response, p95, beside ${pollCount} idle polls, ${database}`;
  printMeasurement({ label, value: computePercentile(latencies, 0.95), unit: 'ms', target: { max: 100 } });
  await idlePolls;
}

async function measureRelay({ environment, payhook, database, pausedMerchant }: Scenario): Promise<void> {
  const rowCount = environment.selectSize(20_000, 200);
  const sourceUrl = await environment.createPostgresDatabase();
  const { type, data } = buildPaymentEvent(pausedMerchant.id);
  await query(
    sourceUrl,
    execFileSync(process.execPath, [environment.cliPath, 'relay', '--print-schema'], { encoding: 'utf8' }),
  );
  await query(
    sourceUrl,
    `insert into payhook_outbox (event_id, merchant_id, type, data)
    select 'evt_' || gen_random_uuid(), '${pausedMerchant.id}', '${type}', replace('${JSON.stringify(data)}', '${data.payment_id}', 'pay_' || gen_random_uuid())
    from generate_series(1, ${rowCount})`,
  );
  const batchMs = await measureDuration(() =>
    publishInBatches(payhook, rowCount, () => buildPaymentEvent(pausedMerchant.id)),
  );

  const env = { PAYHOOK_RELAY_SOURCE_URL: sourceUrl, PAYHOOK_URL: payhook.url, PAYHOOK_API_KEY: payhook.operatorKey };
  using _relay = spawn(process.execPath, [environment.cliPath, 'relay'], {
    env: { ...getCleanEnv(), ...env },
    stdio: 'ignore',
  });
  const isEmpty = () =>
    sleep(100).then(async () => (await query(sourceUrl, 'select id from payhook_outbox limit 1')).length === 0);
  const relayMs = await measureDuration(() => waitUntil('the outbox to be empty', isEmpty, 300_000));
  printComparison({
    label: `Events that the relay publishes, with its start, ${database}`,
    value: (rowCount * 1000) / relayMs,
    unit: '/s',
    baseline: { label: 'batches', value: (rowCount * 1000) / batchMs },
    target: { min: 0.5 },
  });
}

async function measureResume(scenario: Scenario): Promise<void> {
  const { environment, payhook, database } = scenario;
  const backlogSize = environment.selectSize(10_000, 100);
  const sink = await environment.startSink();
  const merchant = await payhook.createMerchant(sink.url);
  const baseline = { label: 'idle', value: computePercentile(await samplePublishes(scenario), 0.95) };
  await expectSuccess(payhook.operator.post('/v1/pause'));
  await publishInBatches(payhook, backlogSize, () => buildPaymentEvent(merchant.id));
  await expectSuccess(payhook.operator.post('/v1/resume'));
  const value = computePercentile(await samplePublishes(scenario), 0.95);
  printComparison({
    label: `Publish p95 after resuming ${formatCount(backlogSize)}, ${database}`,
    value,
    unit: 'ms',
    baseline,
  });
  await sink.waitForRequestCount(backlogSize);
}

async function measureRecovery({ environment, payhook, database }: Scenario): Promise<void> {
  const deliveryCount = environment.selectSize(100_000, 200);
  const sink = await environment.startSink();
  const merchants = await repeatOperation(20, 1, () => payhook.createMerchant(sink.url, { enabled: false }));
  const since = new Date();
  await publishInBatches(payhook, deliveryCount, (index) =>
    buildPaymentEvent(merchants[index % merchants.length].id, 300),
  );
  for (const { api, endpointPath } of merchants) await expectSuccess(api.patch(endpointPath, { enabled: true }));
  await payhook.restartProcess();

  const durationMs = await measureDuration(async () => {
    const { id } = await expectSuccess(payhook.operator.post('/v1/recoveries', { since }));
    await sink.waitForRequestCount(deliveryCount);
    const readRecovery = () => expectSuccess(payhook.operator.get(`/v1/recoveries/${id}`));
    await waitUntil('the recovery to complete', async () => (await readRecovery()).status === 'completed');
    const { delivered } = await readRecovery();
    if (delivered !== deliveryCount || sink.getRequestCount() !== deliveryCount)
      throw new Error(`Expected ${deliveryCount} deliveries, got ${delivered} and ${sink.getRequestCount()} POSTs.`);
  });
  const label = `recovery of ${formatCount(deliveryCount)} across 20 merchants, ${database}`;
  printMeasurement({ label: `Duration of a ${label}`, value: durationMs / 1000, unit: 's' });
  printMeasurement({
    label: `Peak memory in a ${label}`,
    value: readPeakMemory(payhook.getPid()),
    unit: 'MB',
    target: { max: 500 },
  });
}

/** Measures the features that work on a large backlog. With a workflow for each delivery, they would take an hour. */
export async function benchmarkOperations(environment: BenchEnvironment): Promise<void> {
  for (const database of environment.databases) {
    await using payhook = await environment.startPayhook(database, {
      PAYHOOK_FIRST_ATTEMPT: 'direct',
      PAYHOOK_RETRY_SCHEDULE: '1h',
    });
    const pausedMerchant = await payhook.createMerchant((await environment.startSink()).url, { paused: true });
    for (const measureFeature of [measureBlockedBacklog, measureFeed, measureRelay, measureResume, measureRecovery])
      await measureFeature({ environment, payhook, database, pausedMerchant });
  }
}
