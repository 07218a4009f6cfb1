import type { Alert } from './built-in-event-types.ts';
import type { CompletedAttempt } from './delivery.ts';
import {
  type AttemptSample,
  disableEndpoint,
  type Endpoint,
  type EndpointHealth,
  type EndpointTransition,
  getEndpointStatus,
} from './endpoint.ts';
import type { HealthState } from './enums.ts';
import { getTerminalDecision } from './retry-policy.ts';

const SAMPLE_COUNT = 100;
const FAILING_THRESHOLD = 5;
const SLOW_P95_MS = 4000;
/** Among fewer responses, one outlier would be the p95. */
const SLOW_MIN_RESPONSES = 5;

export const INITIAL_HEALTH: EndpointHealth = {
  health: 'healthy',
  recent_attempts: [],
  consecutive_failures: 0,
  failing_since: null,
  failing_state_since: null,
  is_timing_out: 0,
  last_failure: null,
};

export function computeHealthStats(samples: AttemptSample[]): {
  successRate: number | null;
  p95Ms: number | null;
  responseCount: number;
} {
  const responseTimes = samples.flatMap(([, timeMs]) => timeMs ?? []).sort((a, b) => a - b);
  return {
    successRate: samples.length > 0 ? samples.filter(([succeeded]) => succeeded).length / samples.length : null,
    p95Ms: responseTimes[Math.ceil(responseTimes.length * 0.95) - 1] ?? null,
    responseCount: responseTimes.length,
  };
}

/** Counts an attempt in the health of `previous`, and disables it after a 410 or `disableAfterMs` in `failing`. */
export function updateEndpointHealth(
  previous: Endpoint,
  { attempt, outcome }: Pick<CompletedAttempt, 'attempt' | 'outcome'>,
  { now, disableAfterMs, resumedAt }: { now: number; disableAfterMs: number; resumedAt: number },
): EndpointTransition {
  const { at, response_code, response_time_ms, error_code, error_message } = attempt;
  const decision = getTerminalDecision(outcome);
  const succeeded = decision?.status === 'SUCCESS';
  const hasResponse = response_code !== null;
  const sample: AttemptSample = [succeeded ? 1 : 0, hasResponse ? response_time_ms : null];
  const samples = [...previous.recent_attempts, sample].slice(-SAMPLE_COUNT);
  const failureCount = succeeded ? 0 : previous.consecutive_failures + 1;
  const health = getHealthState(failureCount, samples);
  const endpoint: Endpoint = {
    ...previous,
    health,
    recent_attempts: samples,
    consecutive_failures: failureCount,
    failing_since: succeeded ? null : (previous.failing_since ?? at),
    failing_state_since: health === 'failing' ? (previous.failing_state_since ?? now) : null,
    is_timing_out: hasResponse ? 0 : error_code === 'timeout' ? 1 : previous.is_timing_out,
    last_failure: succeeded ? previous.last_failure : { at, response_code, error_code, error_message },
  };
  const alerts = listHealthAlerts(previous, endpoint);

  const isGone = decision?.stopReason === 'gone';
  // No attempt could succeed during a pause, so the period restarts at its end.
  const failingSince = Math.max(endpoint.failing_state_since ?? Number.POSITIVE_INFINITY, resumedAt);
  const hasFailedTooLong = now - failingSince >= disableAfterMs;
  if (getEndpointStatus(endpoint) !== 'enabled' || !(isGone || hasFailedTooLong)) return { endpoint, alerts };
  const disabled = disableEndpoint(endpoint, isGone ? 'gone' : 'failing', now);
  return { endpoint: disabled.endpoint, alerts: [...alerts, ...disabled.alerts] };
}

/** The old URL's attempts say nothing about the new one, so all health statistics are reset. */
export function changeEndpointUrl(previous: Endpoint, url: string): EndpointTransition {
  const endpoint = { ...previous, ...INITIAL_HEALTH, url, url_version: previous.url_version + 1 };
  return { endpoint, alerts: listHealthAlerts(previous, endpoint) };
}

function getHealthState(failureCount: number, samples: AttemptSample[]): HealthState {
  if (failureCount >= FAILING_THRESHOLD) return 'failing';
  // This runs for every attempt, and avoids the sort for most.
  if (!samples.some(([, timeMs]) => (timeMs ?? 0) > SLOW_P95_MS)) return 'healthy';
  const { p95Ms, responseCount } = computeHealthStats(samples);
  return responseCount >= SLOW_MIN_RESPONSES && (p95Ms ?? 0) > SLOW_P95_MS ? 'slow' : 'healthy';
}

function listHealthAlerts(
  previous: EndpointHealth,
  { health, consecutive_failures, recent_attempts }: EndpointHealth,
): Alert[] {
  if (health === previous.health) return [];
  switch (health) {
    case 'failing':
      return [{ type: 'endpoint.failing', details: { consecutive_failures } }];
    case 'slow':
      return [{ type: 'endpoint.slow', details: { p95_response_time_ms: computeHealthStats(recent_attempts).p95Ms } }];
    case 'healthy':
      return [{ type: 'endpoint.recovered' }];
  }
}
