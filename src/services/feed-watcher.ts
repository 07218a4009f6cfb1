import { setTimeout as sleep } from 'node:timers/promises';
import type { Queryable } from '../store/database.ts';
import { type FeedKey, findLastFeedKeys } from '../store/feed.ts';

interface Waiter extends PromiseWithResolvers<void> {
  merchantId: string;
  after: FeedKey;
}

const POLL_INTERVAL_MS = 40;

/** Serves all long polls of a process with one query at a time, so it also sees the commits of other processes. */
export class FeedWatcher {
  readonly #database: Queryable;
  readonly #waiters = new Set<Waiter>();
  #isPolling = false;

  constructor(database: Queryable) {
    this.#database = database;
  }

  /** Resolves once the merchant has an event after the key `after`, or `signal` aborts. */
  async waitForEvent(merchantId: string, after: FeedKey, signal: AbortSignal): Promise<void> {
    if (signal.aborted) return;
    const waiter = { ...Promise.withResolvers<void>(), merchantId, after };
    signal.addEventListener('abort', () => waiter.resolve());
    this.#waiters.add(waiter);
    if (!this.#isPolling) void this.#poll();
    await waiter.promise.finally(() => this.#waiters.delete(waiter));
  }

  async #poll(): Promise<void> {
    this.#isPolling = true;
    for (await sleep(POLL_INTERVAL_MS); this.#waiters.size > 0; await sleep(POLL_INTERVAL_MS)) {
      const waiters = [...this.#waiters];
      try {
        const lastKeys = await findLastFeedKeys(this.#database, [
          ...new Set(waiters.map(({ merchantId }) => merchantId)),
        ]);
        for (const { merchantId, after, resolve } of waiters) if ((lastKeys.get(merchantId) ?? '') > after) resolve();
      } catch (error) {
        for (const { reject } of waiters) reject(error);
      }
    }
    this.#isPolling = false;
  }
}
