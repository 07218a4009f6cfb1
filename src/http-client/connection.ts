import type { Socket } from 'node:net';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { Client, errors } from 'undici';
import { startDeadline } from './deadline.ts';
import { CLOSED_BEFORE_RESPONSE, getErrorCode, TransportError } from './errors.ts';
import { type BodyPrefix, MAX_READ_BYTES, type ResponseHeaders } from './response-body.ts';
import { MAX_HEAD_BYTES, ResponseFilter } from './response-filter.ts';
import type { TlsIdentity } from './secure-contexts.ts';

export interface WebhookRequest {
  url: URL;
  headers: Record<string, string>;
  body: Buffer;
  tls?: TlsIdentity;
  /** How much of the response body to read. The connection of a longer one is closed. */
  maxResponseBytes?: number;
}

export interface WebhookResponse {
  status: number;
  headers: ResponseHeaders;
  /** Resolves within `BODY_TIMEOUT_MS`, and never rejects. */
  bodyPrefix: Promise<BodyPrefix>;
}

interface ConnectionOptions {
  /** How long the rest of a request may take to be written after its response has arrived. */
  flushTimeoutMs: number;
  /** Called when the server sends bytes that no request has asked for. The connection is then closed. */
  onUnsolicitedData(): void;
}

/** The status alone determines the outcome, so the body is not worth a longer wait. */
const BODY_TIMEOUT_MS = 500;
/** Below the 5 s after which common servers close an idle connection. */
const IDLE_TIMEOUT_MS = 4000;
const CLOSED_SOCKET_CODES = ['ECONNRESET', 'EPIPE', 'UND_ERR_SOCKET'];

const CLIENT_OPTIONS: Client.Options = {
  // HTTP/2 lower-cases header names.
  allowH2: false,
  // The request's deadline replaces these timeouts.
  headersTimeout: 0,
  bodyTimeout: 0,
  keepAliveTimeout: IDLE_TIMEOUT_MS,
  keepAliveMaxTimeout: IDLE_TIMEOUT_MS,
  keepAliveTimeoutThreshold: 1000,
  // ResponseFilter enforces the limit, and a repaired head can be longer than the original.
  maxHeaderSize: 2 * MAX_HEAD_BYTES,
};

/** An undici client that is bound to one open socket, and sends one request at a time. */
export class Connection {
  readonly #socket: Socket;
  readonly #filter: ResponseFilter;
  readonly #client: Client;
  #state: 'idle' | 'awaitingHead' | 'readingBody' = 'idle';

  constructor(origin: string, socket: Socket, { flushTimeoutMs, onUnsolicitedData }: ConnectionOptions) {
    const filter = new ResponseFilter(socket);
    this.#socket = socket;
    this.#filter = filter;
    this.#client = new Client(origin, {
      ...CLIENT_OPTIONS,
      // undici calls `connect` again if the socket closes while a request is queued. That call must fail with an error
      // that is not undici's own `SocketError`, which it would retry without end. The callback must be asynchronous.
      connect: (_, callback) =>
        queueMicrotask(() => {
          if (filter.destroyed) callback(new TransportError('connection', CLOSED_BEFORE_RESPONSE), null);
          else callback(null, filter as unknown as Socket);
        }),
    });

    filter.on('error', (error) => {
      const isParserError = error instanceof errors.HTTPParserError || error instanceof errors.SocketError;
      if (this.#state === 'idle' && isParserError && !socket.readableEnded) onUnsolicitedData();
    });
    filter.on('close', () => {
      if (socket.destroyed || socket.writableLength === 0 || this.#state === 'awaitingHead')
        return void socket.destroy();
      // The server responded before it had read the request, and may or may not read the rest.
      socket.destroySoon();
      const cancelDeadline = startDeadline(flushTimeoutMs, () => socket.destroy());
      socket.once('close', cancelDeadline);
    });
  }

  /** Whether the last request and its response are both complete, and the connection is still open. */
  async checkReusable(): Promise<boolean> {
    // Node.js completes a TLS write in the event loop's next check phase, which a fast response can precede.
    if (this.#socket.writableLength > 0) await yieldToEventLoop();
    return this.#state === 'idle' && !this.#filter.destroyed && this.#socket.writableLength === 0;
  }

  /** Whether the request failed with `error` before it was written, or by a close before any byte of a response. */
  isStale(error: unknown): boolean {
    if (this.#state === 'idle') return true;
    return this.#filter.headByteCount === 0 && CLOSED_SOCKET_CODES.includes(getErrorCode(error));
  }

  /** Sends a POST, and resolves when the final response head has arrived. */
  sendRequest({ url, headers, body, maxResponseBytes }: WebhookRequest, signal: AbortSignal): Promise<WebhookResponse> {
    const response = Promise.withResolvers<WebhookResponse>();
    const bodyPrefix = Promise.withResolvers<BodyPrefix>();
    const chunks: Buffer[] = [];
    let remainingByteCount = maxResponseBytes ?? MAX_READ_BYTES;
    let cancelBodyDeadline: (() => void) | undefined;

    const abortRequest = (): void => this.close();
    const finishBody = (isComplete: boolean): void => {
      cancelBodyDeadline?.();
      bodyPrefix.resolve({ bytes: Buffer.concat(chunks), isComplete });
    };

    signal.addEventListener('abort', abortRequest);
    this.#client.dispatch(
      { method: 'POST', path: url.pathname + url.search, headers, body },
      {
        onRequestStart: () => {
          this.#state = 'awaitingHead';
          this.#filter.expectResponse();
        },
        onResponseStart: (_, status, responseHeaders) => {
          this.#state = 'readingBody';
          cancelBodyDeadline = startDeadline(BODY_TIMEOUT_MS, abortRequest);
          response.resolve({ status, headers: responseHeaders, bodyPrefix: bodyPrefix.promise });
        },
        onResponseData: (_, chunk) => {
          chunks.push(chunk);
          remainingByteCount -= chunk.length;
          if (remainingByteCount < 0) abortRequest();
        },
        onResponseEnd: () => {
          this.#state = 'idle';
          finishBody(true);
        },
        onResponseError: (_, error) => {
          response.reject(error);
          finishBody(false);
        },
      },
    );
    return response.promise;
  }

  /** Closes the connection, and fails its request if one is in flight. */
  close(): void {
    this.#filter.destroy(new errors.RequestAbortedError());
  }
}
