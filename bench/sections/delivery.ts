import type { BenchEnvironment } from '../environment.ts';
import {
  CALLER_COUNT,
  computeMedian,
  computePercentile,
  measureDuration,
  repeatOperation,
  sampleAtRate,
  sampleSequentially,
} from '../measure.ts';
import type { Merchant } from '../payhook-process.ts';
import { readCpuTime } from '../process-stats.ts';
import { printComparison, printMeasurement } from '../report.ts';
import { buildPaymentEvent, type EventApi, sendRequest } from '../requests.ts';
import type { Sink } from '../sink.ts';

interface Subject {
  getPid(): number;
  /** The number of workflows in a round of several seconds. */
  roundSize: number;
  runWorkflows(count: number): Promise<unknown>;
}

/**
 * Returns the rate and the CPU time per workflow of each subject. Temporal slows down as its database grows, so the
 * rounds are interleaved, and every second one runs the subjects in reverse order.
 */
async function measureSubjects(environment: BenchEnvironment, subjects: Subject[]) {
  const roundCount = environment.selectSize(4, 1);
  const totals = subjects.map((subject) => ({ subject, durationMs: 0, cpuMs: 0, temporalCpuMs: 0 }));
  for (const subject of subjects) await subject.runWorkflows(environment.warmUpCount);
  await environment.waitForTemporalIdle();

  for (let round = 0; round < roundCount; round++) {
    for (const total of round % 2 === 0 ? totals : totals.toReversed()) {
      const { getPid, roundSize, runWorkflows } = total.subject;
      const initialCpuMs = readCpuTime(getPid());
      const initialTemporalCpuMs = readCpuTime(environment.temporal.pid);
      total.durationMs += await measureDuration(() => runWorkflows(roundSize));
      await environment.waitForTemporalIdle();
      total.cpuMs += readCpuTime(getPid()) - initialCpuMs;
      total.temporalCpuMs += readCpuTime(environment.temporal.pid) - initialTemporalCpuMs;
    }
  }
  return totals.map(({ subject, durationMs, cpuMs, temporalCpuMs }) => {
    const count = subject.roundSize * roundCount;
    return { rate: (count * 1000) / durationMs, cpuMs: cpuMs / count, temporalCpuMs: temporalCpuMs / count };
  });
}

/** Returns a subject that publishes to `api` and waits for each event at `sink`. */
function createSender(sink: Sink, api: EventApi & Pick<Subject, 'getPid'>, merchantId: string, roundSize: number) {
  const measureLatency = async () => (await sink.deliverEvent(api, buildPaymentEvent(merchantId))).deliveryMs;
  const runWorkflows = (count: number) => repeatOperation(count, CALLER_COUNT, measureLatency);
  return { getPid: api.getPid, roundSize, runWorkflows, measureLatency };
}

async function printHistorySize({ temporalClient }: BenchEnvironment, merchant: Merchant): Promise<void> {
  // The newest deliveries' workflows may still be running.
  const delivery = (await merchant.listDeliveries('status=SUCCESS&limit=50')).at(-1);
  const info = (await temporalClient.workflow.getHandle(delivery.id).describe()).raw.workflowExecutionInfo;
  printMeasurement({ label: 'State transitions per delivery', value: Number(info?.stateTransitionCount) });
  printMeasurement({ label: 'History size per delivery', value: Number(info?.historySizeBytes), unit: 'bytes' });
}

/** Measures the throughput, latency and CPU time of deliveries to one endpoint. */
export async function benchmarkDelivery(environment: BenchEnvironment): Promise<void> {
  const { selectSize, temporal } = environment;
  const roundSize = selectSize(750, 40);
  const sink = await environment.startSink();
  const textbookApi = await environment.startBaseline('textbook', temporal.address, sink.url);
  const textbookSender = createSender(sink, textbookApi, 'textbook', selectSize(256, 20));
  const noOpWorkflows = await environment.startBaseline('no-op-workflows', temporal.address);
  const runNoOpWorkflows = (count: number) =>
    sendRequest({ url: `${noOpWorkflows.url}/run`, body: JSON.stringify({ count }) });
  const senders = await Array.fromAsync(environment.databases, async (database) => {
    const payhook = await environment.startPayhook(database);
    const merchant = await payhook.createMerchant(sink.url);
    return { ...createSender(sink, payhook, merchant.id, roundSize), database, merchant };
  });

  const [textbook, ceiling, ...results] = await measureSubjects(environment, [
    textbookSender,
    { getPid: noOpWorkflows.getPid, roundSize, runWorkflows: runNoOpWorkflows },
    ...senders,
  ]);
  async function measureIdleLatency(measureLatency: () => Promise<number>): Promise<number> {
    await environment.waitForTemporalIdle();
    return computeMedian(await sampleSequentially(selectSize(60, 5), measureLatency));
  }
  const textbookIdleMs = await measureIdleLatency(textbookSender.measureLatency);

  for (const [index, { database, measureLatency }] of senders.entries()) {
    const { rate, cpuMs, temporalCpuMs } = results[index];
    const throughput = { label: `Deliveries, ${database}`, value: rate, unit: '/s' };
    printComparison({ ...throughput, baseline: { label: 'textbook', value: textbook.rate }, target: { min: 3 } });
    printComparison({
      ...throughput,
      baseline: { label: 'no-op workflows', value: ceiling.rate },
      target: { min: 0.95 },
    });

    const idleMs = await measureIdleLatency(measureLatency);
    printComparison({
      label: `Publish-to-receiver p50 when idle, ${database}`,
      value: idleMs,
      unit: 'ms',
      baseline: { label: 'textbook', value: textbookIdleMs },
      target: { max: 0.25 },
    });
    const isPostgres = database === 'PostgreSQL';
    const initialPostgresCpuMs = isPostgres ? environment.readPostgresCpuTime() : 0;
    const halfLoadLatencies = await sampleAtRate(rate / 2, selectSize(12_000, 1000), measureLatency);
    printComparison({
      label: `Publish-to-receiver p99 at half load, ${database}`,
      value: computePercentile(halfLoadLatencies, 0.99),
      unit: 'ms',
      baseline: { label: 'idle p50', value: idleMs },
      target: { max: 5 },
    });

    printComparison({
      label: `Payhook CPU time per delivery, ${database}`,
      value: cpuMs,
      unit: 'ms',
      baseline: { label: 'default worker, no-op workflow', value: ceiling.cpuMs },
      target: { max: 1 },
    });
    printComparison({
      label: `Temporal CPU time per delivery, ${database}`,
      value: temporalCpuMs,
      unit: 'ms',
      baseline: { label: 'textbook', value: textbook.temporalCpuMs },
    });
    if (!isPostgres) continue;

    const postgresCpuMs = (environment.readPostgresCpuTime() - initialPostgresCpuMs) / halfLoadLatencies.length;
    printMeasurement({ label: 'PostgreSQL CPU time per delivery', value: postgresCpuMs, unit: 'ms' });
  }
  await printHistorySize(environment, senders[0].merchant);
}
