import { getIdTimestamp, type IdGenerator } from '../domain/ids.ts';
import { buildBody } from '../signing/request.ts';
import type { EventRow } from '../store/tables.ts';

export interface EventInput {
  id?: string;
  merchantId: string;
  type: string;
  /** JSON source text, which is sent unchanged. */
  data: string;
  occurredAt?: number;
  paymentId?: string;
  merchantOrderId?: string;
  orderingKey?: string;
  traceparent?: string;
  /** The event's position in its request, as the start of a field name: `events[3].` */
  fieldPrefix?: string;
}

export function buildEvent(ids: IdGenerator, input: EventInput): EventRow {
  const sortKey = ids.generateSortKey();
  const createdAt = getIdTimestamp(sortKey);
  const { id = `evt_${sortKey}`, occurredAt = createdAt, type, data } = input;
  return {
    id,
    sort_key: sortKey,
    merchant_id: input.merchantId,
    type,
    payment_id: input.paymentId ?? null,
    merchant_order_id: input.merchantOrderId ?? null,
    ordering_key: input.orderingKey ?? null,
    traceparent: input.traceparent ?? null,
    occurred_at: occurredAt,
    created_at: createdAt,
    body: buildBody({ id, type, occurredAt, data }),
  };
}
