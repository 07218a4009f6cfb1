/** The database failed for a reason other than the statement's values. The operation can be retried later. */
export class DatabaseUnavailableError extends Error {
  override readonly name = 'DatabaseUnavailableError';
  declare readonly cause: Error;

  constructor(cause: Error) {
    // A failed connection to a name with several addresses is an AggregateError with an empty message.
    const errors: Error[] = cause instanceof AggregateError ? cause.errors : [cause];
    super(`The database is unavailable: ${errors.map(({ message }) => message).join('; ')}`, { cause });
  }
}
