import { VerificationError } from './errors.ts';

/** Node's `request.headers`, a Fetch `Headers`, or a plain object with names in any letter case. */
export type RequestHeaders =
  Readonly<Record<string, string | readonly string[] | undefined>> | { get(name: string): string | null | undefined };

export interface SignatureHeader {
  /** The unparsed value of `t`, which is part of the signed payload. */
  timestamp: string;
  signatures: string[];
}

/** Parses `X-Paygate-Signature`, or `X-PGW-Signature` if that is absent. */
export function readSignatureHeader(headers: RequestHeaders): SignatureHeader {
  // Both headers sign the same payload, but only X-Paygate-Signature has the new secret's signature during a rotation.
  const value = getHeaderValue(headers, 'x-paygate-signature') || getHeaderValue(headers, 'x-pgw-signature');
  if (value) return parseSignatureHeader(value);
  throw new VerificationError('missing_header', 'The request has no X-Paygate-Signature or X-PGW-Signature header.');
}

/** Parses `t=<seconds>,v1=<hex>,…`. Unknown fields are ignored, for forward compatibility. */
function parseSignatureHeader(value: string): SignatureHeader {
  const fields = value.split(',').map((field) => field.trim());
  const getFieldValues = (prefix: string) =>
    fields.filter((field) => field.startsWith(prefix)).map((field) => field.slice(prefix.length));

  const [timestamp, ...extraTimestamps] = getFieldValues('t=');
  if (timestamp === undefined || extraTimestamps.length > 0 || !/^\d{1,15}$/.test(timestamp)) {
    throw new VerificationError('malformed_header', 'The signature header must have exactly one t=<Unix seconds>.');
  }
  const signatures = getFieldValues('v1=').filter((signature) => /^[0-9a-f]{64}$/i.test(signature));
  if (signatures.length === 0) {
    throw new VerificationError('malformed_header', 'The signature header has no v1=<64 hex digits>.');
  }
  return { timestamp, signatures };
}

function getHeaderValue(headers: RequestHeaders, name: string): string | null | undefined {
  if (typeof headers.get === 'function') return headers.get(name);
  return Object.entries(headers)
    .filter(([key]) => key.toLowerCase() === name)
    .flatMap(([, value]) => value ?? [])
    .join(',');
}
