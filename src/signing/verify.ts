import { timingSafeEqual } from 'node:crypto';
import { VerificationError } from './errors.ts';
import type { WebhookEvent } from './event-types.ts';
import { type RequestHeaders, readSignatureHeader, type SignatureHeader } from './header.ts';
import { computeHexSignature, getUnixTime } from './sign.ts';

export const DEFAULT_TOLERANCE_SECONDS = 300;

export interface VerifyOptions {
  /** The raw request body, before JSON parsing. */
  body: Uint8Array | ArrayBuffer | string;
  headers: RequestHeaders;
  /** The endpoint's secret, or several during a rotation. Undefined and blank values are ignored. */
  secret: string | undefined | readonly (string | undefined)[];
  /** The maximum absolute difference between the request's timestamp and `now`. Defaults to 300. */
  toleranceSeconds?: number;
  /** Unix seconds. Defaults to the current time. */
  now?: number;
}

/** Returns the event in `body`. Throws a `VerificationError` if the signature, timestamp or event is invalid. */
export function verify({
  body,
  headers,
  secret,
  toleranceSeconds = DEFAULT_TOLERANCE_SECONDS,
  now = getUnixTime(),
}: VerifyOptions): WebhookEvent {
  // The negated comparison also rejects NaN.
  if (!(toleranceSeconds >= 0))
    throw new RangeError(`toleranceSeconds must be at least 0, but is ${toleranceSeconds}.`);
  if (!Number.isFinite(now)) throw new RangeError(`now must be a finite number of Unix seconds, but is ${now}.`);

  const secrets = normalizeSecrets(secret);
  const header = readSignatureHeader(headers);
  const bytes = getBodyBytes(body);
  // The signature is checked first, so a timestamp error always refers to an authentic request.
  assertValidSignature(header, bytes, secrets);
  assertWithinTolerance(now - Number(header.timestamp), toleranceSeconds);
  return parseEvent(bytes);
}

function normalizeSecrets(secretOption: VerifyOptions['secret']): string[] {
  // A valid secret has no leading or trailing whitespace, but a value read from a file often does.
  const secrets = [secretOption].flat().flatMap((secret) => secret?.trim() || []);
  if (secrets.length > 0) return secrets;
  throw new VerificationError('missing_secret', 'secret is undefined or blank. Pass the endpoint’s signing secret.');
}

function getBodyBytes(body: VerifyOptions['body']): Uint8Array {
  if (typeof body === 'string') return Buffer.from(body);
  if (ArrayBuffer.isView(body)) return body;
  if (body instanceof ArrayBuffer) return new Uint8Array(body);
  throw new VerificationError(
    'body_not_raw',
    'body must be the raw request body, but it is parsed or missing. In Express, add ' +
      "express.raw({ type: 'application/json' }) to the route and mount it before express.json().",
  );
}

function assertValidSignature({ timestamp, signatures }: SignatureHeader, body: Uint8Array, secrets: string[]): void {
  const hasMatch = secrets.some((secret) => {
    const expected = Buffer.from(computeHexSignature(secret, timestamp, body), 'hex');
    return signatures.some((signature) => timingSafeEqual(expected, Buffer.from(signature, 'hex')));
  });
  if (hasMatch) return;
  throw new VerificationError(
    'signature_mismatch',
    'No signature matches. Either the secret is not this endpoint’s, or the body was modified.',
  );
}

function assertWithinTolerance(ageSeconds: number, toleranceSeconds: number): void {
  if (Math.abs(ageSeconds) <= toleranceSeconds) return;
  const [code, direction] =
    ageSeconds > 0 ? (['stale_timestamp', 'ago'] as const) : (['future_timestamp', 'in the future'] as const);
  const offset = `${Math.ceil(Math.abs(ageSeconds))} s ${direction}`;
  throw new VerificationError(
    code,
    `The request was signed ${offset}, and the tolerance is ${toleranceSeconds} s. Check the system clock.`,
  );
}

function parseEvent(body: Uint8Array): WebhookEvent {
  let event: Partial<WebhookEvent> | null;
  try {
    event = JSON.parse(new TextDecoder().decode(body));
  } catch {
    throw new VerificationError('malformed_event', 'The signature is valid, but the body is not JSON.');
  }
  const hasEnvelope = [event?.id, event?.event_id, event?.type, event?.occurred_at].every(
    (field) => typeof field === 'string',
  );
  if (hasEnvelope && typeof event?.data === 'object' && event.data !== null) return event as WebhookEvent;
  throw new VerificationError(
    'malformed_event',
    'The signature is valid, but the body lacks one of id, event_id, type, occurred_at and data.',
  );
}
