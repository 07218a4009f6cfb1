import type { ServerOptions } from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import { waitUntil } from '../test/support/processes.ts';
import { startReceiver } from '../test/support/receiver.ts';
import { measureDuration } from './measure.ts';
import { type EventApi, type PaymentEvent, publishEvent } from './requests.ts';

const REQUEST_COUNT_TIMEOUT_MS = 15 * 60_000;

export interface SinkOptions {
  tls?: ServerOptions;
  responseBody?: string;
  responseDelayMs?: number;
  /** Responses are withheld until this promise resolves. */
  responseGate?: Promise<void>;
  /** The `Retry-After` header of each response. */
  retryAfter?: Date;
  getStatusCode?: (attemptNumber: number) => number;
}

/** Starts a webhook receiver that counts requests and stores none. */
export async function startSink({
  tls,
  responseBody,
  responseDelayMs,
  responseGate,
  retryAfter,
  getStatusCode = () => 200,
}: SinkOptions = {}) {
  const receiver = await startReceiver({ tls });
  const listenersByEventId = new Map<string, () => void>();
  let requestCount = 0;
  receiver.respond(async ({ headers, response }) => {
    receiver.requests.length = 0;
    requestCount++;
    const statusCode = getStatusCode(Number(headers['x-pgw-attempt']));
    if (statusCode === 200) listenersByEventId.get(headers['x-pgw-event-id'])?.();
    if (retryAfter) response.setHeader('Retry-After', retryAfter.toUTCString());
    if (responseGate) await responseGate;
    if (responseDelayMs) await sleep(responseDelayMs);
    response.writeHead(statusCode).end(responseBody);
  });

  return {
    url: receiver.url,
    getRequestCount: () => requestCount,
    waitForRequestCount: (expectedCount: number) =>
      waitUntil(`${expectedCount} requests`, () => requestCount >= expectedCount, REQUEST_COUNT_TIMEOUT_MS),

    /** Publishes `event`. Returns the latency of the publish request, and until `deliveryCount` POSTs have got a 200. */
    async deliverEvent(api: EventApi, event: PaymentEvent, deliveryCount = 1) {
      const { promise, resolve } = Promise.withResolvers<void>();
      let remainingCount = deliveryCount;
      listenersByEventId.set(event.id, () => --remainingCount === 0 && resolve());
      const [deliveryMs, publishMs] = await Promise.all([
        measureDuration(() => promise),
        measureDuration(() => publishEvent(api, event)),
      ]);
      listenersByEventId.delete(event.id);
      return { publishMs, deliveryMs };
    },

    [Symbol.asyncDispose]: receiver.close,
  };
}

export type Sink = Awaited<ReturnType<typeof startSink>>;
