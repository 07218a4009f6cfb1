import pRetry from 'p-retry';
import { isRetryable, PayhookError } from './errors.ts';
import type { HttpRequest } from './request.ts';
import type { ClientOptions } from './types.ts';

/** `randomize` multiplies each delay by 1 to 2, so the mean delays are about 250 ms, 500 ms, 1 s, and so on. */
const BACKOFF = { minTimeout: 170, maxTimeout: 8000, randomize: true };

/** The maximum sum of the `Retry-After` delays of one call. A response that would exceed it is not retried. */
const MAX_TOTAL_RETRY_AFTER_MS = 60_000;

/** Sends `request`, and retries it with exponential backoff, never earlier than `Retry-After` allows. */
export async function sendWithRetries<Result>(
  request: HttpRequest,
  options: ClientOptions,
  send: (request: HttpRequest, options: ClientOptions) => Promise<Result>,
): Promise<Result> {
  const { method, signal } = request;
  let totalRetryAfterMs = 0;
  /** The last error after which the server may have executed the request. */
  let indeterminateError: PayhookError | undefined;
  try {
    return await pRetry(() => send(request, options), {
      ...BACKOFF,
      retries: options.retries ?? 3,
      signal,
      shouldConsumeRetry: ({ error }) => !isRateLimited(error),
      async shouldRetry({ error, retryDelay }) {
        if (!isRetryable(error)) return false;
        if (error.status !== 429) indeterminateError = error;
        const { retryAfterMs = 0 } = error;
        totalRetryAfterMs += retryAfterMs;
        if (totalRetryAfterMs > MAX_TOTAL_RETRY_AFTER_MS) return false;
        // p-retry waits for `retryDelay` after this callback.
        if (retryAfterMs > retryDelay) await sleep(retryAfterMs - retryDelay, signal);
        return true;
      },
    });
  } catch (error) {
    if (method === 'DELETE' && indeterminateError && error instanceof PayhookError && error.code === 'not_found') {
      const message = `${error.message} Either the id is wrong, or an earlier failed attempt of this call deleted it.`;
      throw new PayhookError(error.status, { ...error, message }, { cause: indeterminateError });
    }
    throw error;
  }
}

const isRateLimited = (error: Error): boolean =>
  error instanceof PayhookError && error.status === 429 && (error.retryAfterMs ?? 0) > 0;

/** Resolves after `delayMs`, or as soon as `signal` aborts. */
export function sleep(delayMs: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(finishSleep, delayMs);
    signal?.addEventListener('abort', finishSleep);
    function finishSleep(): void {
      clearTimeout(timer);
      signal?.removeEventListener('abort', finishSleep);
      resolve();
    }
  });
}
