import type { Alert } from './built-in-event-types.ts';
import type { Attempt } from './delivery.ts';
import type { TlsSettings } from './endpoint-tls.ts';
import type { DisabledReason, HealthState } from './enums.ts';
import type { Condition } from './payload-filter.ts';

/** One of an endpoint's recent attempts. The time is null if there was no response. */
export type AttemptSample = [succeeded: 0 | 1, responseTimeMs: number | null];

/** What the attempts to an endpoint's current URL have shown. */
export interface EndpointHealth {
  health: HealthState;
  recent_attempts: AttemptSample[];
  consecutive_failures: number;
  /** When the first of the consecutive failures was sent. */
  failing_since: number | null;
  /** When `health` became `failing`, which starts the auto-disable period. */
  failing_state_since: number | null;
  is_timing_out: 0 | 1;
  last_failure: Pick<Attempt, 'at' | 'response_code' | 'error_code' | 'error_message'> | null;
}

export interface Endpoint extends EndpointHealth {
  id: string;
  merchant_id: string;
  url: string;
  /** Increases with each change of `url`. */
  url_version: number;
  description: string;
  events: string[];
  payload_filter: Condition[] | null;
  /** Increases with each change of a setting, so that an editor can detect another's change. */
  version: number;
  /** The encrypted `EndpointCredentials`. Null once the endpoint is deleted. */
  encrypted_credentials: Buffer | null;
  disabled_reason: DisabledReason | null;
  disabled_at: number | null;
  deleted_at: number | null;
  /** Set from a disabling or deletion until its deliveries are skipped: the id of the last one that was examined. */
  skip_cursor: string | null;
  paused_at: number | null;
  /** When the last pause of this endpoint ended. */
  resumed_at: number | null;
  is_ordered: 0 | 1;
  /** Set from a change of `is_ordered` until it applies to the whole backlog: the id of the last updated delivery. */
  ordering_cursor: string | null;
  secret_created_at: number;
  secret_reported_stale: 0 | 1;
  /** When the alert about an expiring certificate is due. Null once it has been emitted. */
  certificate_alert_at: number | null;
  previous_expires_at: number | null;
  max_concurrency: number;
  rate_limit: number | null;
  /** The earliest time at which the rate limit admits another POST. */
  next_send_at: number;
  created_at: number;
}

/** The field names are stored, inside `encrypted_credentials`. */
export interface EndpointCredentials {
  secret: string;
  previousSecret?: string;
  /** The value of the `Authorization` header, made from the credentials in the URL. */
  basicAuth?: string;
  headers: [name: string, value: string][];
  tls?: TlsSettings;
  oauth2?: OAuth2Settings;
}

/** The client-credentials grant of RFC 6749. */
export interface OAuth2Settings {
  token_url: string;
  client_id: string;
  client_secret: string;
  scope?: string;
  audience?: string;
}

export interface EndpointRef {
  merchantId: string;
  endpointId: string;
}

export type EndpointStatus = 'enabled' | 'disabled' | 'deleted';

/** A changed endpoint, and the alerts that report the change. */
export interface EndpointTransition {
  endpoint: Endpoint;
  alerts: Alert[];
}

export function getEndpointStatus(endpoint: Pick<Endpoint, 'disabled_reason' | 'deleted_at'>): EndpointStatus {
  if (endpoint.deleted_at !== null) return 'deleted';
  return endpoint.disabled_reason === null ? 'enabled' : 'disabled';
}

/** Whether the previous secret still signs requests at `now`. */
export const isRotationActive = (endpoint: Endpoint, now: number): boolean => (endpoint.previous_expires_at ?? 0) > now;

export const disableEndpoint = (endpoint: Endpoint, reason: DisabledReason, now: number): EndpointTransition => ({
  endpoint: { ...endpoint, disabled_reason: reason, disabled_at: now, skip_cursor: '' },
  alerts: [{ type: 'endpoint.disabled', details: { disabled_reason: reason } }],
});

/** Restores the endpoint's full concurrency, and restarts its auto-disable period. */
export const enableEndpoint = (endpoint: Endpoint): Endpoint => ({
  ...endpoint,
  disabled_reason: null,
  disabled_at: null,
  skip_cursor: null,
  is_timing_out: 0,
  failing_since: null,
  failing_state_since: null,
});
