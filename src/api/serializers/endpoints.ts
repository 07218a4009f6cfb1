import type { CertificateSummary } from '../../contract/endpoint-security.ts';
import type { Endpoint, EndpointHour } from '../../contract/endpoints.ts';
import { isRotationActive, type Endpoint as StoredEndpoint } from '../../domain/endpoint.ts';
import { computeHealthStats } from '../../domain/endpoint-health.ts';
import type { CertificateSummary as StoredCertificate } from '../../domain/endpoint-tls.ts';
import type { ServiceContext } from '../../services/context.ts';
import { decryptCredentials } from '../../services/endpoint-credentials.ts';
import type { HourlyStatsRow } from '../../store/tables.ts';
import { serializeAttemptError } from './deliveries.ts';
import { formatTime } from './time.ts';

const DAY_MS = 24 * 3600_000;

const serializeCertificate = (summary: StoredCertificate | undefined): CertificateSummary | null =>
  summary
    ? { subject: summary.subject, fingerprint: summary.fingerprint, expires_at: formatTime(summary.expiresAt) }
    : null;

export function serializeEndpoint(context: ServiceContext, endpoint: StoredEndpoint): Endpoint {
  const now = context.clock.now();
  const { headers, basicAuth, tls, oauth2 } = decryptCredentials(context, endpoint);
  const { successRate, p95Ms } = computeHealthStats(endpoint.recent_attempts);
  const { last_failure: failure } = endpoint;
  return {
    id: endpoint.id,
    merchant_id: endpoint.merchant_id,
    url: endpoint.url,
    description: endpoint.description,
    events: endpoint.events,
    enabled: endpoint.disabled_reason === null,
    disabled_reason: endpoint.disabled_reason,
    disabled_at: formatTime(endpoint.disabled_at),
    paused: endpoint.paused_at !== null,
    ordered: endpoint.is_ordered === 1,
    filter: endpoint.payload_filter,
    tls: tls
      ? { client_certificate: serializeCertificate(tls.client), ca_certificate: serializeCertificate(tls.ca) }
      : null,
    oauth2: oauth2
      ? {
          token_url: oauth2.token_url,
          client_id: oauth2.client_id,
          scope: oauth2.scope ?? null,
          audience: oauth2.audience ?? null,
        }
      : null,
    headers: headers.map(([name]) => name),
    basic_auth: basicAuth !== undefined,
    max_concurrency: endpoint.max_concurrency,
    rate_limit: endpoint.rate_limit,
    secret_created_at: formatTime(endpoint.secret_created_at),
    previous_expires_at: isRotationActive(endpoint, now) ? formatTime(endpoint.previous_expires_at) : null,
    health: {
      state: endpoint.health,
      success_rate: successRate,
      p95_response_time_ms: p95Ms,
      consecutive_failures: endpoint.consecutive_failures,
      failing_since: formatTime(endpoint.failing_since),
      last_failure: failure && {
        at: formatTime(failure.at),
        response_code: failure.response_code,
        error: serializeAttemptError(failure),
      },
      secret_age_days: Math.max(0, Math.floor((now - endpoint.secret_created_at) / DAY_MS)),
    },
    version: endpoint.version,
    created_at: formatTime(endpoint.created_at),
  };
}

export function serializeHourlyStats({ hour, successes, failures, total_ms }: HourlyStatsRow): EndpointHour {
  const attemptCount = successes + failures;
  const mean_response_time_ms = attemptCount > 0 ? Math.round(total_ms / attemptCount) : null;
  return { hour: formatTime(hour), successes, failures, mean_response_time_ms };
}
