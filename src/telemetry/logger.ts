import { type DestinationStream, type Logger, pino } from 'pino';

export type { Logger };

export const LOG_LEVELS = ['debug', 'info', 'warn', 'error', 'silent'] as const;

const MAX_CAUSE_DEPTH = 3;

/** A driver's error can hold the values of its query, so only these properties are logged. */
function serializeError({ name, message, code, cause }: NodeJS.ErrnoException, depth = 0): object {
  const hasCause = cause instanceof Error && depth < MAX_CAUSE_DEPTH;
  return { name, message, code, cause: hasCause ? serializeError(cause, depth + 1) : undefined };
}

/** Returns a logger that writes one JSON line per entry, by default to standard output. */
export const createLogger = (level: (typeof LOG_LEVELS)[number], destination?: DestinationStream): Logger =>
  pino(
    {
      level,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
      serializers: { err: (error: Error) => ({ ...serializeError(error), stack: error.stack }) },
    },
    destination,
  );
