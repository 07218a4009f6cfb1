import type { Attempt, Delivery } from '../../contract/deliveries.ts';
import { hasPendingReplay } from '../../domain/delivery.ts';
import type { DeliveryRef } from '../../services/delivery-batch.ts';
import type { AttemptView, DeliveryView } from '../../store/deliveries.ts';

import { formatTime } from './time.ts';

export const serializeAttemptError = ({
  error_code,
  error_message,
}: Pick<AttemptView, 'error_code' | 'error_message'>): Attempt['error'] =>
  error_code && { code: error_code, message: error_message ?? '' };

export type DeliveryProgress = Pick<
  Delivery,
  'status' | 'attempts' | 'last_attempt_at' | 'next_retry_at' | 'response_code' | 'response_time_ms'
>;

export const serializeProgress = (row: DeliveryView): DeliveryProgress => ({
  status: row.status,
  attempts: row.attempts,
  last_attempt_at: formatTime(row.last_attempt_at),
  next_retry_at: formatTime(row.next_retry_at),
  response_code: row.response_code,
  response_time_ms: row.response_time_ms,
});

export const serializeDelivery = (row: DeliveryView): Delivery => ({
  id: row.id,
  merchant_id: row.merchant_id,
  event_id: row.event_id,
  event_type: row.event_type,
  payment_id: row.payment_id,
  merchant_order_id: row.merchant_order_id,
  endpoint_id: row.endpoint_id,
  ...serializeProgress(row),
  stop_reason: row.stop_reason,
  delivered_at: formatTime(row.delivered_at),
  blocked_by: row.blocked_by,
  replay_pending: hasPendingReplay(row),
  has_workflow: row.has_workflow === 1,
  created_at: formatTime(row.created_at),
});

export const serializeDeliveryRef = ({ id, endpoint_id }: DeliveryRef): DeliveryRef => ({ id, endpoint_id });

export const serializeAttempt = (row: AttemptView): Attempt => ({
  number: row.number,
  trigger: row.trigger,
  at: formatTime(row.at),
  url: row.url,
  response_code: row.response_code,
  response_time_ms: row.response_time_ms,
  response_body: row.response_body,
  response_body_truncated: row.is_body_truncated === 1,
  error: serializeAttemptError(row),
});
