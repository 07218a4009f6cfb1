import { createHmac, randomBytes } from 'node:crypto';

export interface SignOptions {
  eventId: string;
  /** The exact bytes that are sent. */
  body: Uint8Array | string;
  secret: string;
  /** The previous secret, during the overlap period of a rotation. */
  previousSecret?: string;
  /** Unix seconds. Defaults to the current time. */
  timestamp?: number;
}

// A type alias, because an interface is not assignable to the `Record<string, string>` that HTTP clients accept.
type SignatureHeaders = {
  'X-PGW-Event-Id': string;
  'X-PGW-Timestamp': string;
  'X-PGW-Signature': string;
  'X-PGW-Signature-Alg': string;
  'X-Paygate-Signature': string;
  'webhook-id': string;
  'webhook-timestamp': string;
  'webhook-signature': string;
};

export const generateSecret = (): string => `whsec_${randomBytes(32).toString('base64')}`;

export const getUnixTime = (): number => Math.floor(Date.now() / 1000);

/** Computes `v1` of `X-PGW-Signature` and `X-Paygate-Signature`. The HMAC key is `secret` as UTF-8, with its prefix. */
export const computeHexSignature = (secret: string, timestamp: number | string, body: Uint8Array | string): string =>
  createHmac('sha256', secret).update(`${timestamp}.`).update(body).digest('hex');

/**
 * Matches `whsec_` and base64, ignoring the padding: a secret often loses its trailing `=` in a URL or a `key=value`
 * parser. The Standard Webhooks libraries for Python and PHP decode such a secret.
 */
const STANDARD_SECRET_PATTERN = /^whsec_((?:[A-Za-z0-9+/]{4})*[A-Za-z0-9+/]{2,4})=*$/;

/** Computes `v1` of `webhook-signature`. The HMAC key is the decoded `secret`, or its UTF-8 bytes in any other format. */
function computeStandardSignature(
  secret: string,
  eventId: string,
  timestamp: number | string,
  body: Uint8Array | string,
): string {
  const base64Key = STANDARD_SECRET_PATTERN.exec(secret)?.[1];
  const key = base64Key ? Buffer.from(base64Key, 'base64') : secret;
  return createHmac('sha256', key).update(`${eventId}.${timestamp}.`).update(body).digest('base64');
}

/** Returns the headers of all three signature schemes. Receivers depend on their letter case, whitespace and order. */
export function sign({
  eventId,
  body,
  secret,
  previousSecret,
  timestamp = getUnixTime(),
}: SignOptions): SignatureHeaders {
  // Receivers that read one signature use X-PGW-Signature or the last `v1`, so both use `previousSecret` if it is set.
  const secrets = previousSecret === undefined ? [secret] : [secret, previousSecret];
  const hexFields = secrets.map((signingSecret) => `v1=${computeHexSignature(signingSecret, timestamp, body)}`);
  return {
    'X-PGW-Event-Id': eventId,
    'X-PGW-Timestamp': String(timestamp),
    'X-PGW-Signature': `t=${timestamp}, ${hexFields.at(-1)}`,
    'X-PGW-Signature-Alg': 'HMAC-SHA256',
    'X-Paygate-Signature': `t=${timestamp},${hexFields.join(',')}`,
    'webhook-id': eventId,
    'webhook-timestamp': String(timestamp),
    'webhook-signature': secrets
      .map((signingSecret) => `v1,${computeStandardSignature(signingSecret, eventId, timestamp, body)}`)
      .join(' '),
  };
}
