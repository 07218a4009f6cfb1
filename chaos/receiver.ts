import { setTimeout as sleep } from 'node:timers/promises';
import { startReceiver } from '../test/support/receiver.ts';
import { isSuccessCode, type Post } from './observations.ts';
import { deriveRandom, selectItem } from './random.ts';

interface PlannedResponse {
  statusCode: Post['statusCode'];
  /** The bytes of a malformed response, after which the connection is closed. */
  rawText?: string;
}

// Fractions of all events.
const REJECTED_FRACTION = 0.005;
/** By attempt: the first attempt fails, and the second fails too. */
const FAILING_FRACTIONS = [0.06, 0.015];
const MALFORMED_SUCCESS_FRACTION = 0.05;
const SLOW_FRACTION = 0.05;
/** These get 409 once they have had a 2xx, so a resend cannot mask a 2xx that Payhook lost. */
const DEDUPLICATED_FRACTION = 0.5;

/** No response is immediate, so that faults occur while POSTs are in flight. */
const RESPONSE_DELAY_MS = 30;
const SLOW_RESPONSE_DELAY_MS = 1000;

function buildRawResponse(statusCode: number, ...headerLines: string[]): PlannedResponse {
  const lines = [`HTTP/1.1 ${statusCode} Status`, 'Connection: close', 'Content-Length: 2', ...headerLines, '', 'ok'];
  return { statusCode, rawText: lines.join('\r\n') };
}

const MALFORMED_SUCCESSES = [
  buildRawResponse(200, 'Content-Length: 2'),
  buildRawResponse(200, 'X-Shop : books'),
  buildRawResponse(200, 'X-Shop: bo\0oks'),
  buildRawResponse(202, 'Warning without a colon'),
  { statusCode: 200, rawText: `HTTP/1.1 100 Continue\r\n\r\n${buildRawResponse(200).rawText}` },
];

/** Each has at least one byte: Payhook resends at once if a reused connection closes without any. */
const FAILURES: PlannedResponse[] = [
  { statusCode: 500 },
  { statusCode: 503 },
  { statusCode: 429 },
  buildRawResponse(500, 'X-Shop : books'),
  buildRawResponse(302, 'Location: /moved\0'),
  { statusCode: null, rawText: 'HTTP/1.1 2' },
  { statusCode: null, rawText: '220 mail.test ESMTP\r\n\r\n' },
];

function planResponse(seed: string, eventId: string, attemptNumber: number, isDuplicate: boolean): PlannedResponse {
  const isInFraction = (key: string, fraction = 0) => deriveRandom(seed, key, eventId) < fraction;
  const variant = deriveRandom(seed, 'variant', eventId, attemptNumber);
  if (isInFraction('rejected', REJECTED_FRACTION)) return { statusCode: 400 };
  if (isDuplicate && isInFraction('deduplicated', DEDUPLICATED_FRACTION)) return { statusCode: 409 };
  if (isInFraction('failing', FAILING_FRACTIONS[attemptNumber - 1])) return selectItem(FAILURES, variant);
  if (isInFraction('malformed', MALFORMED_SUCCESS_FRACTION)) return selectItem(MALFORMED_SUCCESSES, variant);
  return { statusCode: 200 };
}

/** Starts the server behind all endpoints. `seed` decides its responses, and it appends each request to `posts`. */
export async function startUnreliableReceiver(seed: string, posts: Post[]) {
  const receiver = await startReceiver();
  const receivedEventIds = new Set<string>();
  const processedEventIds = new Set<string>();

  receiver.respond(async ({ url, headers, response }) => {
    const receivedAt = Date.now();
    const eventId = headers['x-pgw-event-id'];
    const attemptNumber = Number(headers['x-pgw-attempt']);
    const { statusCode, rawText } = planResponse(seed, eventId, attemptNumber, processedEventIds.has(eventId));
    receivedEventIds.add(eventId);
    if (isSuccessCode(statusCode)) processedEventIds.add(eventId);
    const post: Post = {
      deliveryId: headers['x-pgw-delivery-id'],
      attemptNumber,
      nodeIndex: Number(headers['user-agent']),
      endpointIndex: Number(url.split('/').at(-1)),
      receivedAt,
      respondedAt: receivedAt,
      statusCode,
      isMalformed: rawText !== undefined,
    };
    posts.push(post);

    await sleep(deriveRandom(seed, 'slow', eventId) < SLOW_FRACTION ? SLOW_RESPONSE_DELAY_MS : RESPONSE_DELAY_MS);
    post.respondedAt = Date.now();
    if (rawText === undefined) return statusCode;
    response.socket?.end(rawText);
  });

  return {
    port: receiver.port,
    getEndpointUrl: (endpointIndex: number) => `${receiver.url}/${endpointIndex}`,
    getReceivedEventCount: () => receivedEventIds.size,
    [Symbol.asyncDispose]: receiver.close,
  };
}
