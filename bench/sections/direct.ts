import type { BenchEnvironment } from '../environment.ts';
import { CALLER_COUNT, computeMedian, measureDuration, repeatOperation, sampleSequentially } from '../measure.ts';
import { readCpuTime } from '../process-stats.ts';
import { printComparison } from '../report.ts';
import { buildPaymentEvent, type EventApi } from '../requests.ts';

/** Compares `PAYHOOK_FIRST_ATTEMPT=direct` with a plain job queue, in rounds of alternating order. */
export async function benchmarkDirect(environment: BenchEnvironment): Promise<void> {
  const { selectSize } = environment;
  const [roundCount, roundSize] = [selectSize(6, 1), selectSize(4000, 100)];
  const sink = await environment.startSink();

  const createSender = (label: string, api: EventApi & { getPid(): number }, merchantId: string) => ({
    label,
    getPid: api.getPid,
    measureLatency: async () => (await sink.deliverEvent(api, buildPaymentEvent(merchantId))).deliveryMs,
    total: { durationMs: 0, cpuMs: 0, idleLatencies: [] as number[] },
  });
  const jobQueueApi = await environment.startBaseline(
    'job-queue',
    await environment.createPostgresDatabase(),
    sink.url,
  );
  const jobQueue = createSender('Graphile Worker', jobQueueApi, 'job-queue');
  const senders = await Array.fromAsync(environment.databases, async (database) => {
    const payhook = await environment.startPayhook(database, { PAYHOOK_FIRST_ATTEMPT: 'direct' });
    // The job queue also runs this many jobs at once.
    const merchant = await payhook.createMerchant(sink.url, { max_concurrency: CALLER_COUNT });
    return createSender(database, payhook, merchant.id);
  });

  for (const { measureLatency } of [jobQueue, ...senders])
    await repeatOperation(2 * roundSize, CALLER_COUNT, measureLatency);
  for (let round = 0; round < roundCount; round++) {
    const subjects = [jobQueue, ...senders];
    for (const { getPid, measureLatency, total } of round % 2 ? subjects.toReversed() : subjects) {
      const initialCpuMs = readCpuTime(getPid());
      total.durationMs += await measureDuration(() => repeatOperation(roundSize, CALLER_COUNT, measureLatency));
      total.cpuMs += readCpuTime(getPid()) - initialCpuMs;
      total.idleLatencies.push(...(await sampleSequentially(selectSize(30, 5), measureLatency)));
    }
  }

  const eventCount = roundCount * roundSize;
  for (const { label, total } of senders) {
    const compareTotals = (compute: (value: typeof total) => number) => ({
      value: compute(total),
      baseline: { label: jobQueue.label, value: compute(jobQueue.total) },
    });
    printComparison({
      label: `Direct deliveries, ${label}`,
      unit: '/s',
      target: { min: 2 },
      ...compareTotals(({ durationMs }) => (eventCount * 1000) / durationMs),
    });
    printComparison({
      label: `Direct publish-to-receiver p50 when idle, ${label}`,
      unit: 'ms',
      target: { max: 1 },
      ...compareTotals(({ idleLatencies }) => computeMedian(idleLatencies)),
    });
    printComparison({
      label: `CPU time of the process per direct delivery, ${label}`,
      unit: 'ms',
      ...compareTotals(({ cpuMs }) => cpuMs / eventCount),
    });
  }
}
