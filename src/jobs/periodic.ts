import { setTimeout as sleep, setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type { Logger } from '../telemetry/logger.ts';

export interface Job {
  name: string;
  intervalMs: number;
  run(signal: AbortSignal): Promise<void>;
}

/** Runs `job` now and `intervalMs` after each run, until `signal` aborts. An outage is logged once, not on each run. */
export async function runPeriodically(job: Job, log: Logger, signal: AbortSignal): Promise<void> {
  let isFailing = false;
  while (!signal.aborted) {
    try {
      await job.run(signal);
      if (isFailing) log.info({ job: job.name }, 'job recovered');
      isFailing = false;
    } catch (error) {
      if (!isFailing && !signal.aborted) log.warn({ err: error, job: job.name }, 'job failed and will be retried');
      isFailing = true;
    }
    await sleep(job.intervalMs, undefined, { signal }).catch(() => {});
  }
}

/** Runs `work` for each item in order. A failure stops no other item, and the first one is thrown at the end. */
export async function forEachIsolated<Item>(
  items: Item[],
  signal: AbortSignal,
  work: (item: Item) => Promise<unknown>,
): Promise<void> {
  const errors: unknown[] = [];
  for (const item of items) {
    if (signal.aborted) return;
    await work(item).catch((error) => errors.push(error));
  }
  if (errors.length > 0) throw errors[0];
}

/** Calls `processPage` until it returns false. On SQLite a transaction never yields, so this does after each page. */
export async function processPages(signal: AbortSignal, processPage: () => Promise<unknown>): Promise<void> {
  let hasMore: unknown = true;
  while (hasMore && !signal.aborted) {
    hasMore = await processPage();
    await yieldToEventLoop();
  }
}
