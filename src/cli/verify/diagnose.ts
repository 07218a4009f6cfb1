import ms from 'ms';
import { readSignatureHeader } from '../../signing/header.ts';
import { VerificationError, type VerificationErrorCode, type VerifyOptions, verify } from '../../signing/index.ts';
import { describeFirstDifference, findEventId, hasIntactEnvelope, listCandidateBodies } from './body-changes.ts';
import type { Capture } from './capture.ts';

interface Diagnosis {
  /** Null for a valid request. */
  cause: VerificationErrorCode | 'wrong_secret' | 'body_changed' | null;
  /** A summary, followed by the evidence and the fix. */
  explanation: string[];
}

interface DiagnosisOptions {
  secret: string;
  nowSeconds: number;
  /** Returns the body that the server sent, or undefined if it is not available. */
  fetchOriginalBody(eventId: string): Promise<string | undefined>;
}

const RAW_BODY_HINT = 'Verify the raw request bytes, before any JSON parsing.';
const SECRET_HINT = 'Each endpoint has its own secret, `payhook listen` has another, and a rotation replaces it.';

export async function diagnoseCapture(capture: Capture, options: DiagnosisOptions): Promise<Diagnosis> {
  const { headers, body } = capture;
  const { secret, nowSeconds } = options;
  const error = findVerificationError({ body, headers, secret, now: nowSeconds });
  if (!error) return { cause: null, explanation: ['Valid: the signature and the timestamp are correct.'] };
  if (error.code === 'signature_mismatch') return diagnoseMismatch(capture, options);
  if (error.code !== 'stale_timestamp' && error.code !== 'future_timestamp') {
    const hints = error.code === 'missing_header' ? ['If the file contains only the body, add --signature.'] : [];
    return { cause: error.code, explanation: [error.message, ...hints] };
  }

  const signedAtSeconds = Number(readSignatureHeader(headers).timestamp);
  const timeDifference = ms(Math.abs(nowSeconds - signedAtSeconds) * 1000, { long: true });
  const [label, direction] = error.code === 'stale_timestamp' ? ['Stale', 'before'] : ['Future', 'after'];
  return {
    cause: error.code,
    explanation: [
      `${label} timestamp: the secret and the body are correct, but the timestamp is outside the tolerance.`,
      `The request was signed ${timeDifference} ${direction} the check, and the default tolerance is 5 minutes.`,
      'If it was captured earlier, specify its arrival time with --at. Otherwise check the receiver’s clock.',
    ],
  };
}

function findVerificationError(options: VerifyOptions): VerificationError | undefined {
  try {
    verify(options);
    return undefined;
  } catch (error) {
    if (error instanceof VerificationError) return error;
    throw error;
  }
}

const reportWrongSecret = (...explanation: string[]): Diagnosis => ({ cause: 'wrong_secret', explanation });

const reportChangedBody = (...evidence: string[]): Diagnosis => ({
  cause: 'body_changed',
  explanation: ['The body was re-serialised or changed after it was signed.', ...evidence, RAW_BODY_HINT],
});

/** An HMAC does not identify the input that differs, so this checks other evidence, in order of reliability. */
async function diagnoseMismatch(
  { headers, body }: Capture,
  { secret, fetchOriginalBody }: DiagnosisOptions,
): Promise<Diagnosis> {
  const matchesSignature = (overrides: { body?: string; secret?: string }): boolean =>
    findVerificationError({ headers, body, secret, ...overrides })?.code !== 'signature_mismatch';

  const [, secretError] =
    listCandidateSecrets(secret).find(([candidate]) => candidate.trim() && matchesSignature({ secret: candidate })) ??
    [];
  if (secretError)
    return reportWrongSecret(`Wrong secret: ${secretError}.`, 'The HMAC key is the entire secret, as text.');

  const [, bodyChange] = listCandidateBodies(body).find(([candidate]) => matchesSignature({ body: candidate })) ?? [];
  if (bodyChange) return reportChangedBody(`The secret is correct, and the body differs only in that ${bodyChange}.`);

  const eventId = headers['x-pgw-event-id'] ?? findEventId(body);
  const originalBody = eventId ? await fetchOriginalBody(eventId) : undefined;
  if (originalBody === body)
    return reportWrongSecret('Wrong secret: the body is the one that the server sent.', SECRET_HINT);
  if (originalBody !== undefined) {
    const secretResult = matchesSignature({ body: originalBody })
      ? 'The secret is correct.'
      : 'The secret is also wrong.';
    return reportChangedBody(describeFirstDifference(body, originalBody), secretResult);
  }

  if (!hasIntactEnvelope(body))
    return reportChangedBody('Its whitespace or field order differs from Payhook’s format.');
  if (body.includes('\ufffd')) return reportChangedBody('It contains U+FFFD, so it was probably not saved as UTF-8.');
  const byteLength = Buffer.byteLength(body);
  const contentLength = Number(headers['content-length'] ?? byteLength);
  if (contentLength !== byteLength)
    return reportChangedBody(`It has ${byteLength} bytes, but Content-Length is ${contentLength}.`);
  return reportWrongSecret(
    'Wrong secret, most likely: no change to the body was detected.',
    SECRET_HINT,
    'A change inside data has the same symptom. Set PAYHOOK_URL and PAYHOOK_API_KEY to compare with the original body.',
  );
}

/** Returns the secrets of which `secret` may be an incorrect copy, each with a description of the error. */
const listCandidateSecrets = (secret: string): [candidate: string, error: string][] => [
  [`whsec_${secret}`, 'its whsec_ prefix is missing'],
  [secret.replace(/^whsec_/, ''), 'it has an extra whsec_ prefix'],
  [`${secret}=`, 'its final = is missing'],
  [secret.replace(/^["']|["']$/g, ''), 'it is enclosed in quotes'],
  [secret.replaceAll(' ', '+'), 'it has spaces instead of +'],
];
