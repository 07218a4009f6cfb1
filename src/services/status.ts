import type { PauseState } from '../domain/pause.ts';
import { type BacklogCounts, readBacklogCounts } from '../store/backlog.ts';
import { findMetaValue, setMetaValue } from '../store/meta.ts';
import { readPauseState } from '../store/pause.ts';
import type { DatabaseGauges } from '../telemetry/metrics.ts';
import type { ServiceContext } from './context.ts';

/** A retry that waits for its endpoint's limits for a moment is not overdue yet. */
const OVERDUE_AFTER_MS = 60_000;
/** Half of Prometheus's default scrape timeout. */
const GAUGE_TIMEOUT_MS = 5000;

export type Backlog = BacklogCounts & { pauseState: PauseState };

export async function getBacklog({ database, clock }: ServiceContext): Promise<Backlog> {
  const overdueBefore = clock.now() - OVERDUE_AFTER_MS;
  const pauseState = await readPauseState(database);
  const counts = await readBacklogCounts(database, overdueBefore);
  const wasJustPaused = pauseState.pausedAt !== null || pauseState.resumedAt >= overdueBefore;
  return { ...counts, overdueCount: wasJustPaused ? 0 : counts.overdueCount, pauseState };
}

/** False in a process that was left running through a key change, which can decrypt no signing secret. */
export const hasCurrentKey = async ({ database, cipher }: ServiceContext): Promise<boolean> =>
  (await findMetaValue(database, 'key_fingerprint')) === cipher.fingerprint;

/** Never rejects, and returns within `timeoutMs`: the other metrics matter most while the database is down. */
export async function readDatabaseGauges(
  context: ServiceContext,
  timeoutMs = GAUGE_TIMEOUT_MS,
): Promise<DatabaseGauges & { isKeyStale: boolean }> {
  const now = context.clock.now();
  const timeout = Promise.withResolvers<never>();
  using _timer = setTimeout(timeout.reject, timeoutMs);
  const withTimeout = <Result>(query: Promise<Result>) => Promise.race([query, timeout.promise]);
  const [backlog, writeProbe, keyCheck] = await Promise.allSettled([
    withTimeout(getBacklog(context)),
    withTimeout(context.database.runTransaction((transaction) => setMetaValue(transaction, 'write_probe', `${now}`))),
    withTimeout(hasCurrentKey(context)),
  ]);
  const isKeyStale = keyCheck.status === 'fulfilled' && !keyCheck.value;
  const isWritable = writeProbe.status === 'fulfilled';
  if (backlog.status === 'rejected') return { isWritable, isKeyStale };
  const { oldestQueuedAt, pauseState, ...counts } = backlog.value;
  const isPaused = pauseState.pausedAt !== null;
  const ageMs = isPaused ? 0 : now - Math.max(oldestQueuedAt ?? now, pauseState.resumedAt);
  return { isWritable, isKeyStale, backlog: { ...counts, ageMs, isPaused } };
}
