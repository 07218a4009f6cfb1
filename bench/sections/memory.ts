import { setTimeout as sleep } from 'node:timers/promises';
import type { BenchEnvironment } from '../environment.ts';
import type { PayhookProcess } from '../payhook-process.ts';
import { readPeakMemory } from '../process-stats.ts';
import { formatCount, printComparison, printMeasurement } from '../report.ts';
import { buildPaymentEvent, publishInBatches } from '../requests.ts';

/** Returns the peak resident memory of the process since its start, after five more seconds of its work. */
async function measureMemory({ selectSize }: BenchEnvironment, payhook: PayhookProcess): Promise<number> {
  await sleep(selectSize(5000, 500));
  return readPeakMemory(payhook.getPid());
}

/** Compares the memory with `queuedCount` queued deliveries, and a tenth as many retry timers, to a tenth of both. */
async function compareBacklogMemory(environment: BenchEnvironment, queuedCount: number): Promise<void> {
  const [database] = environment.databases;
  await using payhook = await environment.startPayhook(database, { PAYHOOK_RETRY_SCHEDULE: '24h' });
  const failingSink = await environment.startSink({ getStatusCode: () => 500 });
  const rateLimitedMerchant = await payhook.createMerchant((await environment.startSink()).url, { rate_limit: 1 });
  const failingMerchant = await payhook.createMerchant(failingSink.url);

  async function growBacklog(addedCount: number): Promise<number> {
    const expectedRequestCount = failingSink.getRequestCount() + addedCount / 10;
    await publishInBatches(payhook, addedCount, () => buildPaymentEvent(rateLimitedMerchant.id));
    await publishInBatches(payhook, addedCount / 10, () => buildPaymentEvent(failingMerchant.id));
    await failingSink.waitForRequestCount(expectedRequestCount);
    return measureMemory(environment, payhook);
  }

  const baseline = { label: 'a tenth of both', value: await growBacklog(queuedCount / 10) };
  const measurement = {
    label: `Peak memory with ${formatCount(queuedCount)} queued and ${formatCount(queuedCount / 10)} retrying, ${database}`,
    value: await growBacklog(queuedCount - queuedCount / 10),
    unit: 'MB',
  };
  printComparison({ ...measurement, baseline, target: { max: 1.5 } });
  printMeasurement({ ...measurement, target: { max: 500 } });
}

/** Returns the memory of a new process during the recovery of `deliveryCount` deliveries. */
async function measureRecoveryMemory(environment: BenchEnvironment, deliveryCount: number): Promise<number> {
  await using payhook = await environment.startPayhook(environment.databases[0]);
  const sink = await environment.startSink();
  const merchant = await payhook.createMerchant(sink.url, { enabled: false });
  await publishInBatches(payhook, deliveryCount, () => buildPaymentEvent(merchant.id));
  await payhook.restartProcess();
  await merchant.startRecovery();
  await sink.waitForRequestCount(environment.selectSize(500, 10));
  return await measureMemory(environment, payhook);
}

/** Measures whether memory grows with the size of a backlog or of a recovery. */
export async function benchmarkMemory(environment: BenchEnvironment): Promise<void> {
  const deliveryCount = environment.selectSize(100_000, 500);
  await compareBacklogMemory(environment, deliveryCount);
  printComparison({
    label: `Peak memory during a recovery of ${formatCount(deliveryCount)}, ${environment.databases[0]}`,
    value: await measureRecoveryMemory(environment, deliveryCount),
    unit: 'MB',
    baseline: { label: 'a tenth of that', value: await measureRecoveryMemory(environment, deliveryCount / 10) },
    target: { max: 1.5 },
  });
}
