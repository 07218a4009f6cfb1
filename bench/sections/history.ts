import { setTimeout as sleep } from 'node:timers/promises';
import type { BenchEnvironment, DatabaseName } from '../environment.ts';
import { computePercentile, measureDuration, measureInterleaved, repeatOperation } from '../measure.ts';
import { readPeakMemory } from '../process-stats.ts';
import { formatCount, printComparison, printMeasurement } from '../report.ts';
import { buildPaymentEvent, publishEvent, sendRequest } from '../requests.ts';
import { formatDaysAgo, SEEDED_DAY_COUNT, type SeededHistory, seedHistory } from '../seed.ts';
import { compareCliCommands } from './cli-commands.ts';
import { compareConsoleViews } from './console-views.ts';

const OPERATOR_READ_PATHS = {
  'Operator: events': '/v1/events',
  'Operator: deliveries': '/v1/deliveries',
  'Operator: failed deliveries': '/v1/deliveries?status=FAILED',
  'Operator: search by order id': '/v1/deliveries?merchant_order_id=order-500',
  'Operator: undelivered events': '/v1/events?delivered=false',
  'Operator: merchant search': '/v1/merchants?search=tea',
  'Operator: backlog': '/v1/backlog',
  'Operator: metrics': '/metrics',
};

function buildMerchantReadPaths({ merchant, unusedEndpointId, delivery }: SeededHistory): Record<string, string> {
  return {
    Deliveries: '/v1/deliveries',
    'Failed deliveries': '/v1/deliveries?status=FAILED',
    'Deliveries of a rare type': '/v1/deliveries?event_type=payment.refunded',
    'Deliveries of an unused type': '/v1/deliveries?event_type=payment.expired',
    'Failed deliveries of a type that never fails': '/v1/deliveries?status=FAILED&event_type=payment.refunded',
    'Deliveries of a common type to an unused endpoint': `/v1/webhook_endpoints/${unusedEndpointId}/deliveries?event_type=payment.succeeded`,
    'Deliveries from 25 to 20 days ago': `/v1/deliveries?since=${formatDaysAgo(25)}&until=${formatDaysAgo(20)}`,
    'Failed deliveries of an endpoint': `${merchant.endpointPath}/deliveries?status=FAILED`,
    'A delivery with its attempts': `/v1/deliveries/${delivery.id}`,
    'Search by order id': '/v1/deliveries?merchant_order_id=order-500',
    'Search by payment id': '/v1/events?payment_id=pay_500',
    'Search by any id': '/v1/deliveries?search=order-500',
    'Deliveries in two statuses': '/v1/deliveries?status=FAILED,CANCELLED',
    'Undelivered events': '/v1/events?delivered=false',
    'Undelivered events of a type that is always delivered': '/v1/events?delivered=false&event_type=payment.refunded',
    'Delivered events': '/v1/events?delivered=true',
    'Event feed': '/v1/event_feed',
    Events: '/v1/events',
    'Events of a rare type': '/v1/events?event_type=payment.refunded',
    'Endpoints with their health': '/v1/webhook_endpoints',
    'Hourly statistics of an endpoint': `${merchant.endpointPath}/stats`,
    'Audit log': '/v1/audit_log',
  };
}

/** Returns the operations to measure, by label. All use the operator key, which is exempt from the rate limit. */
function createOperations(history: SeededHistory): Map<string, () => Promise<void>> {
  const { payhook, merchant } = history;
  const createReads = (pathsByLabel: Record<string, string>, merchantId?: string) =>
    Object.entries(pathsByLabel).map(([label, path]) => {
      return [label, () => sendRequest({ url: payhook.url + path, apiKey: payhook.operatorKey, merchantId })] as const;
    });
  return new Map([
    ...createReads(buildMerchantReadPaths(history), merchant.id),
    ...createReads(OPERATOR_READ_PATHS),
    ['Publish', () => publishEvent(payhook, buildPaymentEvent(merchant.id))],
  ]);
}

/** Measures how much the export of every event raises the process's peak memory. */
async function measureExport({ payhook, deliveryCount }: SeededHistory, database: DatabaseName): Promise<void> {
  const baseline = { label: 'before', value: readPeakMemory(payhook.getPid()) };
  const request = { url: `${payhook.url}/v1/exports/events`, apiKey: payhook.operatorKey };
  const durationMs = await measureDuration(() => sendRequest(request));
  const label = `export of ${formatCount(deliveryCount)} events, ${database}`;
  printMeasurement({ label: `Duration of the ${label}`, value: durationMs / 1000, unit: 's' });
  printComparison({
    label: `Peak memory after the ${label}`,
    value: readPeakMemory(payhook.getPid()),
    unit: 'MB',
    baseline,
  });
}

/** Measures the latency of publishes while retention or an erasure deletes rows. */
async function compareDeletions(environment: BenchEnvironment, history: SeededHistory, database: DatabaseName) {
  const { payhook, merchant, deliveryCount } = history;
  const otherMerchant = await payhook.createMerchant((await environment.startSink()).url, { rate_limit: 1 });
  async function measurePublishP95(): Promise<number> {
    const latencies = await repeatOperation(environment.selectSize(300, 10), 1, async () => {
      await sleep(10);
      return measureDuration(() => publishEvent(payhook, buildPaymentEvent(otherMerchant.id)));
    });
    return computePercentile(latencies, 0.95);
  }

  // Each measurement follows a restart, so that all three start with cold code and caches.
  await payhook.restartProcess();
  const baseline = { label: 'idle', value: await measurePublishP95() };
  const printPublishP95 = async (condition: string) =>
    printComparison({
      label: `Publish p95 while ${condition}, ${database}`,
      value: await measurePublishP95(),
      unit: 'ms',
      baseline,
    });

  await payhook.restartProcess({ PAYHOOK_RETENTION: `${SEEDED_DAY_COUNT / 2}d` });
  await printPublishP95(`${formatCount(deliveryCount / 2)} events expire`);

  await payhook.restartProcess();
  // The process is killed before a large erasure completes, which fails this request.
  payhook.operator.delete(`/v1/merchants/${merchant.id}`).catch(() => {});
  await printPublishP95('the large merchant is erased');
}

/** Measures whether reads and publishes slow down as the number of stored deliveries grows. */
export async function benchmarkHistory(environment: BenchEnvironment): Promise<void> {
  const { selectSize } = environment;
  const sink = await environment.startSink();
  for (const database of environment.databases) {
    await using processes = new AsyncDisposableStack();
    const [small, medium, large] = await Array.fromAsync(
      selectSize([1000, 10_000, 1_000_000], [1000, 2000, 4000]),
      async (deliveryCount) =>
        seedHistory(processes.use(await environment.startPayhook(database)), sink.url, deliveryCount),
    );
    await compareConsoleViews(large, small, database, selectSize(5, 1));
    await compareCliCommands(environment, [large, small], database);

    const baselineOperations = createOperations(medium);
    for (const [label, operation] of createOperations(large)) {
      const operations = [operation, baselineOperations.get(label) as typeof operation];
      const [value, baselineValue] = await measureInterleaved(selectSize(60, 3), operations);
      const baseline = { label: `${formatCount(medium.deliveryCount)} stored`, value: baselineValue };
      printComparison({ label: `${label}, ${database}`, value, unit: 'ms', baseline, target: { max: 1.2 } });
    }
    await measureExport(large, database);
    await compareDeletions(environment, large, database);
  }
}
