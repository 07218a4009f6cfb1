import type { Endpoint, FilterCondition } from '../client/index.ts';
import type { CertificateSummary } from '../contract/endpoint-security.ts';
import { formatCount, formatTime } from './format.ts';
import type { Output } from './output.ts';

export const formatCondition = ({ path, op, value }: FilterCondition): string =>
  `${path} ${op} ${JSON.stringify(value)}`;

const formatCertificate = ({ subject, fingerprint, expires_at }: CertificateSummary): string =>
  `${subject}, expires ${formatTime(expires_at)}, SHA-256 ${fingerprint}`;

export function formatState({ enabled, paused, disabled_reason, health }: Endpoint): string {
  const state = enabled ? health.state : `disabled (${disabled_reason})`;
  return paused ? `${state}, paused` : state;
}

function formatLastFailure({ health: { last_failure } }: Endpoint): string | undefined {
  if (!last_failure) return undefined;
  const { at, response_code, error } = last_failure;
  return [formatTime(at), response_code, error && `${error.code}: ${error.message}`].filter(Boolean).join('  ');
}

export function printEndpoint(output: Output, endpoint: Endpoint): void {
  const { success_rate, p95_response_time_ms, consecutive_failures, secret_age_days } = endpoint.health;
  const { tls, oauth2 } = endpoint;
  output.printFields({
    Endpoint: endpoint.id,
    Merchant: endpoint.merchant_id,
    URL: endpoint.url,
    Description: endpoint.description,
    Events: endpoint.events.join(', '),
    ...(endpoint.filter && { Filter: endpoint.filter.map(formatCondition).join(' and ') }),
    Ordered: endpoint.ordered ? 'yes' : 'no',
    State: formatState(endpoint),
    ...(endpoint.disabled_at && { Disabled: formatTime(endpoint.disabled_at) }),
    'Success rate': success_rate === null ? null : `${Math.floor(success_rate * 100)}%`,
    'p95 response time': p95_response_time_ms === null ? null : `${p95_response_time_ms} ms`,
    'Consecutive failures': consecutive_failures,
    'Last failure': formatLastFailure(endpoint),
    Headers: [...endpoint.headers, ...(endpoint.basic_auth ? ['Basic auth'] : [])].join(', '),
    ...(tls?.client_certificate && { 'Client certificate': formatCertificate(tls.client_certificate) }),
    ...(tls?.ca_certificate && { 'CA certificate': formatCertificate(tls.ca_certificate) }),
    ...(oauth2 && { OAuth2: `${oauth2.client_id} at ${oauth2.token_url}` }),
    'Max concurrency': endpoint.max_concurrency,
    'Rate limit': endpoint.rate_limit && `${endpoint.rate_limit} per second`,
    'Secret age': formatCount(secret_age_days, 'day'),
    'Previous secret expires': formatTime(endpoint.previous_expires_at),
    Created: formatTime(endpoint.created_at),
  });
}
