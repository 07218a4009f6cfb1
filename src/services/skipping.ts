import { scanBacklog } from '../store/deliveries.ts';
import { lockEndpoints, updateEndpoint } from '../store/endpoints.ts';
import { runInTransaction, type ServiceContext } from './context.ts';
import { applyToDeliveries } from './delivery-batch.ts';

const PAGE_SIZE = 400;

/**
 * Skips the next page of a disabled or deleted endpoint's deliveries, without starting a workflow. The position is
 * stored on the endpoint, so any process can continue. Returns whether a further page remains.
 */
export const skipNextDeliveries = (serviceContext: ServiceContext, endpointId: string): Promise<boolean> =>
  runInTransaction(serviceContext, async (context) => {
    const { transaction } = context;
    const [endpoint] = await lockEndpoints(transaction, [endpointId]);
    if (!endpoint || endpoint.skip_cursor === null) return false;

    const page = { afterId: endpoint.skip_cursor, limit: PAGE_SIZE };
    const deliveryIds = await scanBacklog(transaction, endpointId, page);
    await applyToDeliveries(context, [endpoint], deliveryIds, { type: 'skip' });
    const nextCursor = deliveryIds[PAGE_SIZE - 1] ?? null;
    await updateEndpoint(transaction, { ...endpoint, skip_cursor: nextCursor });
    return nextCursor !== null;
  });
