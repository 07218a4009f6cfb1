import type { Endpoint, Recovery } from '../../client/index.ts';
import type { DeliveryStatus, HealthState } from '../../domain/enums.ts';
import { EMPTY_VALUE } from '../text/format.ts';
import { getText } from '../text/index.ts';

const VARIANTS: Record<DeliveryStatus | HealthState, string> = {
  PENDING: 'info',
  RETRYING: 'warning',
  SUCCESS: 'success',
  FAILED: 'error',
  SKIPPED: 'neutral',
  CANCELLED: 'neutral',
  healthy: 'success',
  slow: 'warning',
  failing: 'error',
};

export function Badge({ variant, label }: { variant: string; label: string }) {
  return <span class={`badge dot ${variant}`}>{label}</span>;
}

export function StatusBadge({ status }: { status: DeliveryStatus }) {
  return <Badge variant={VARIANTS[status]} label={getText().status[status]} />;
}

/** The state `healthy` lasts until the fifth consecutive failure, so it alone is no reason for green. */
function describeEndpointStatus({
  enabled,
  disabled_reason,
  paused,
  health,
}: Endpoint): [variant: string, label: string] {
  const text = getText().endpoints;
  if (!enabled) return [disabled_reason === 'manual' ? 'neutral' : 'error', text.disabled];
  if (paused) return ['warning', text.paused];
  if (health.success_rate === null) return ['info', text.noAttempts];
  if (health.state === 'healthy' && (health.consecutive_failures > 0 || health.success_rate < 0.5))
    return ['warning', text.recentFailures];
  return [VARIANTS[health.state], getText().health[health.state]];
}

export function HealthBadge({ endpoint }: { endpoint: Endpoint }) {
  const [variant, label] = describeEndpointStatus(endpoint);
  return <Badge variant={variant} label={label} />;
}

/** A recovery is green only if every one of its replays was delivered. */
export function getRecoveryVariant({ status, failed }: Recovery): 'info' | 'success' | 'warning' {
  if (status === 'running') return 'info';
  return status === 'completed' && failed === 0 ? 'success' : 'warning';
}

export const isSuccessCode = (code: number | null): boolean => code !== null && code >= 200 && code < 300;

export function ResponseCode({ code }: { code: number | null }) {
  return code === null ? (
    EMPTY_VALUE
  ) : (
    <code class={`status-code ${isSuccessCode(code) ? 'success' : 'error'}`}>{code}</code>
  );
}
