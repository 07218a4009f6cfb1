import { expect, test } from 'vitest';
import { FairQueue } from '../../../src/dispatch/fair-queue.ts';

const acceptAll = () => true;

/** The first character of an endpoint id is its merchant id. */
function createQueue(...endpointIds: string[]) {
  const queue = new FairQueue();
  for (const endpointId of endpointIds) queue.add({ merchantId: endpointId[0], endpointId });
  return queue;
}

const takeIds = (queue, count, isEligible = acceptAll) =>
  Array.from({ length: count }, () => queue.takeNext(isEligible)?.endpointId);

test('takeNext is round-robin by merchant, and first in, first out within a merchant', () => {
  const queue = createQueue('a1', 'a2', 'a3', 'b1', 'c1', 'c2');

  expect(queue.merchantCount).toBe(3);
  expect(takeIds(queue, 7)).toEqual(['a1', 'b1', 'c1', 'a2', 'c2', 'a3', undefined]);
  expect([queue.merchantCount, queue.hasEligible(acceptAll)]).toEqual([0, false]);
});

test('adding a queued endpoint again neither duplicates nor moves it', () => {
  expect(takeIds(createQueue('a1', 'a2', 'b1', 'a1'), 4)).toEqual(['a1', 'b1', 'a2', undefined]);
});

test('merchants with a backlog get equal shares, whatever their endpoint counts', () => {
  const queue = createQueue('a1', 'a2', 'a3', 'b1');
  const takenIds = Array.from({ length: 8 }, () => {
    const endpoint = queue.takeNext(acceptAll);
    queue.add(endpoint);
    return endpoint.endpointId;
  });

  expect(takenIds).toEqual(['a1', 'b1', 'a2', 'b1', 'a3', 'b1', 'a1', 'b1']);
});

test('an ineligible merchant is skipped, and keeps its position', () => {
  const queue = createQueue('a1', 'b1', 'b2');

  expect(takeIds(queue, 1, (merchantId) => merchantId === 'b')).toEqual(['b1']);
  expect(['a', 'c'].map((id) => queue.hasEligible((merchantId) => merchantId === id))).toEqual([true, false]);
  expect(takeIds(queue, 2)).toEqual(['a1', 'b2']);
});
