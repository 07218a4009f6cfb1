import { sql } from 'kysely';
import type { EndpointStatus } from '../domain/endpoint.ts';
import type { Condition } from '../domain/payload-filter.ts';
import type { Transaction } from './database.ts';
import { executePrepared } from './prepared.ts';
import { type EndpointRow, fromJson } from './tables.ts';
import { buildMembershipFilter } from './value-lists.ts';

export interface Subscriber {
  endpointId: string;
  endpointStatus: EndpointStatus;
  isOrdered: boolean;
  events: string[];
  payload_filter: Condition[] | null;
}

type SubscriberRow = Pick<
  EndpointRow,
  'merchant_id' | 'events' | 'payload_filter' | 'disabled_reason' | 'is_ordered'
> & {
  /** Null, like the endpoint's other columns, for a merchant without an endpoint. */
  endpointId: string | null;
};

/** Returns the endpoints of each of `merchantIds` that exists, and blocks its erasure until the transaction ends. */
export async function lockSubscribers(
  transaction: Transaction,
  merchantIds: string[],
): Promise<Map<string, Subscriber[]>> {
  const query = sql<SubscriberRow>`
    select merchants.id as merchant_id, endpoints.id as "endpointId", events, payload_filter, disabled_reason, is_ordered
    from merchants left join endpoints on merchant_id = merchants.id and deleted_at is null
    where ${buildMembershipFilter(transaction, 'merchants.id', merchantIds)} and erased_at is null
    order by endpoints.id ${sql.raw(transaction.isPostgres ? 'for key share of merchants' : '')}`;
  const subscribersByMerchant = new Map<string, Subscriber[]>();
  for (const { merchant_id, endpointId, ...row } of await executePrepared(transaction, query)) {
    const subscribers = subscribersByMerchant.getOrInsert(merchant_id, []);
    if (endpointId === null) continue;
    subscribers.push({
      endpointId,
      endpointStatus: row.disabled_reason === null ? 'enabled' : 'disabled',
      isOrdered: row.is_ordered === 1,
      events: fromJson(row.events),
      payload_filter: fromJson(row.payload_filter),
    });
  }
  return subscribersByMerchant;
}
