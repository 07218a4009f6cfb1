import { expect, test } from 'vitest';
import { createPoller } from '../../../src/cli/tail.ts';

const createItem = (index) => ({ id: `evt_${index}`, created_at: new Date(index * 1000).toISOString() });

test('with pages that end early, new items are printed once, and an erasure reveals no old item', async () => {
  const SHORT_PAGE_SIZE = 3;
  const items = Array.from({ length: 10 }, (_, index) => createItem(index));
  const printedIds = [];
  const pollChanges = await createPoller({
    name: 'events',
    async fetchPage({ cursor = '0' }) {
      const endIndex = Number(cursor) + SHORT_PAGE_SIZE;
      return {
        data: items.toReversed().slice(Number(cursor), endIndex),
        next_cursor: endIndex < items.length ? String(endIndex) : null,
      };
    },
    printItem: ({ id }) => printedIds.push(id),
  });

  items.pop();
  await pollChanges();
  const newItems = Array.from({ length: 8 }, (_, index) => createItem(10 + index));
  items.push(...newItems);
  await pollChanges();
  await pollChanges();

  expect(printedIds).toEqual(newItems.map(({ id }) => id));
});
