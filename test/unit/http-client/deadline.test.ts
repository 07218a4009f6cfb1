import { expect, onTestFinished, test, vi } from 'vitest';
import { startDeadline } from '../../../src/http-client/deadline.ts';

function startFakeDeadline(timeoutMs) {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const onExpiry = vi.fn();
  return { onExpiry, cancelDeadline: startDeadline(timeoutMs, onExpiry) };
}

test.for([1, 2, 500, 501, 5000])('a deadline of %i ms expires at exactly that time', (timeoutMs) => {
  const { onExpiry } = startFakeDeadline(timeoutMs);

  vi.advanceTimersByTime(timeoutMs - 1);
  expect(onExpiry).not.toHaveBeenCalled();
  vi.advanceTimersByTime(1);
  expect(onExpiry).toHaveBeenCalledOnce();
});

test('a cancelled deadline does not expire', () => {
  const { onExpiry, cancelDeadline } = startFakeDeadline(5000);

  vi.advanceTimersByTime(1200);
  cancelDeadline();
  vi.runAllTimers();
  expect(onExpiry).not.toHaveBeenCalled();
});
