// Admission control: keeps one merchant's requests, and large batches, from delaying all other work of the process.
import { setTimeout as sleep } from 'node:timers/promises';
import { RateLimiterMemory, type RateLimiterRes } from 'rate-limiter-flexible';
import { LIMITS } from '../domain/limits.ts';
import { RateLimitError } from './api-error.ts';
import { WorkQueue } from './work-queue.ts';

/** A fixed window of two seconds allows a burst of twice the rate. */
const RATE_WINDOW_SECONDS = 2;
/** Slows a client that ignores `Retry-After`, whose immediate retries would otherwise occupy the event loop. */
const REJECTION_DELAY_MS = 100;
/** With this cooldown per active millisecond, a merchant's slots together use at most half of the event loop. */
const COOLDOWN_FACTOR = 2 * LIMITS.concurrentRequests - 1;
const MAX_COOLDOWN_MS = 500;
/** A shorter batch delays no other request noticeably, and gets no cooldown. */
const LONG_BATCH_MS = 250;

async function rejectRequest(message: string, retryAfterMs: number): Promise<never> {
  await sleep(REJECTION_DELAY_MS);
  throw new RateLimitError(message, retryAfterMs);
}

/** Each method rejects with a `RateLimitError`. A merchant has state only while it has recent or unfinished requests. */
export class MerchantLimiter {
  readonly #rateLimiter: RateLimiterMemory;
  readonly #rateMessage: string;
  readonly #queues = new Map<string, WorkQueue>();

  constructor(requestsPerSecond: number) {
    const burst = requestsPerSecond * RATE_WINDOW_SECONDS;
    this.#rateLimiter = new RateLimiterMemory({ points: burst, duration: RATE_WINDOW_SECONDS });
    this.#rateMessage = `The rate limit of ${requestsPerSecond} requests a second, with a burst of ${burst}, is exceeded.`;
  }

  async countRequest(merchantId: string): Promise<void> {
    await this.#rateLimiter
      .consume(merchantId)
      .catch(({ msBeforeNext }: RateLimiterRes) => rejectRequest(this.#rateMessage, msBeforeNext));
  }

  /** Runs `handleRequest` when one of the merchant's slots is free. */
  runRequest(merchantId: string, handleRequest: () => Promise<void>): Promise<void> {
    const queue = this.#queues.getOrInsertComputed(
      merchantId,
      () =>
        new WorkQueue({
          concurrency: LIMITS.concurrentRequests,
          getCooldownMs: (activeMs, waitingCount) =>
            waitingCount > 0 ? Math.min(activeMs * COOLDOWN_FACTOR, MAX_COOLDOWN_MS) : 0,
          onIdle: () => this.#queues.delete(merchantId),
        }),
    );
    if (queue.waitingCount < LIMITS.queuedRequests) return queue.runTask(handleRequest);
    return rejectRequest(`The limit of ${LIMITS.queuedRequests} queued requests per merchant is reached.`, 1000);
  }
}

/**
 * Returns the queue in which a process parses and stores batches, so that other requests wait for few of them.
 * PostgreSQL can store one batch while the next is parsed.
 */
export const createBatchQueue = ({ isPostgres }: { isPostgres: boolean }): WorkQueue =>
  new WorkQueue({
    concurrency: isPostgres ? 2 : 1,
    getCooldownMs: (activeMs) => Math.min((activeMs - LONG_BATCH_MS) / 2, MAX_COOLDOWN_MS),
  });
