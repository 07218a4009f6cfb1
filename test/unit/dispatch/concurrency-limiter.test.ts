import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { ConcurrencyLimiter } from '../../../src/dispatch/concurrency-limiter.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

test('a merchant gets at most half of the slots, and all merchants at most the capacity', () => {
  const limiter = new ConcurrencyLimiter(4);
  const results = [...'aaabbc'].map((merchantId) => limiter.createSlot().tryAcquire(merchantId));

  expect(results).toEqual([true, true, false, true, true, false]);
  expect(limiter.availableSlots).toBe(0);
});

test('a slot is acquired once, and only an acquired slot emits slotReleased', () => {
  const onSlotReleased = vi.fn();
  const limiter = new ConcurrencyLimiter(2).on('slotReleased', onSlotReleased);
  {
    using slot = limiter.createSlot();
    using rejectedSlot = limiter.createSlot();
    expect([slot.tryAcquire('a'), slot.tryAcquire('a'), rejectedSlot.tryAcquire('a')]).toEqual([true, true, false]);
    expect(limiter.availableSlots).toBe(1);
  }

  expect(onSlotReleased).toHaveBeenCalledOnce();
  expect([limiter.availableSlots, limiter.hasCapacity('a')]).toEqual([2, true]);
});

test('attemptStarted is emitted when the begin is reported, or after 500 ms', () => {
  const startedIds = [];
  const limiter = new ConcurrencyLimiter(2).on('attemptStarted', (deliveryId) => startedIds.push(deliveryId));
  limiter.trackBegin('dlv_1');
  limiter.trackBegin('dlv_2')();

  vi.advanceTimersByTime(499);
  expect(startedIds).toEqual(['dlv_2']);
  vi.advanceTimersByTime(1);
  expect(startedIds).toEqual(['dlv_2', 'dlv_1']);
});
