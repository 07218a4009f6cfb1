import type { Endpoint } from '../domain/endpoint.ts';
import { createIdGenerator, getIdTimestamp, type IdGenerator } from '../domain/ids.ts';
import { findChainMemberIds, findLastDeliveryId } from '../store/chains.ts';
import { scanBacklog } from '../store/deliveries.ts';
import { lockEndpoints, updateEndpoint } from '../store/endpoints.ts';
import { runInTransaction, type ServiceContext, type TransactionContext } from './context.ts';
import { applyToDeliveries } from './delivery-batch.ts';

const PAGE_SIZE = 400;
const MAX_WRITER_DELAY_MS = 50;

/** Makes the writer alternate with the publish. It would otherwise skip the locked endpoints, and retry in small batches. */
function delayWriterUntilCommit({ transaction, orderedPublish }: TransactionContext): void {
  const { promise, resolve } = Promise.withResolvers<void>();
  orderedPublish.ended = promise;
  transaction.afterCommit(resolve);
  setTimeout(resolve, MAX_WRITER_DELAY_MS).unref();
}

/**
 * Locks the ordered endpoints that a publish adds deliveries to. A chain is sorted by id, so `ids` generates only ids
 * that follow those of every earlier publish, whatever the clock of the process that accepted it.
 */
export async function lockOrderedEndpoints(
  context: TransactionContext,
  endpointIds: string[],
): Promise<{ endpoints: Endpoint[]; ids: IdGenerator }> {
  const { transaction, ids, random } = context;
  if (endpointIds.length === 0) return { endpoints: [], ids };
  delayWriterUntilCommit(context);
  const endpoints = await lockEndpoints(transaction, endpointIds);
  const lastId = await findLastDeliveryId(transaction, endpointIds, ids.generateId('dlv'));
  if (lastId === null) return { endpoints, ids };
  return { endpoints, ids: createIdGenerator(() => getIdTimestamp(lastId) + 1, random) };
}

/** Applies a change of `ordered` to the next page of an endpoint's backlog. Returns whether a further page remains. */
export const reorderNextDeliveries = (serviceContext: ServiceContext, endpointId: string): Promise<boolean> =>
  runInTransaction(serviceContext, async (context) => {
    const { transaction } = context;
    const [endpoint] = await lockEndpoints(transaction, [endpointId]);
    if (!endpoint || endpoint.ordering_cursor === null) return false;

    const page = { afterId: endpoint.ordering_cursor, limit: PAGE_SIZE };
    const deliveryIds = await (endpoint.is_ordered
      ? scanBacklog(transaction, endpointId, page)
      : findChainMemberIds(transaction, endpointId, PAGE_SIZE));
    await applyToDeliveries(context, [endpoint], deliveryIds, { type: 'updateOrderingKey' });
    const nextCursor = deliveryIds[PAGE_SIZE - 1] ?? null;
    await updateEndpoint(transaction, { ...endpoint, ordering_cursor: nextCursor });
    return nextCursor !== null;
  });
