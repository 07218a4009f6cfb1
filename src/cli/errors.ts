import { PayhookError } from '../client/index.ts';
import type { Output } from './output.ts';

export const EXIT_CODES = { failed: 1, usage: 2, unreachable: 3, unauthorized: 4, interrupted: 130 } as const;

/** An argument, an environment variable or an input file is invalid. The command changed nothing. */
export class UsageError extends Error {}

export function printError(output: Output, error: Error, isJson: boolean): void {
  if (isJson) {
    const defaultCode = error instanceof UsageError ? 'usage' : 'failed';
    const { code, param } = error instanceof PayhookError ? error : { code: defaultCode, param: null };
    output.printStderr(JSON.stringify({ error: { code, message: error.message, param } }));
  } else if (error instanceof PayhookError) {
    output.printStderr(`payhook: ${error.message}`);
    if (error.cause instanceof Error && error.cause.message) output.printStderr(error.cause.message);
    if (error.status === 0) output.printStderr('Start `payhook dev` in this directory, or check PAYHOOK_URL.');
  } else {
    const [firstLine, ...otherLines] = error.message.split('\n');
    output.printStderr(`payhook: ${firstLine}`);
    for (const line of otherLines) output.printStderr(`    ${line}`);
  }
}

export function getExitCode(error: unknown): number {
  if (error instanceof UsageError) return EXIT_CODES.usage;
  if (!(error instanceof PayhookError)) return EXIT_CODES.failed;
  if (error.status === 0 || error.code === 'unexpected_answer') return EXIT_CODES.unreachable;
  return error.status === 401 || error.status === 403 ? EXIT_CODES.unauthorized : EXIT_CODES.failed;
}

/** A `catch` callback that returns undefined for the API's 404, and rethrows any other error. */
export function ignoreNotFound(error: unknown): undefined {
  if (error instanceof PayhookError && error.code !== 'unexpected_answer' && error.status === 404) return undefined;
  throw error;
}
