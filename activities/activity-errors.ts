import { ApplicationFailure } from '@temporalio/activity';
import { InfrastructureError } from '../src/http-client/errors.ts';
import { DatabaseUnavailableError } from '../src/store/errors.ts';

/** The failure's message is stored in the history, and the message of an unexpected error could quote anything. */
export function toActivityFailure(error: unknown): ApplicationFailure {
  const isExpectedError = error instanceof DatabaseUnavailableError || error instanceof InfrastructureError;
  const message = isExpectedError ? error.message : 'Unexpected error. The worker’s log has the cause.';
  return ApplicationFailure.retryable(message, 'InfrastructureError');
}
