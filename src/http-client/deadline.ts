import { addAbortListener } from 'node:events';

const MAX_STEP_MS = 500;

/**
 * Calls `onExpiry` after `timeoutMs`, and returns a function that cancels the call.
 *
 * The timeout is a chain of short timers, so a stall of this process consumes at most one of them. A single timer
 * would fire when the stall ends, before the response that arrived during it is read.
 */
export function startDeadline(timeoutMs: number, onExpiry: () => void): () => void {
  let timer: NodeJS.Timeout;

  function scheduleStep(remainingMs: number): void {
    // The last step is 1 ms long, so that sockets are polled once more after any longer step.
    const stepMs = Math.max(1, Math.min(MAX_STEP_MS, remainingMs - 1));
    timer = setTimeout(() => (remainingMs > stepMs ? scheduleStep(remainingMs - stepMs) : onExpiry()), stepMs);
  }
  scheduleStep(timeoutMs);
  return () => clearTimeout(timer);
}

/** Settles like `operation`, or rejects as soon as `signal` aborts. For operations that accept no signal. */
export function rejectOnAbort<T>(operation: Promise<T>, signal: AbortSignal): Promise<T> {
  const { promise, resolve, reject } = Promise.withResolvers<T>();
  const listener = addAbortListener(signal, () => reject(signal.reason));
  operation.then(resolve, reject).finally(() => listener[Symbol.dispose]());
  return promise;
}
