import { hash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type { OAuth2Settings } from '../domain/endpoint.ts';
import type { WebhookRequest, WebhookResponse } from './connection.ts';
import { TransportError } from './errors.ts';
import { buildTokenRequest, readTokenResponse } from './oauth2-token.ts';
import { type SendResult, toFailedResult } from './send-result.ts';

interface OAuth2Dependencies {
  exchange(request: WebhookRequest, deadlineMs: number): Promise<WebhookResponse>;
  sendOnce(request: WebhookRequest, deadlineMs?: number): Promise<SendResult>;
  timeoutMs: number;
}

/** An attempt's lease outlasts its timeout by 10 s, which has to cover this and the record. */
const MAX_TOKEN_WAIT_MS = 4000;
const EXPIRY_MARGIN_MS = 30_000;
const REDACTED = '[token]';
const MIN_REDACTED_PREFIX_LENGTH = 8;

/** A receiver's error page can quote the request's headers, and the attempt log can end within the token. */
function redactToken(text: string, token: string): string {
  const redacted = text.replaceAll(token, REDACTED);
  const prefixIndex = redacted.lastIndexOf(token.slice(0, MIN_REDACTED_PREFIX_LENGTH));
  return prefixIndex >= 0 && token.startsWith(redacted.slice(prefixIndex))
    ? redacted.slice(0, prefixIndex) + REDACTED
    : redacted;
}

/** Returns a function that sends a request with a bearer token. After a 401 with a cached token it sends it once more. */
export function createOAuth2Sender({
  exchange,
  sendOnce,
  timeoutMs,
}: OAuth2Dependencies): (request: WebhookRequest, settings: OAuth2Settings) => Promise<SendResult> {
  const tokenTimeoutMs = Math.min(timeoutMs, MAX_TOKEN_WAIT_MS);
  // Concurrent calls of `fetch` with one key share one request.
  const tokens = new LRUCache<string, string, WebhookRequest>({
    max: 5000,
    ttl: EXPIRY_MARGIN_MS,
    ignoreFetchAbort: true,
    async fetchMethod(_key, _stale, { context: tokenRequest, options }) {
      const { value, lifetimeMs } = await readTokenResponse(await exchange(tokenRequest, tokenTimeoutMs));
      options.ttl = Math.max(1, Math.floor(lifetimeMs - Math.min(EXPIRY_MARGIN_MS, lifetimeMs / 2)));
      return value;
    },
  });

  async function sendWithToken(request: WebhookRequest, token: string, deadlineMs?: number): Promise<SendResult> {
    const result = await sendOnce(
      { ...request, headers: { ...request.headers, Authorization: `Bearer ${token}` } },
      deadlineMs,
    );
    const { body, error } = result;
    return {
      ...result,
      body: body && redactToken(body, token),
      error: error && { ...error, message: redactToken(error.message, token) },
    };
  }

  return async (request, settings) => {
    const startedAt = performance.now();
    const getElapsedMs = () => Math.round(performance.now() - startedAt);
    const key = hash('sha256', JSON.stringify([settings, request.tls?.id]));
    const fetchToken = () => tokens.forceFetch(key, { context: buildTokenRequest(settings, request.tls) });
    try {
      const cachedToken = tokens.get(key);
      const token = cachedToken ?? (await fetchToken());
      const result = await sendWithToken(request, token);
      if (result.outcome.kind !== 'response' || result.outcome.status !== 401) return result;
      // Another request may have replaced the token already.
      if (tokens.peek(key) === token) tokens.delete(key);
      if (cachedToken === undefined) return result;
      const newToken = await fetchToken();
      return await sendWithToken(
        request,
        newToken,
        Math.min(timeoutMs, Math.max(1000, timeoutMs + tokenTimeoutMs - getElapsedMs())),
      );
    } catch (error) {
      if (!(error instanceof TransportError)) throw error;
      const cause = error.code === 'timeout' ? `It timed out after ${tokenTimeoutMs} ms.` : error.message;
      return toFailedResult({ code: 'oauth2', message: `The OAuth2 token request failed. ${cause}` }, getElapsedMs());
    }
  };
}
