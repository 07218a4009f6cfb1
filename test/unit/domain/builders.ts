// Builders of domain values. Each takes the fields in which a test's value differs from the default.
import { INITIAL_PROGRESS, OUTBOX_PRIORITY } from '../../../src/domain/delivery.ts';
import { INITIAL_HEALTH } from '../../../src/domain/endpoint-health.ts';

export const [MINUTE_MS, HOUR_MS, DAY_MS] = [60_000, 3600_000, 24 * 3600_000];
export const NOW = Date.UTC(2027, 0, 4);

export const IDENTITY = {
  id: 'dlv_1',
  merchant_id: 'mer_1',
  endpoint_id: 'ep_1',
  event_id: 'evt_1',
  event_type: 'payment.paid',
  created_at: NOW - HOUR_MS,
};

export const buildDelivery = (fields = {}) => ({ ...IDENTITY, ...INITIAL_PROGRESS, ...fields });

export const buildOutboxEntry = (fields = {}) => ({
  priority: OUTBOX_PRIORITY.normal,
  may_have_workflow: 0,
  queued_at: NOW,
  available_at: 0,
  ...fields,
});

export const buildEndpoint = (fields = {}) => ({
  ...INITIAL_HEALTH,
  url: 'https://shop.example/hooks',
  url_version: 1,
  disabled_reason: null,
  disabled_at: null,
  deleted_at: null,
  skip_cursor: null,
  max_concurrency: 16,
  rate_limit: null,
  next_send_at: 0,
  ...fields,
});

/** `result` is a status code or an attempt error code. */
export function buildAttemptResult(result: number | string, attemptFields = {}) {
  const hasResponse = typeof result === 'number';
  return {
    outcome: hasResponse ? { kind: 'response', status: result } : { kind: 'transportError', code: result },
    attempt: {
      at: NOW,
      response_code: hasResponse ? result : null,
      response_time_ms: 20,
      error_code: hasResponse ? null : result,
      error_message: hasResponse ? null : `Message of ${result}.`,
      ...attemptFields,
    },
  };
}

/** Makes any mutation of `value`, at any depth, throw a TypeError. */
export function freezeDeeply(value) {
  if (typeof value === 'object' && value !== null) Object.values(Object.freeze(value)).forEach(freezeDeeply);
  return value;
}
