import type { ErrorRequestHandler } from 'express';
import type { ErrorBody } from '../contract/fields.ts';
import { ConflictError, CursorExpiredError, DomainError, NotFoundError } from '../domain/errors.ts';
import { DatabaseUnavailableError } from '../store/errors.ts';
import type { Logger } from '../telemetry/logger.ts';
import { REQUEST_ID_HEADER } from './request-observer.ts';
import { sendJson } from './response.ts';

/** An error that exists only at the HTTP level, and therefore has its own status code. */
export class ApiError extends DomainError {
  readonly status: number;

  constructor(status: number, code: string, message: string, param: string | null = null) {
    super(code, message, param);
    this.status = status;
  }
}

export class RateLimitError extends ApiError {
  readonly retryAfterSeconds: number;

  constructor(message: string, retryAfterMs: number) {
    super(429, 'rate_limited', message);
    this.retryAfterSeconds = Math.max(1, Math.ceil(retryAfterMs / 1000));
  }
}

export function createTooLargeError(subject: string, limitBytes: number, param: string | null = null): ApiError {
  const limit = limitBytes < 1024 * 1024 ? `${limitBytes / 1024} KiB` : `${limitBytes / 1024 / 1024} MiB`;
  return new ApiError(
    413,
    'payload_too_large',
    `${subject} is over the limit of ${limit} (${limitBytes} bytes).`,
    param,
  );
}

export const serializeError = ({ code, message, param }: DomainError): ErrorBody => ({
  error: { code, message, param },
});

function getStatus(error: DomainError): number {
  if (error instanceof ApiError) return error.status;
  if (error instanceof NotFoundError) return 404;
  if (error instanceof CursorExpiredError) return 410;
  return error instanceof ConflictError ? 409 : 400;
}

const OUTAGE_LOG_INTERVAL_MS = 10_000;

export function createErrorHandler(log: Logger): ErrorRequestHandler {
  let outageLoggedAt = 0;

  function toDomainError(error: Error & { status?: number }, logFields: object): DomainError {
    if (error instanceof DomainError) return error;
    if (error instanceof DatabaseUnavailableError) {
      if (Date.now() - outageLoggedAt > OUTAGE_LOG_INTERVAL_MS) {
        outageLoggedAt = Date.now();
        log.error({ err: error }, 'answering 503 while the store is unavailable');
      }
      return new ApiError(503, 'store_unavailable', 'The database is unavailable. Retry the request.');
    }
    // Express sets a status on an error in the request itself, such as an invalid escape in the path.
    if (error.status && error.status < 500) return new ApiError(error.status, 'invalid_request', error.message);
    log.error({ err: error, ...logFields }, 'request failed');
    return new ApiError(500, 'internal_error', 'Internal error. The server’s log has the cause.');
  }

  return (cause, request, response, _next) => {
    const error = toDomainError(cause, {
      route: request.route?.path,
      request_id: response.getHeader(REQUEST_ID_HEADER),
    });
    const status = getStatus(error);
    if (response.headersSent) return void response.destroy();
    if (status === 401) response.setHeader('WWW-Authenticate', 'Bearer');
    if (error instanceof RateLimitError) response.setHeader('Retry-After', error.retryAfterSeconds);
    if (status === 503) response.setHeader('Retry-After', '1');
    // A client that is still sending would lose the response if the connection closed. The request timeout bounds this.
    request.resume();
    sendJson(response, status, serializeError(error));
  };
}
