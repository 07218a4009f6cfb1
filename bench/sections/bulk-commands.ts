import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { createTempDirectory } from '../../test/support/processes.ts';
import type { BenchEnvironment, DatabaseName } from '../environment.ts';
import { computeMedian, measureDuration, measureInterleaved, repeatOperation, sampleSequentially } from '../measure.ts';
import { formatCount, printComparison } from '../report.ts';
import { buildPaymentEvent, publishInBatches, sendRequest } from '../requests.ts';

const API_CALLER_COUNT = 8;

async function startScenario(environment: BenchEnvironment, database: DatabaseName) {
  const payhook = await environment.startPayhook(database, { PAYHOOK_FIRST_ATTEMPT: 'direct' });
  const printDuration = (label: string, value: number, baselineLabel: string, baselineValue: number) =>
    printComparison({
      label: `${label}, ${database}`,
      value,
      unit: 'ms',
      baseline: { label: baselineLabel, value: baselineValue },
    });
  return { ...environment, payhook, printDuration, sink: await environment.startSink() };
}

type Scenario = Awaited<ReturnType<typeof startScenario>>;

async function measureImport({ payhook, sink, printDuration }: Scenario, rowCount: number): Promise<void> {
  const file = join(createTempDirectory(), 'merchants.csv');
  const rows = Array.from(
    { length: rowCount },
    (_, index) => `m${rowCount}-${index},key_${rowCount}_${index}_4f9a1c77,${sink.url},s3cret-${index}-9c41d0e7`,
  );
  writeFileSync(file, ['merchant_id,api_key,url,secret', ...rows].join('\n'));
  const [importMs, apiMs] = await measureInterleaved(1, [
    () => payhook.runCommand('import', file),
    () => repeatOperation(rowCount, API_CALLER_COUNT, () => payhook.createMerchant(sink.url)),
  ]);
  printDuration(`\`payhook import\` of ${formatCount(rowCount)}`, importMs, 'the API', apiMs);
}

async function measureExport({ payhook, sink, printDuration }: Scenario, eventCount: number): Promise<void> {
  const { id, apiKey } = await payhook.createMerchant(sink.url, { paused: true });
  await publishInBatches(payhook, eventCount, () => buildPaymentEvent(id));
  const [commandMs, apiMs] = await measureInterleaved(3, [
    () =>
      payhook.runCommand('events', 'export', '--merchant', id, '--output', join(createTempDirectory(), 'events.csv')),
    () => sendRequest({ url: `${payhook.url}/v1/exports/events`, apiKey }),
  ]);
  printDuration(`\`payhook events export\` of ${formatCount(eventCount)}`, commandMs, 'the API', apiMs);
}

/** Compares forwarding by `payhook listen` with delivery to an endpoint. */
async function measureListen(scenario: Scenario, burstSize: number): Promise<void> {
  const { payhook, sink, cliPath, selectSize, printDuration } = scenario;
  const listening = await payhook.createMerchant(sink.url, { events: ['payment.expired'] });
  const receiving = await payhook.createMerchant(sink.url);
  const args = [cliPath, 'listen', '--merchant', listening.id, '--forward-to', sink.url];
  using listener = spawn(process.execPath, args, { env: payhook.cliEnv, stdio: ['ignore', 'ignore', 'pipe'] });
  await once(createInterface({ input: listener.stderr }), 'line');

  const [forwarded, delivered] = await Array.fromAsync([listening, receiving], async ({ id }) => {
    const measureLatency = async () => (await sink.deliverEvent(payhook, buildPaymentEvent(id))).deliveryMs;
    const singleMs = computeMedian(await sampleSequentially(selectSize(21, 1), measureLatency));
    const expectedCount = sink.getRequestCount() + burstSize;
    const burstMs = await measureDuration(async () => {
      await publishInBatches(payhook, burstSize, () => buildPaymentEvent(id));
      await sink.waitForRequestCount(expectedCount);
    });
    return { singleMs, burstMs };
  });
  printDuration('`payhook listen` for one event', forwarded.singleMs, 'an endpoint', delivered.singleMs);
  printDuration(
    `\`payhook listen\` for ${formatCount(burstSize)}`,
    forwarded.burstMs,
    'an endpoint',
    delivered.burstMs,
  );
}

async function measureSecurityCheck({ payhook, sink, printDuration }: Scenario): Promise<void> {
  const { endpointId } = await payhook.createMerchant(sink.url);
  // The sink accepts forged requests, which the command reports with exit code 1.
  const [checkMs, testMs] = await measureInterleaved(5, [
    () => payhook.runCommand('security-check', endpointId).catch((error) => error.code === 1 || Promise.reject(error)),
    () => payhook.runCommand('endpoints', 'test', endpointId),
  ]);
  printDuration('`payhook security-check`', checkMs, '`payhook endpoints test`', testMs);
}

/** Measures the commands whose duration depends on their input, on a small and on a large one. */
export async function benchmarkBulkCommands(environment: BenchEnvironment): Promise<void> {
  const { selectSize } = environment;
  for (const database of environment.databases) {
    const scenario = await startScenario(environment, database);
    await using _payhook = scenario.payhook;
    for (const rowCount of [1, selectSize(5000, 20)]) await measureImport(scenario, rowCount);
    for (const eventCount of [1, selectSize(20_000, 200)]) await measureExport(scenario, eventCount);
    await measureListen(scenario, selectSize(2000, 20));
    await measureSecurityCheck(scenario);
  }
}
