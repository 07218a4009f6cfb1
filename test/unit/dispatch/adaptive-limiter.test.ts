import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { createAdaptiveLimiter } from '../../../src/dispatch/adaptive-limiter.ts';
import { InFlightCounter } from '../../../src/dispatch/in-flight-counter.ts';

const MAX_WINDOW = 16;
const waitForever = () => new Promise<void>(() => {});

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** Returns a limiter that two merchants have just used. `dispatch` takes `latencyMs`. */
async function createSharedLimiter() {
  const attempts = new InFlightCounter();
  const limiter = createAdaptiveLimiter(MAX_WINDOW, attempts);
  const dispatch = (merchantId: string, latencyMs: number) =>
    limiter.runDispatch(merchantId, async () => void vi.advanceTimersByTime(latencyMs));
  await dispatch('idle', 10);
  await dispatch('busy', 10);
  return { limiter, attempts, dispatch };
}

test('a burst gets the whole window while latency is stable, and one slot once dispatches queue', async () => {
  const { limiter, dispatch } = await createSharedLimiter();
  for (let count = 0; count < 200; count++) await dispatch('busy', 15);
  expect(limiter.getCapacity('busy')).toBe(MAX_WINDOW);

  for (let count = 0; count < 4; count++) await dispatch('busy', 100);
  expect(limiter.getCapacity('busy')).toBe(1);
});

test('a merchant with nothing in flight does not wait for the window', async () => {
  const { limiter, attempts, dispatch } = await createSharedLimiter();
  for (let count = 0; count < 4; count++) await dispatch('busy', 100);
  void limiter.runDispatch('busy', waitForever);
  attempts.trackOperation('hanging');

  expect(['busy', 'hanging', 'idle'].map((id) => limiter.getCapacity(id))).toEqual([0, 0, 1]);
});

test('merchants that bypass the window take no slot from a busy one', async () => {
  const { limiter, attempts, dispatch } = await createSharedLimiter();
  for (let count = 0; count < 4; count++) await dispatch('busy', 100);
  attempts.trackOperation('slow');
  const inWindow = limiter.runDispatch('first', async () => {});
  for (const merchantId of ['second', 'third']) void limiter.runDispatch(merchantId, waitForever);
  await inWindow;

  expect(limiter.getCapacity('slow')).toBeGreaterThan(0);
});

test('the window grows again after a permanent increase in latency', async () => {
  const { limiter, dispatch } = await createSharedLimiter();
  for (let count = 0; count < 400; count++) await dispatch('busy', 100);
  expect(limiter.getCapacity('busy')).toBe(MAX_WINDOW);
});

test('the only merchant that has dispatched in the last minute gets the whole window', async () => {
  const { limiter, dispatch } = await createSharedLimiter();
  await dispatch('busy', 60_000);
  expect(limiter.getCapacity('busy')).toBe(MAX_WINDOW);
});

test('a flood of queued tasks stops its own merchant, and gives a busy other merchant more slots', async () => {
  const { limiter, dispatch } = await createSharedLimiter();
  for (let count = 0; count < 4; count++) await dispatch('busy', 100);
  void limiter.runDispatch('busy', waitForever);
  const getCapacities = () => ['flooding', 'busy'].map((id) => limiter.getCapacity(id));
  const tasks = [limiter.trackQueuedTask('flooding'), limiter.trackQueuedTask('flooding')];
  expect(getCapacities()).toEqual([0, 2]);

  for (const task of tasks) task[Symbol.dispose]();
  expect(getCapacities()).toEqual([1, 0]);
});
