import type { Generated } from 'kysely';

export interface EventRow {
  id: string;
  sort_key: string;
  merchant_id: string;
  type: string;
  payment_id: string | null;
  merchant_order_id: string | null;
  /** As published. Null if the event is ordered by its `payment_id`. */
  ordering_key: string | null;
  /** The W3C trace context of the publish request. Null unless tracing is enabled. */
  traceparent: string | null;
  occurred_at: number;
  created_at: number;
  body: Buffer;
}

type EventListRow = Pick<EventRow, 'sort_key' | 'merchant_id' | 'type'>;

export interface EventTables {
  events: EventRow & { feed_position: Generated<number> };
  /** The last event of each merchant that the retention has removed, in the order of the feed. */
  feed_expiries: { merchant_id: string; feed_key: string };
  /** Has every event without a successful delivery, and can have one with. */
  undelivered_events: EventListRow;
  /** Has exactly the events with a successful delivery, but can have one twice. */
  delivered_events: EventListRow;
}
