import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { createBatcher } from '../../../src/services/batcher.ts';
import { DatabaseUnavailableError } from '../../../src/store/errors.ts';

/** Returns a batcher that doubles numbers, and the batches that it has run. An item's weight is a hundredth of it. */
function createDoublingBatcher(onBatch = (_items: number[]) => {}) {
  const batches: number[][] = [];
  const submit = createBatcher({
    getWeight: (item: number) => item / 100,
    async runBatch(items) {
      batches.push(items);
      await onBatch(items);
      return items.map((item) => item * 2);
    },
  });
  return { submit, batches };
}

test('calls in one iteration of the event loop share a batch, and each gets its own result', async () => {
  const { submit, batches } = createDoublingBatcher();

  expect(await Promise.all([1, 2, 3].map(submit))).toEqual([2, 4, 6]);
  expect(batches).toEqual([[1, 2, 3]]);
});

test('a single call runs in the next iteration, also after an idle period', async () => {
  const { submit, batches } = createDoublingBatcher();
  for (const item of [1, 2]) {
    void submit(item);
    await yieldToEventLoop();
    expect(batches.at(-1)).toEqual([item]);
  }
});

test('calls during a batch wait for it, and share the next one', async () => {
  const commit = Promise.withResolvers<void>();
  const { submit, batches } = createDoublingBatcher(() => commit.promise);
  const results = [];
  for (const item of [1, 2, 3]) {
    results.push(submit(item));
    await yieldToEventLoop();
  }
  expect(batches).toEqual([[1]]);

  commit.resolve();
  await Promise.all(results);
  expect(batches).toEqual([[1], [2, 3]]);
});

test('a batch has a total weight of at most 1, and a heavier item runs alone', async () => {
  const { submit, batches } = createDoublingBatcher();
  await Promise.all([50, 50, 1, 300, 2, 3].map(submit));

  expect(batches).toEqual([[50, 50], [1], [300], [2, 3]]);
});

test.for([[[1]], [[8]], [[4, 5]]])('the invalid items %j fail no other item', async ([invalidItems]) => {
  const error = new Error('constraint violation');
  const committedItems = [];
  const { submit } = createDoublingBatcher((batch) => {
    if (batch.some((item) => invalidItems.includes(item))) throw error;
    committedItems.push(...batch);
  });
  const items = [1, 2, 3, 4, 5, 6, 7, 8];

  const results = await Promise.all(items.map((item) => submit(item).catch((reason) => reason)));
  expect(results).toEqual(items.map((item) => (invalidItems.includes(item) ? error : item * 2)));
  expect(committedItems).toEqual(items.filter((item) => !invalidItems.includes(item)));
});

test('DatabaseUnavailableError rejects its whole batch without bisection, and no later batch', async () => {
  const error = new DatabaseUnavailableError(new Error('connection refused'));
  const { submit, batches } = createDoublingBatcher((batch) => {
    if (batch.includes(1)) throw error;
  });

  expect(await Promise.allSettled([1, 2].map(submit))).toEqual(Array(2).fill({ status: 'rejected', reason: error }));
  expect(await submit(3)).toBe(6);
  expect(batches).toEqual([[1, 2], [3]]);
});
