import type { ErrorBody } from '../contract/fields.ts';

/** An error response from the API or, with `status` 0, a request that received no complete response. */
export class PayhookError extends Error {
  override readonly name = 'PayhookError';
  readonly status: number;
  readonly code: string;
  readonly param: string | null;
  /** The response's `Retry-After` header, converted to milliseconds. */
  readonly retryAfterMs: number | undefined;

  constructor(
    status: number,
    { code, message, param }: ErrorBody['error'],
    options?: ErrorOptions & { retryAfterMs?: number },
  ) {
    super(message, options);
    this.status = status;
    this.code = code;
    this.param = param;
    this.retryAfterMs = options?.retryAfterMs;
  }
}

/** Returns whether `error` is a network error, a timeout, 408, 429 or 5xx. */
export const isRetryable = (error: unknown): error is PayhookError =>
  error instanceof PayhookError && ([0, 408, 429].includes(error.status) || error.status >= 500);
