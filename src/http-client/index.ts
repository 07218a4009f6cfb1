import type { OAuth2Settings } from '../domain/endpoint.ts';
import type { AddressGuard } from './address-guard.ts';
import type { WebhookRequest, WebhookResponse } from './connection.ts';
import { createConnectionPool } from './connection-pool.ts';
import { createConnector } from './connector.ts';
import { startDeadline } from './deadline.ts';
import { createTimeoutError, InfrastructureError, TransportError, toAttemptError } from './errors.ts';
import { createOAuth2Sender } from './oauth2.ts';
import { createHostResolver } from './resolver.ts';
import { readResponse, type SendResult, toFailedResult } from './send-result.ts';

interface HttpClientOptions {
  isAddressAllowed: AddressGuard;
  /** Empty for the system's name servers. */
  dnsServers: string[];
  egressProxy?: URL;
  /** The deadline for DNS, the connection, TLS and the response headers together. */
  timeoutMs: number;
}

export interface HttpClient {
  /**
   * Sends a POST. Every behaviour of the receiver yields a result; only an `InfrastructureError` is thrown. Settles at
   * most about a second after `timeoutMs`, which is the time for the response body or a health probe. With `oauth2`,
   * add the time for one token request.
   */
  send(request: WebhookRequest & { oauth2?: OAuth2Settings }): Promise<SendResult>;
  /** Closes all connections. A request that has no response yet rejects with `InfrastructureError`. */
  close(): Promise<void>;
}

function addDefaultHeaders(headers: Record<string, string>): Record<string, string> {
  const hasAccept = Object.keys(headers).some((name) => name.toLowerCase() === 'accept');
  return hasAccept ? headers : { Accept: '*/*', ...headers };
}

/** Creates the client that sends every webhook request. */
export function createHttpClient({
  isAddressAllowed,
  dnsServers,
  egressProxy,
  timeoutMs,
}: HttpClientOptions): HttpClient {
  const resolver = createHostResolver(dnsServers);
  const pool = createConnectionPool(createConnector({ resolver, isAddressAllowed, egressProxy }), timeoutMs);
  let isClosed = false;

  /** Throws a `TransportError` for a failure of the server. */
  async function exchange(request: WebhookRequest, deadlineMs: number): Promise<WebhookResponse> {
    const controller = new AbortController();
    const cancelDeadline = startDeadline(deadlineMs, () => controller.abort());
    try {
      return await pool.sendRequest({ ...request, headers: addDefaultHeaders(request.headers) }, controller.signal);
    } catch (error) {
      if (isClosed) throw new InfrastructureError('The HTTP client is closed.');
      const isClassified = error instanceof TransportError || error instanceof InfrastructureError;
      const { code, message } =
        controller.signal.aborted && !isClassified ? createTimeoutError(deadlineMs) : toAttemptError(error);
      throw new TransportError(code, message);
    } finally {
      cancelDeadline();
    }
  }

  async function sendOnce(request: WebhookRequest, deadlineMs = timeoutMs): Promise<SendResult> {
    const startedAt = performance.now();
    const getElapsedMs = (): number => Math.round(performance.now() - startedAt);
    try {
      return await readResponse(await exchange(request, deadlineMs), getElapsedMs());
    } catch (error) {
      if (error instanceof TransportError) return toFailedResult(error, getElapsedMs());
      throw error;
    }
  }

  const sendWithToken = createOAuth2Sender({ exchange, sendOnce, timeoutMs });
  const send: HttpClient['send'] = (request) =>
    request.oauth2 ? sendWithToken(request, request.oauth2) : sendOnce(request);

  async function close(): Promise<void> {
    isClosed = true;
    resolver.cancelQueries();
    pool.close();
  }

  return { send, close };
}
