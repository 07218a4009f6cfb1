// The token request of the client-credentials grant (RFC 6749, sections 2.3.1, 4.4 and 5).
import type { OAuth2Settings } from '../domain/endpoint.ts';
import type { WebhookRequest, WebhookResponse } from './connection.ts';
import { TransportError } from './errors.ts';
import type { TlsIdentity } from './secure-contexts.ts';

export interface AccessToken {
  value: string;
  lifetimeMs: number;
}

const MAX_RESPONSE_BYTES = 64 * 1024;
const DEFAULT_LIFETIME_MS = 5 * 60_000;
/** Only these are shown, since any other text of the response could come from an internal service. */
const ERROR_CODES = [
  'invalid_request',
  'invalid_client',
  'invalid_grant',
  'unauthorized_client',
  'unsupported_grant_type',
  'invalid_scope',
];

const encodeFormValue = (value: string): string => new URLSearchParams({ '': value }).toString().slice(1);

/** The authorization server may be public although the receiver has a private CA. */
export function buildTokenRequest(settings: OAuth2Settings, tls: TlsIdentity | undefined): WebhookRequest {
  const { token_url, client_id, client_secret, scope, audience } = settings;
  const form = new URLSearchParams({
    grant_type: 'client_credentials',
    ...(scope && { scope }),
    ...(audience && { audience }),
  });
  return {
    url: new URL(token_url),
    headers: {
      Authorization: `Basic ${btoa(`${encodeFormValue(client_id)}:${encodeFormValue(client_secret)}`)}`,
      'Content-Type': 'application/x-www-form-urlencoded',
      Accept: 'application/json',
      'User-Agent': 'Payhook',
    },
    body: Buffer.from(form.toString()),
    tls: tls && { ...tls, id: `${tls.id} token`, trustsPublicAuthorities: true },
    maxResponseBytes: MAX_RESPONSE_BYTES,
  };
}

function parseJsonObject(bytes: Buffer): Record<string, unknown> {
  try {
    return JSON.parse(new TextDecoder().decode(bytes)) ?? {};
  } catch {
    return {};
  }
}

/** Throws a `TransportError` whose message quotes nothing of the response. */
export async function readTokenResponse({ status, bodyPrefix }: WebhookResponse): Promise<AccessToken> {
  const createError = (message: string) => new TransportError('oauth2', message);
  const { bytes, isComplete } = await bodyPrefix;
  const { access_token: value, token_type = 'bearer', expires_in, error } = parseJsonObject(bytes);
  if (status >= 300 && status < 400)
    throw createError(`The response is a redirect (${status}), which is not followed. Set the final URL as token_url.`);
  if (status < 200 || status >= 300) {
    const errorCode = ERROR_CODES.find((code) => code === error);
    throw createError(
      `The response has the status ${status}${errorCode ? ` (${errorCode})` : ''}. Check token_url, client_id, client_secret and scope.`,
    );
  }
  if (!isComplete) throw createError(`The response is incomplete, or over ${MAX_RESPONSE_BYTES / 1024} KiB.`);
  if (typeof value !== 'string' || !/^[!-~]+$/.test(value))
    throw createError('The response is not JSON with a valid access_token.');
  if (String(token_type).toLowerCase() !== 'bearer') throw createError('The token_type is not Bearer.');
  const lifetimeMs = Number.parseFloat(String(expires_in)) * 1000;
  return { value, lifetimeMs: Number.isFinite(lifetimeMs) ? lifetimeMs : DEFAULT_LIFETIME_MS };
}
