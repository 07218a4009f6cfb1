import type { AttemptErrorCode, StopReason } from './enums.ts';

// The field names of RetryPolicy and RetryCycle are stored in the deliveries.retry_cycle column.

export interface RetryPolicy {
  /** The delays between attempts. A cycle has one attempt more than it has delays. */
  scheduleMs: number[];
  /** No attempt is scheduled later than this after the cycle's first attempt. */
  windowMs: number;
  clientErrorLimit: number;
}

/** A cycle keeps the policy that it started with. Extra attempts by replay are not counted in it. */
export interface RetryCycle {
  policy: RetryPolicy;
  startedAt: number;
  attempts: number;
  clientErrors: number;
}

export type AttemptOutcome =
  { kind: 'response'; status: number; retryAfterMs?: number } | { kind: 'transportError'; code: AttemptErrorCode };

type TerminalDecision = { status: 'SUCCESS'; stopReason: null } | { status: 'FAILED'; stopReason: StopReason };
export type RetryDecision = TerminalDecision | { status: 'RETRYING'; retryAt: number; cycle: RetryCycle };

const JITTER_RATIO = 0.2;
const RETRYABLE_4XX_STATUSES = [408, 425, 429];
const RETRY_AFTER_STATUSES = [429, 503];
const MAX_RETRY_AFTER_MS = 24 * 3600_000;
const MAX_RETRY_AFTER_SPREAD_MS = 5 * 60_000;
const SPREAD_PER_FAILURE_MS = 1000;

export const startCycle = (policy: RetryPolicy, startedAt: number): RetryCycle => ({
  policy,
  startedAt,
  attempts: 0,
  clientErrors: 0,
});

/** Returns the decision for a 2xx or a 410, which end a delivery at any point of its cycle. */
export function getTerminalDecision(outcome: AttemptOutcome): TerminalDecision | undefined {
  if (outcome.kind !== 'response') return undefined;
  if (outcome.status >= 200 && outcome.status < 300) return { status: 'SUCCESS', stopReason: null };
  return outcome.status === 410 ? { status: 'FAILED', stopReason: 'gone' } : undefined;
}

/**
 * Decides what follows an attempt of `previous` that began `at` and ended `now`. `random` is in [0, 1).
 * `endpointFailureCount` is the number of consecutive failures of all deliveries to the endpoint.
 */
export function decideRetry(
  previous: RetryCycle,
  outcome: AttemptOutcome,
  { at, now, endpointFailureCount }: { at: number; now: number; endpointFailureCount: number },
  random: number,
): RetryDecision {
  const terminalDecision = getTerminalDecision(outcome);
  if (terminalDecision) return terminalDecision;

  const { status = 0, retryAfterMs = 0 } = outcome.kind === 'response' ? outcome : {};
  const isClientError = status >= 400 && status < 500 && !RETRYABLE_4XX_STATUSES.includes(status);
  const clientErrors = previous.clientErrors + Number(isClientError);
  if (clientErrors >= previous.policy.clientErrorLimit) return { status: 'FAILED', stopReason: 'client_errors' };

  const retryDeadline = previous.startedAt + previous.policy.windowMs;
  const scheduledDelayMs = previous.policy.scheduleMs[previous.attempts];
  if (scheduledDelayMs === undefined || at >= retryDeadline) return { status: 'FAILED', stopReason: 'exhausted' };

  const jitteredDelayMs = Math.round(scheduledDelayMs * (1 + JITTER_RATIO * (2 * random - 1)));
  // A receiver that names one date for all its deliveries would otherwise get them, and Payhook send them, all at once.
  const spreadWindowMs = Math.max(
    Math.min(retryAfterMs, 2 * scheduledDelayMs),
    (endpointFailureCount - 1) * SPREAD_PER_FAILURE_MS,
  );
  const spreadMs = Math.round(random * Math.min(spreadWindowMs, MAX_RETRY_AFTER_SPREAD_MS));
  const isDelayRequested =
    RETRY_AFTER_STATUSES.includes(status) && retryAfterMs > scheduledDelayMs * (1 - JITTER_RATIO);
  const requestedDelayMs = isDelayRequested ? Math.min(retryAfterMs + spreadMs, MAX_RETRY_AFTER_MS) : 0;
  // Without the deadline, jitter alone would move the last retry of about a third of deliveries past the window.
  const retryAt = Math.min(now + Math.max(jitteredDelayMs, requestedDelayMs), retryDeadline);
  return { status: 'RETRYING', retryAt, cycle: { ...previous, attempts: previous.attempts + 1, clientErrors } };
}
