import type { AttemptErrorCode } from '../domain/enums.ts';
import { classifyFailure } from '../domain/failure-classification.ts';

export interface AttemptError {
  code: AttemptErrorCode;
  /** Tells the merchant what to change. It never contains the endpoint's URL, which may hold a token. */
  message: string;
}

/** A failure of the receiver whose attempt error is known at the point where it is thrown. */
export class TransportError extends Error implements AttemptError {
  override readonly name = 'TransportError';
  readonly code: AttemptErrorCode;

  constructor(code: AttemptErrorCode, message: string) {
    super(message);
    this.code = code;
  }
}

/**
 * A failure of Payhook's infrastructure, which consumes no attempt. `message` is stored in workflow histories, so it
 * must contain no URL, host name or response text.
 */
export class InfrastructureError extends Error {
  override readonly name = 'InfrastructureError';
}

const INCOMPLETE_CHAIN =
  'The certificate chain is incomplete, or its issuer is not trusted. Serve the intermediate certificates too.';
const NOT_TLS = 'The server did not respond with TLS. Check the scheme and port of the URL.';
const OBSOLETE_PROTOCOL = 'The server supports only obsolete TLS versions. Enable TLS 1.2 or 1.3.';
const CLIENT_CERTIFICATE =
  "The server requires a client certificate that it trusts. Set one in the endpoint's TLS settings.";
const WEAK_KEY =
  'The server uses a key or signature algorithm that is too weak. Use 2048-bit RSA or ECDSA, with SHA-256.';

/** Keyed by error code. For a TLS alert, the key is the code's suffix from `ALERT_`: the prefix varies by version. */
const TLS_ERROR_MESSAGES: Record<string, string> = {
  CERT_HAS_EXPIRED: 'The certificate has expired. Renew it.',
  CERT_NOT_YET_VALID: 'The certificate is not valid yet. Check its start date.',
  DEPTH_ZERO_SELF_SIGNED_CERT:
    'The certificate is self-signed. Use one from a public certificate authority, or set the endpoint’s CA.',
  SELF_SIGNED_CERT_IN_CHAIN:
    'The root certificate is not trusted. Use one from a public certificate authority, or set the endpoint’s CA.',
  UNABLE_TO_VERIFY_LEAF_SIGNATURE: INCOMPLETE_CHAIN,
  UNABLE_TO_GET_ISSUER_CERT: INCOMPLETE_CHAIN,
  UNABLE_TO_GET_ISSUER_CERT_LOCALLY: INCOMPLETE_CHAIN,
  INVALID_PURPOSE: 'The certificate is not valid for server authentication. Use a TLS server certificate.',
  ERR_TLS_CERT_ALTNAME_INVALID: 'The certificate is for another host name. Use one that covers the host of the URL.',
  ERR_SSL_WRONG_VERSION_NUMBER: NOT_TLS,
  ERR_SSL_PACKET_LENGTH_TOO_LONG: NOT_TLS,
  ERR_SSL_UNSUPPORTED_PROTOCOL: OBSOLETE_PROTOCOL,
  ERR_SSL_DH_KEY_TOO_SMALL: WEAK_KEY,
  ERR_SSL_WRONG_SIGNATURE_TYPE: WEAK_KEY,
  ERR_SSL_UNSAFE_LEGACY_RENEGOTIATION_DISABLED:
    'The server does not support secure renegotiation (RFC 5746). Update its TLS library, or enable TLS 1.3.',
  ALERT_PROTOCOL_VERSION: OBSOLETE_PROTOCOL,
  ALERT_CERTIFICATE_REQUIRED: CLIENT_CERTIFICATE,
  ALERT_UNKNOWN_CA: CLIENT_CERTIFICATE,
  ALERT_CERTIFICATE_UNKNOWN: CLIENT_CERTIFICATE,
  ALERT_CERTIFICATE_EXPIRED:
    "The server reports that the client certificate has expired. Renew it in the endpoint's TLS settings.",
  ALERT_BAD_CERTIFICATE: CLIENT_CERTIFICATE,
  ALERT_HANDSHAKE_FAILURE:
    'The server rejected the TLS handshake. Check that it requires no client certificate, has a certificate for this host name, and enables TLS 1.2 or 1.3 with current cipher suites.',
  ALERT_UNRECOGNIZED_NAME: 'The server has no certificate for this host name. Add the name to its TLS configuration.',
  ALERT_INTERNAL_ERROR:
    'The server reported an internal TLS error. Check that it has a certificate for this host name.',
  ALERT_NO_APPLICATION_PROTOCOL: 'The server does not offer HTTP/1.1. Enable it.',
  ECONNRESET: 'The server closed the connection during the TLS handshake. Check the port, and enable TLS 1.2 or 1.3.',
};

export const CLOSED_BEFORE_RESPONSE = 'The server closed the connection before it sent a response.';
const UNREACHABLE = 'There is no route to the host. Check its DNS records and its firewall.';

const CONNECTION_ERROR_MESSAGES: Record<string, string> = {
  ECONNREFUSED: 'The connection was refused. Check that the server is running and that the port is correct.',
  ECONNRESET: CLOSED_BEFORE_RESPONSE,
  UND_ERR_SOCKET: CLOSED_BEFORE_RESPONSE,
  EPIPE: 'The server closed the connection before it had read the request.',
  EHOSTUNREACH: UNREACHABLE,
  ENETUNREACH: UNREACHABLE,
};

export function getErrorCode(error: unknown): string {
  const { code } = error as { code?: unknown };
  return typeof code === 'string' ? code : 'unknown';
}

export function createTlsError(code: string): TransportError {
  const message = TLS_ERROR_MESSAGES[code.replace(/^.*_(?=ALERT_)/, '')];
  return new TransportError(
    'tls',
    message ?? `The TLS handshake failed (${code}). Check the server's TLS configuration.`,
  );
}

export function createTimeoutError(timeoutMs: number): TransportError {
  const message = `Request timed out after ${timeoutMs} ms without response headers. Return 2xx before processing the event.`;
  return new TransportError('timeout', message);
}

/** Converts the error of a failed request to the attempt's error. Throws `InfrastructureError` if it is not the receiver's. */
export function toAttemptError(error: unknown): AttemptError {
  if (error instanceof InfrastructureError) throw error;
  if (error instanceof TransportError) return error;
  const code = getErrorCode(error);
  if (classifyFailure({ source: 'socket', code }) === 'infrastructure') {
    throw new InfrastructureError(`The process cannot allocate a socket (${code}).`);
  }
  if (code.startsWith('ERR_SSL_')) return createTlsError(code);
  if (code.startsWith('HPE_'))
    return { code: 'invalid_response', message: `The response is not valid HTTP (${code}).` };
  return { code: 'connection', message: CONNECTION_ERROR_MESSAGES[code] ?? `The connection failed (${code}).` };
}
