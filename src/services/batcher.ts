import { DatabaseUnavailableError } from '../store/errors.ts';

interface BatcherOptions<Item, Result> {
  /** Runs one transaction, and returns one result for each item, in order. */
  runBatch(items: Item[]): Promise<Result[]>;
  /** The fraction of a full batch that `item` takes. An item of weight 1 or more runs alone. */
  getWeight(item: Item): number;
  /** Delays the next batch, which further items can join meanwhile. */
  waitUntilReady?(): Promise<void> | undefined;
}

type Waiter<Item, Result> = PromiseWithResolvers<Result> & { item: Item };

/**
 * Turns a function of many items into a function of one. Calls that arrive in one iteration of the event loop, or
 * while a batch is running, share the next batch and so one commit. A lone call waits for no other.
 */
export function createBatcher<Item, Result>({
  runBatch,
  getWeight,
  waitUntilReady,
}: BatcherOptions<Item, Result>): (item: Item) => Promise<Result> {
  const queue: Waiter<Item, Result>[] = [];
  let isScheduled = false;

  function takeBatch(): Waiter<Item, Result>[] {
    let totalWeight = 0;
    const overflowIndex = queue.findIndex(({ item }, index) => {
      totalWeight += getWeight(item);
      return index > 0 && totalWeight > 1;
    });
    return queue.splice(0, overflowIndex === -1 ? queue.length : overflowIndex);
  }

  /** Bisects a batch that fails because of its content, so that only the item at fault is rejected. */
  async function settleBatch(waiters: Waiter<Item, Result>[]): Promise<void> {
    try {
      const results = await runBatch(waiters.map(({ item }) => item));
      for (const [index, { resolve }] of waiters.entries()) resolve(results[index] as Result);
    } catch (error) {
      if (waiters.length === 1 || error instanceof DatabaseUnavailableError) {
        for (const { reject } of waiters) reject(error);
        return;
      }
      const middle = Math.ceil(waiters.length / 2);
      await settleBatch(waiters.slice(0, middle));
      await settleBatch(waiters.slice(middle));
    }
  }

  async function runNextBatch(): Promise<void> {
    await waitUntilReady?.();
    await settleBatch(takeBatch());
    isScheduled = queue.length > 0;
    if (isScheduled) setImmediate(runNextBatch);
  }

  return (item) => {
    const waiter = { ...Promise.withResolvers<Result>(), item };
    queue.push(waiter);
    if (!isScheduled) setImmediate(runNextBatch);
    isScheduled = true;
    return waiter.promise;
  };
}
