import { randomUUID } from 'node:crypto';
import { statSync } from 'node:fs';
import { getSqlitePath } from '../../test/support/installation.ts';
import { query } from '../../test/support/postgres.ts';
import type { BenchEnvironment } from '../environment.ts';
import { CALLER_COUNT, measureDuration, repeatOperation } from '../measure.ts';
import type { PayhookProcess } from '../payhook-process.ts';
import { printComparison, printMeasurement } from '../report.ts';
import {
  type ApiRequest,
  buildBatchRequest,
  buildPaymentEvent,
  buildPublishRequest,
  MAX_BATCH_SIZE,
  sendRequest,
} from '../requests.ts';

const BATCH_CALLER_COUNT = 2;

async function readDatabaseSize({ env }: PayhookProcess): Promise<number> {
  if (!env.PAYHOOK_DATABASE_URL) return statSync(getSqlitePath(env)).size;
  const [{ size }] = await query(env.PAYHOOK_DATABASE_URL, 'select pg_database_size(current_database()) as size');
  return Number(size);
}

/** Returns the milliseconds that `count` requests take. Building them is not measured. */
function measureRequests(count: number, concurrency: number, buildRequest: () => ApiRequest): Promise<number> {
  const requests = Array.from({ length: count }, buildRequest);
  return measureDuration(() => repeatOperation(count, concurrency, (index) => sendRequest(requests[index])));
}

/** Measures how many events per second the API accepts, singly and in batches. */
export async function benchmarkAccept(environment: BenchEnvironment): Promise<void> {
  const roundCount = environment.selectSize(3, 1);
  const singleCount = environment.selectSize(5000, 200);
  const batchCount = environment.selectSize(10, 1);
  const sink = await environment.startSink();
  const bareExpress = await environment.startBaseline('bare-express');

  for (const database of environment.databases) {
    await using payhook = await environment.startPayhook(database);
    // The rate limit keeps sending out of the measurement. Each event still gets a delivery and an outbox entry.
    const merchant = await payhook.createMerchant(sink.url, { rate_limit: 1 });
    const buildEvent = () => buildPaymentEvent(merchant.id);
    const runRound = async () => ({
      bareMs: await measureRequests(singleCount, CALLER_COUNT, () => buildPublishRequest(bareExpress, buildEvent())),
      singleMs: await measureRequests(singleCount, CALLER_COUNT, () => buildPublishRequest(payhook, buildEvent())),
      keyedMs: await measureRequests(singleCount, CALLER_COUNT, () => ({
        ...buildPublishRequest(payhook, buildEvent()),
        idempotencyKey: randomUUID(),
      })),
      batchMs: await measureRequests(batchCount, BATCH_CALLER_COUNT, () =>
        buildBatchRequest(payhook, MAX_BATCH_SIZE, buildEvent),
      ),
    });
    const [_warmUpRound, ...rounds] = await repeatOperation(1 + roundCount, 1, runRound);
    const computeRate = (eventCount: number, field: keyof (typeof rounds)[number]) =>
      (eventCount * roundCount * 1000) / rounds.reduce((sum, round) => sum + round[field], 0);

    const singleRate = computeRate(singleCount, 'singleMs');
    printComparison({
      label: `Events accepted singly, ${database}`,
      value: singleRate,
      unit: '/s',
      baseline: { label: 'bare Express', value: computeRate(singleCount, 'bareMs') },
      target: { min: 0.6 },
    });
    printComparison({
      label: `Events accepted singly with an \`Idempotency-Key\`, ${database}`,
      value: computeRate(singleCount, 'keyedMs'),
      unit: '/s',
      baseline: { label: 'bare Express', value: computeRate(singleCount, 'bareMs') },
      target: { min: 0.6 },
    });
    printComparison({
      label: `Events accepted in batches of 1,000, ${database}`,
      value: computeRate(batchCount * MAX_BATCH_SIZE, 'batchMs'),
      unit: '/s',
      baseline: { label: 'singly', value: singleRate },
      target: { min: 5 },
    });
    const storedEventCount = (1 + roundCount) * (2 * singleCount + batchCount * MAX_BATCH_SIZE);
    printMeasurement({
      label: `Storage for a 1 KB event and its delivery, a quarter of them with a stored response, ${database}`,
      value: (await readDatabaseSize(payhook)) / storedEventCount,
      unit: 'bytes',
    });
  }
}
