import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { MerchantLimiter } from '../../../src/api/admission.ts';
import { WorkQueue } from '../../../src/api/work-queue.ts';

test('a merchant gets a burst of twice the rate, and a new one after Retry-After', async ({ onTestFinished }) => {
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  const limiter = new MerchantLimiter(100);

  for (let burstIndex = 0; burstIndex < 2; burstIndex++) {
    const results = await Promise.allSettled(Array.from({ length: 201 }, () => limiter.countRequest('acme')));
    expect(results.findIndex(({ status }) => status === 'rejected')).toBe(200);
    expect(results[200].reason).toMatchObject({ status: 429, retryAfterSeconds: 2 });
    vi.setSystemTime(Date.now() + 2000);
  }
});

test('a queue runs synchronous tasks in order in separate iterations of the event loop, also after a failure', async () => {
  const [getCooldownMs, onIdle] = [vi.fn(() => 1), vi.fn()];
  const queue = new WorkQueue({ concurrency: 1, getCooldownMs, onIdle });
  const steps = [];
  async function runStep(name: string) {
    steps.push(name);
    void yieldToEventLoop().then(() => steps.push('iteration'));
    if (name === 'first') throw new Error('Task failed.');
  }
  const results = await Promise.allSettled(
    ['first', 'second', 'third'].map((name) => queue.runTask(() => runStep(name))),
  );

  expect(results.map(({ status }) => status)).toEqual(['rejected', 'fulfilled', 'fulfilled']);
  expect(steps).toEqual(['first', 'iteration', 'second', 'iteration', 'third']);
  await expect.poll(() => onIdle).toHaveBeenCalledOnce();
  expect(getCooldownMs.mock.calls.map(([, waitingCount]) => waitingCount)).toEqual([2, 1, 0]);
});
