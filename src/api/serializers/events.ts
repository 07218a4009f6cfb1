import type { Event } from '../../contract/events.ts';
import type { DeliveryView } from '../../store/deliveries.ts';
import type { EventRow } from '../../store/tables.ts';
import { serializeDelivery } from './deliveries.ts';
import { formatTime } from './time.ts';

export const serializeEvent = (row: EventRow, deliveries: DeliveryView[]): Event => ({
  id: row.id,
  merchant_id: row.merchant_id,
  type: row.type,
  occurred_at: formatTime(row.occurred_at),
  payment_id: row.payment_id,
  merchant_order_id: row.merchant_order_id,
  ordering_key: row.ordering_key,
  body: row.body.toString(),
  deliveries: deliveries.map(serializeDelivery),
  created_at: formatTime(row.created_at),
});
