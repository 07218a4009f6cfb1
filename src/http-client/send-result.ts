import type { AttemptOutcome } from '../domain/retry-policy.ts';
import type { WebhookResponse } from './connection.ts';
import type { AttemptError } from './errors.ts';
import { decodeBody, getHeaderValues } from './response-body.ts';
import { parseRetryAfter } from './retry-after.ts';

/** No string in the result contains a NUL or a lone surrogate. */
export interface SendResult {
  outcome: AttemptOutcome;
  /** The time until the response headers or the failure. */
  timeMs: number;
  /** The decoded prefix of the response body, or null without a response. */
  body: string | null;
  isBodyTruncated: boolean;
  error: AttemptError | null;
}

const MAX_LOCATION_BYTES = 2048;

function createRedirectError([location]: string[]): AttemptError {
  const message = 'Redirects are not followed. Register the final URL.';
  if (!location) return { code: 'redirect', message };
  // undici decodes header values as Latin-1, but servers send an unescaped URL in UTF-8.
  const decodedLocation = Buffer.from(location, 'latin1').toString('utf8', 0, MAX_LOCATION_BYTES);
  return { code: 'redirect', message: `${message} Location: ${decodedLocation}` };
}

export async function readResponse(
  { status, headers, bodyPrefix }: WebhookResponse,
  timeMs: number,
): Promise<SendResult> {
  const retryAfterMs = parseRetryAfter(getHeaderValues(headers, 'retry-after'), Date.now());
  const error = status >= 300 && status < 400 ? createRedirectError(getHeaderValues(headers, 'location')) : null;
  const { body, isBodyTruncated } = await decodeBody(await bodyPrefix, headers);
  return { outcome: { kind: 'response', status, retryAfterMs }, timeMs, body, isBodyTruncated, error };
}

export const toFailedResult = ({ code, message }: AttemptError, timeMs: number): SendResult => ({
  outcome: { kind: 'transportError', code },
  timeMs,
  body: null,
  isBodyTruncated: false,
  error: { code, message },
});
