export type VerificationErrorCode =
  // Configuration errors in the receiver.
  | 'missing_secret'
  | 'body_not_raw'
  // Errors in the request.
  | 'missing_header'
  | 'malformed_header'
  | 'signature_mismatch'
  | 'stale_timestamp'
  | 'future_timestamp'
  | 'malformed_event';

/** A failed verification. `message` contains no secret and no text from the request, so it is safe to log. */
export class VerificationError extends Error {
  override readonly name = 'VerificationError';
  readonly code: VerificationErrorCode;

  constructor(code: VerificationErrorCode, message: string) {
    super(message);
    this.code = code;
  }

  /** The HTTP response status. Configuration errors use 500, which is retried for 72 hours; the third 400 is final. */
  get status(): 400 | 500 {
    return this.code === 'missing_secret' || this.code === 'body_not_raw' ? 500 : 400;
  }
}
