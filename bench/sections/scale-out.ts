import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { createIsolatedEnv } from '../../test/support/payhook.ts';
import type { BenchEnvironment } from '../environment.ts';
import { CALLER_COUNT, measureDuration, repeatOperation } from '../measure.ts';
import { startPostgresProxy } from '../postgres-proxy.ts';
import { printMeasurement } from '../report.ts';
import { buildPaymentEvent } from '../requests.ts';

/** With few merchants, the transactions of two processes usually need the same endpoints. */
const MERCHANT_COUNTS = [30, 1000];
const LOCK_WAIT_SQL = `select from pg_stat_activity where wait_event_type = 'Lock' and datname = current_database()`;

/** Returns the mean number of connections that wait for a lock, sampled until `signal` aborts. */
async function sampleLockWaits(databaseUrl: string, signal: AbortSignal): Promise<number> {
  await using resources = new AsyncDisposableStack();
  const client = resources.adopt(new pg.Client(databaseUrl), (connected) => connected.end());
  await client.connect();
  const samples: number[] = [];
  do samples.push((await client.query(LOCK_WAIT_SQL)).rows.length);
  while (await sleep(10, !signal.aborted));
  return samples.reduce((sum, sample) => sum + sample) / samples.length;
}

async function measureContention(environment: BenchEnvironment, merchantCount: number): Promise<void> {
  const eventCount = environment.selectSize(4000, 100);
  const databaseUrl = await environment.createPostgresDatabase();
  using proxy = await startPostgresProxy(databaseUrl);
  const { PAYHOOK_DATA_DIR: _, ...sharedEnv } = createIsolatedEnv();
  const settings = { ...sharedEnv, PAYHOOK_DATABASE_URL: proxy.url, PAYHOOK_FIRST_ATTEMPT: 'direct' };
  const sink = await environment.startSink();
  await using resources = new AsyncDisposableStack();
  const startProcess = async () => resources.use(await environment.startPayhook('PostgreSQL', settings));
  const processes = [await startProcess()];
  const merchants = await repeatOperation(merchantCount, 8, () => processes[0].createMerchant(sink.url));

  for (const processCount of [1, 2, 3]) {
    if (processes.length < processCount) processes.push(await startProcess());
    // Each process gets events of every merchant, as behind a load balancer.
    const deliverEvent = (index: number) =>
      sink.deliverEvent(
        processes[Math.floor(Math.random() * processCount)],
        buildPaymentEvent(merchants[index % merchantCount].id),
      );
    const runRound = () => repeatOperation(eventCount, CALLER_COUNT * processCount, deliverEvent);
    await runRound();

    const sampling = new AbortController();
    const lockWaits = sampleLockWaits(databaseUrl, sampling.signal);
    const initialStatementCount = proxy.getStatementCount();
    const durationMs = await measureDuration(runRound);
    sampling.abort();
    for (const [quantity, value] of Object.entries({
      'Direct deliveries a second': (eventCount * 1000) / durationMs,
      'SQL statements per delivery': (proxy.getStatementCount() - initialStatementCount) / eventCount,
      'Milliseconds of lock waits per delivery': ((await lockWaits) * durationMs) / eventCount,
    }))
      printMeasurement({ label: `${quantity}, merchants: ${merchantCount}, processes: ${processCount}`, value });
  }
}

/** Measures whether processes on one PostgreSQL contend. They share this machine's cores, so the rate cannot grow. */
export async function benchmarkScaleOut(environment: BenchEnvironment): Promise<void> {
  for (const merchantCount of environment.selectSize(MERCHANT_COUNTS, MERCHANT_COUNTS.slice(0, 1))) {
    await measureContention(environment, merchantCount);
  }
}
