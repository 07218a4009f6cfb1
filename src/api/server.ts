import { randomUUID } from 'node:crypto';
import { createServer, IncomingMessage, type Server, ServerResponse, STATUS_CODES } from 'node:http';
import type { Duplex } from 'node:stream';
import type { Express } from 'express';
import { LIMITS } from '../domain/limits.ts';
import { ApiError, serializeError } from './api-error.ts';
import { REQUEST_ID_HEADER } from './request-observer.ts';

/** Above the idle timeout of common load balancers, which must be the side that closes. */
const KEEP_ALIVE_MS = 65_000;
/** How long a client whose request was rejected gets to read the response. */
const LINGER_MS = 5000;

function toApiError({ code }: NodeJS.ErrnoException): ApiError {
  switch (code) {
    case 'ERR_HTTP_REQUEST_TIMEOUT':
      return new ApiError(408, 'request_timeout', `The request did not arrive within ${LIMITS.requestSeconds} s.`);
    case 'HPE_HEADER_OVERFLOW':
      return new ApiError(431, 'headers_too_large', `The URL and headers are over ${LIMITS.requestHeadBytes} bytes.`);
    default:
      return new ApiError(400, 'invalid_request', 'The request is not valid HTTP.');
  }
}

/** Node.js rejects these requests before any route runs, and its own response would have no body. */
function rejectMalformedRequest(error: Error, socket: Duplex): void {
  if (!socket.writable) return void socket.destroy();
  const apiError = toApiError(error);
  const body = JSON.stringify(serializeError(apiError));
  const head = [
    `HTTP/1.1 ${apiError.status} ${STATUS_CODES[apiError.status]}`,
    'Content-Type: application/json; charset=utf-8',
    `Content-Length: ${Buffer.byteLength(body)}`,
    `${REQUEST_ID_HEADER}: ${randomUUID()}`,
    'Connection: close',
  ];
  socket.end([...head, '', body].join('\r\n'));
  // Closing on unread bytes resets the connection, which can lose the response, so they are discarded.
  socket.removeAllListeners('data').on('data', () => {});
  setTimeout(() => socket.destroy(), LINGER_MS);
}

/**
 * Returns classes whose instances have the prototypes of `app` from the start. Express otherwise replaces the prototype
 * of each request and response, which makes V8 discard its inline caches for them.
 */
function createMessageClasses(app: Express) {
  class AppRequest extends IncomingMessage {}
  class AppResponse<Request extends IncomingMessage> extends ServerResponse<Request> {}
  app.request = Object.setPrototypeOf(AppRequest.prototype, app.request);
  app.response = Object.setPrototypeOf(AppResponse.prototype, app.response);
  return { IncomingMessage: AppRequest, ServerResponse: AppResponse };
}

/** Returns an HTTP server on which a slow or stalled request cannot hold a connection. */
export function createBoundedServer(app: Express): Server {
  const options = {
    ...createMessageClasses(app),
    requestTimeout: LIMITS.requestSeconds * 1000,
    connectionsCheckingInterval: 1000,
    // Node.js rejects a size that equals this value.
    maxHeaderSize: LIMITS.requestHeadBytes + 1,
    keepAliveTimeout: KEEP_ALIVE_MS,
  };
  return createServer(options, app).on('clientError', rejectMalformedRequest);
}
