// The closed sets of names that the database, the workflow and the API share.

export const DELIVERY_STATUSES = ['PENDING', 'RETRYING', 'SUCCESS', 'FAILED', 'SKIPPED', 'CANCELLED'] as const;
export type DeliveryStatus = (typeof DELIVERY_STATUSES)[number];

/** The statuses in which a delivery has an attempt of its retry cycle ahead of it. */
export const NON_TERMINAL_STATUSES: DeliveryStatus[] = ['PENDING', 'RETRYING'];
export const isNonTerminal = ({ status }: { status: DeliveryStatus }): boolean =>
  NON_TERMINAL_STATUSES.includes(status);

export const RECOVERABLE_STATUSES: DeliveryStatus[] = ['FAILED', 'SKIPPED', 'RETRYING'];

export const STOP_REASONS = ['gone', 'client_errors', 'exhausted', 'endpoint_disabled', 'endpoint_deleted'] as const;
export type StopReason = (typeof STOP_REASONS)[number];

export const ATTEMPT_TRIGGERS = ['scheduled', 'replay'] as const;
export type AttemptTrigger = (typeof ATTEMPT_TRIGGERS)[number];

export const ATTEMPT_ERROR_CODES = [
  'timeout',
  'dns',
  'tls',
  'connection',
  'blocked_address',
  'invalid_response',
  'redirect',
  'oauth2',
] as const;
export type AttemptErrorCode = (typeof ATTEMPT_ERROR_CODES)[number];

export const DISABLED_REASONS = ['manual', 'gone', 'failing'] as const;
export type DisabledReason = (typeof DISABLED_REASONS)[number];

export const HEALTH_STATES = ['healthy', 'slow', 'failing'] as const;
export type HealthState = (typeof HEALTH_STATES)[number];

export const FILTER_OPERATORS = ['eq', 'ne', 'in', 'gt', 'gte', 'lt', 'lte', 'prefix', 'exists'] as const;
export type FilterOperator = (typeof FILTER_OPERATORS)[number];

export const RECOVERY_STATUSES = ['running', 'completed', 'stopped', 'cancelled'] as const;
export type RecoveryStatus = (typeof RECOVERY_STATUSES)[number];

export const SECURITY_CHECK_NAMES = [
  'valid_signature',
  'invalid_signature',
  'missing_signature',
  'stale_timestamp',
  'tampered_body',
] as const;
export type SecurityCheckName = (typeof SECURITY_CHECK_NAMES)[number];

export const LANGUAGES = ['en', 'zh-CN'] as const;
export type Language = (typeof LANGUAGES)[number];

export const MODES = ['live', 'sandbox', 'test'] as const;
export type Mode = (typeof MODES)[number];

/** `worker` serves only the probes and metrics, `api` runs no worker, and `serve` does both. */
export type Role = 'serve' | 'api' | 'worker';

export const KEY_SCOPES = ['publish', 'read', 'write', 'erase', 'metrics'] as const;
export type KeyScope = (typeof KEY_SCOPES)[number];

export const MERCHANT_KEY_SCOPES = ['read', 'write'] as const satisfies KeyScope[];

/** The views that a sign-in link can open. */
export const CONSOLE_VIEWS = ['endpoints', 'deliveries', 'events', 'activity'] as const;

export const AUDIT_ACTIONS = [
  'merchant.created',
  'merchant.updated',
  'merchant.erased',
  'key.created',
  'key.revoked',
  'sign_in_link.created',
  'sign_in_link.revoked',
  'operator_key.created',
  'operator_key.revoked',
  'sending.paused',
  'sending.resumed',
  'endpoint.created',
  'endpoint.updated',
  'endpoint.deleted',
  'endpoint.disabled',
  'endpoint.secret_rotated',
  'endpoint.previous_secret_expired',
  'endpoint.recovery_started',
  'endpoint.security_check_started',
  'recovery.started',
  'recovery.cancelled',
  'delivery.replayed',
  'delivery.cancelled',
  'event.replayed',
  'event.erased',
  'event.sample_sent',
] as const;
export type AuditAction = (typeof AUDIT_ACTIONS)[number];

/** The reserved merchant whose endpoints receive operational events. */
export const OPERATOR_MERCHANT = 'operator';

/** The merchant that `payhook dev` creates, so that a first event needs no set-up. */
export const DEMO_MERCHANT = 'demo';

export const TEST_EVENT_TYPE = 'webhook.test';

/** The keyword attributes by which a delivery's workflow can be found in Temporal. */
export const SEARCH_ATTRIBUTES = {
  eventId: 'PayhookEventId',
  merchantId: 'PayhookMerchantId',
  endpointId: 'PayhookEndpointId',
} as const;
