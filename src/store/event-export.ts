import { sql } from 'kysely';
import type { DeliveryStatus } from '../domain/enums.ts';
import type { Queryable } from './database.ts';
import { type EventListRequest, listEvents } from './event-lists.ts';
import type { Scope } from './filters.ts';
import type { Page } from './pagination.ts';
import type { EventRow } from './tables.ts';

export type ExportedEvent = Pick<
  EventRow,
  'id' | 'sort_key' | 'merchant_id' | 'type' | 'occurred_at' | 'payment_id' | 'merchant_order_id'
> & {
  /** Null if it is too large to be read with a page of others. */
  body: Buffer | null;
  delivered_at: number | null;
  /** That of the delivery that is closest to success. Null if there is none. */
  status: DeliveryStatus | null;
};

const MAX_PAGED_BODY_BYTES = 16 * 1024;

const EXPORT_COLUMNS = sql`
  id, merchant_id, type, occurred_at, payment_id, merchant_order_id,
  case when length(body) <= ${sql.lit(MAX_PAGED_BODY_BYTES)} then body end as body,
  (select min(delivered_at) from deliveries where event_id = events.id) as delivered_at,
  (
    select status from deliveries where event_id = events.id
    order by case status when 'SUCCESS' then 0 when 'PENDING' then 1 when 'RETRYING' then 2 when 'FAILED' then 3 else 4 end, status
    limit 1
  ) as status`;

export const listExportedEvents = (
  queryable: Queryable,
  scope: Scope,
  request: EventListRequest,
): Promise<Page<ExportedEvent>> => listEvents(queryable, scope, request, EXPORT_COLUMNS);
