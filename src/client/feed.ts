import { isRetryable } from './errors.ts';
import { sleep } from './retry.ts';
import type { Client, FeedItem, FeedOptions } from './types.ts';

const MAX_WAIT_SECONDS = 25;
const RETRY_DELAY_MS = 1000;

/** Yields each event once, and waits through an outage of any length. */
export async function* followFeed(
  call: Client['call'],
  options: FeedOptions,
  timeoutMs: number,
): AsyncGenerator<FeedItem> {
  const { merchant, signal, onRetry } = options;
  const waitSeconds = Math.max(1, Math.min(MAX_WAIT_SECONDS, Math.floor(timeoutMs / 1000) - 5));
  let { cursor } = options;
  while (!signal?.aborted) {
    // `now` is resolved without a wait, since a retry would move it.
    const query = { cursor, limit: 100, wait_seconds: cursor === 'now' ? 0 : waitSeconds };
    const page = await call('GET /v1/event_feed', { query, merchant, signal }).catch(
      async (error): Promise<undefined> => {
        if (signal?.aborted) return;
        if (!isRetryable(error)) throw error;
        onRetry?.(error);
        await sleep(RETRY_DELAY_MS, signal);
      },
    );
    if (!page) continue;
    for (const event of page.data) yield { event, cursor: event === page.data.at(-1) ? page.next_cursor : cursor };
    cursor = page.next_cursor;
  }
}
