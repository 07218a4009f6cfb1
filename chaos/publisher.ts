import { setTimeout as sleep } from 'node:timers/promises';
import pRetry from 'p-retry';
import type { Observations } from './observations.ts';
import type { RunOptions } from './plan.ts';
import { deriveRandom, selectItem } from './random.ts';
import type { SupervisedPayhook } from './supervisor.ts';

const REPLAYED_FRACTION = 0.05;
const MAX_REPLAY_DELAY_MS = 8000;
const REQUEST_TIMEOUT_MS = 3000;
const RETRY_INTERVAL_MS = 250;
/** How long a request is retried, in addition to the duration of the long outage. */
const RETRY_TIMEOUT_MS = 120_000;

/** The most events that are published ahead of the receiver at full speed, so that faults find a backlog. */
const MAX_BACKLOG_SIZE = 200;
/** With a full backlog, events are still published at this interval, so that the API is used during every fault. */
const MAX_PUBLISH_INTERVAL_MS = 250;
const MIN_PUBLISH_INTERVAL_MS = 10;
/** Without a limit, the retries that accumulate during a freeze overload the API long after it. */
const MAX_PENDING_PUBLISH_COUNT = 32;

interface PublisherOptions extends RunOptions {
  payhooks: SupervisedPayhook[];
  merchantIds: string[];
  observations: Observations;
  getReceivedEventCount(): number;
  signal: AbortSignal;
}

/** Publishes the events as fast as they are delivered and replays some, retrying each request as a gateway would. */
export async function publishEvents(options: PublisherOptions): Promise<void> {
  const { seed, eventCount, outageMs, payhooks, merchantIds, observations, getReceivedEventCount, signal } = options;
  let requestCount = 0;
  let pendingPublishCount = 0;

  /** POSTs to the Payhook processes round-robin until one responds with any status but 503. Returns a 2xx's body. */
  async function postWithRetry(path: string, body: object, headers = {}) {
    async function sendRequest() {
      const { url, operatorKey } = payhooks[requestCount++ % payhooks.length];
      const response = await fetch(url + path, {
        method: 'POST',
        headers: { Authorization: `Bearer ${operatorKey}`, ...headers },
        body: JSON.stringify(body),
        signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
      });
      const text = await response.text();
      if (response.status === 503) throw new Error(`status 503: ${text}`);
      return { status: response.status, text };
    }
    try {
      const { status, text } = await pRetry(sendRequest, {
        retries: Number.POSITIVE_INFINITY,
        factor: 1,
        minTimeout: RETRY_INTERVAL_MS,
        randomize: true,
        maxRetryTime: outageMs + RETRY_TIMEOUT_MS,
        signal,
      });
      if (status < 300) return JSON.parse(text);
      observations.unexpectedResponses.push(`POST ${path} responded with status ${status}: ${text}`);
    } catch (error) {
      if (!signal.aborted) observations.unexpectedResponses.push(`POST ${path} failed: ${error}`);
    }
  }

  async function publishEvent(index: number): Promise<void> {
    const id = `evt_${index}`;
    const merchantId = selectItem(merchantIds, deriveRandom(seed, 'merchant', index));
    const data = { payment_id: `pay_${index}`, amount: '10.10' };
    pendingPublishCount++;
    const event = await postWithRetry('/v1/events', { id, merchant_id: merchantId, type: 'payment.succeeded', data });
    pendingPublishCount--;
    if (!event) return;
    observations.acceptedEvents.push(event);
    if (deriveRandom(seed, 'replayed', index) >= REPLAYED_FRACTION) return;

    // The square favours short delays, so that replays arrive before, during and after the first attempt.
    await sleep(deriveRandom(seed, 'replay delay', index) ** 2 * MAX_REPLAY_DELAY_MS);
    const deliveryId = event.deliveries[0]?.id;
    const requestedAt = Date.now();
    const headers = { 'Payhook-Merchant': merchantId, 'Idempotency-Key': id };
    if (await postWithRetry(`/v1/deliveries/${deliveryId}/replay`, {}, headers)) {
      observations.acceptedReplays.push({ deliveryId, requestedAt, acceptedAt: Date.now() });
    }
  }

  const backlogLimit = Math.min(MAX_BACKLOG_SIZE, eventCount / 5);
  const publications: Promise<void>[] = [];
  let lastPublishedAt = 0;
  while (publications.length < eventCount && !signal.aborted) {
    const isBacklogFull = publications.length - getReceivedEventCount() >= backlogLimit;
    const isDue = !isBacklogFull || Date.now() - lastPublishedAt >= MAX_PUBLISH_INTERVAL_MS;
    if (isDue && pendingPublishCount < MAX_PENDING_PUBLISH_COUNT) {
      publications.push(publishEvent(publications.length));
      lastPublishedAt = Date.now();
    }
    await sleep(MIN_PUBLISH_INTERVAL_MS);
  }
  await Promise.all(publications);
}
