import type { Attempt, deliveryRoutes } from '../../contract/deliveries.ts';
import type { DeliveryStatus } from '../../domain/enums.ts';
import { requireFound } from '../../domain/errors.ts';
import { LIMITS } from '../../domain/limits.ts';
import { cancelDelivery, replayDelivery } from '../../services/replay.ts';
import type { Queryable } from '../../store/database.ts';
import { findAttempts, findDelivery, findEventDeliveries, listDeliveries } from '../../store/deliveries.ts';
import { findEndpoint } from '../../store/endpoints.ts';
import { findEvent } from '../../store/events.ts';
import type { Scope } from '../../store/filters.ts';
import type { DeliveryRow } from '../../store/tables.ts';
import type { Handlers } from '../context.ts';
import { loadLeadingItems, serializePage } from '../pagination.ts';
import {
  type DeliveryProgress,
  serializeAttempt,
  serializeDelivery,
  serializeProgress,
} from '../serializers/deliveries.ts';

const DISTANCE_FROM_SUCCESS: Record<DeliveryStatus, number> = {
  SUCCESS: 0,
  PENDING: 1,
  RETRYING: 2,
  SKIPPED: 3,
  CANCELLED: 4,
  FAILED: 5,
};

const NO_DELIVERY_PROGRESS: DeliveryProgress = {
  status: 'SKIPPED',
  attempts: 0,
  last_attempt_at: null,
  next_retry_at: null,
  response_code: null,
  response_time_ms: null,
};

const getDelivery = async (queryable: Queryable, scope: Scope, id: string) =>
  requireFound(await findDelivery(queryable, scope, id), 'delivery');

/** An upper bound on the JSON size of an attempt. A control character in the response body takes six bytes. */
const MAX_ATTEMPT_BYTES = 6 * LIMITS.responseBodyBytes + 4 * LIMITS.urlLength;

/** Returns the latest attempts that fit in a page, oldest first. It omits any that committed after `delivery` was read. */
async function loadAttemptLog(queryable: Queryable, delivery: DeliveryRow): Promise<Attempt[]> {
  const descendingNumbers = Array.from({ length: delivery.attempts }, (_, index) => delivery.attempts - index);
  const { items } = await loadLeadingItems(descendingNumbers, {
    getMaxBytes: () => MAX_ATTEMPT_BYTES,
    async loadItems(numbers) {
      const attempts = await findAttempts(queryable, delivery, numbers);
      const attemptsByNumber = new Map(attempts.map((attempt) => [attempt.number, serializeAttempt(attempt)]));
      return numbers.map((number) => attemptsByNumber.get(number));
    },
  });
  return items.reverse();
}

export const deliveryHandlers: Handlers<keyof typeof deliveryRoutes> = {
  'GET /v1/deliveries': async ({ context, scope, query }) =>
    serializePage(await listDeliveries(context.database, scope, query), serializeDelivery),

  async 'GET /v1/webhook_endpoints/{id}/deliveries'({ context: { database }, scope, params, query }) {
    const { id, merchant_id } = requireFound(await findEndpoint(database, scope, params.id), 'endpoint');
    return serializePage(await listDeliveries(database, merchant_id, { ...query, endpoint_id: id }), serializeDelivery);
  },

  async 'GET /v1/deliveries/{id}'({ context: { database }, scope, params }) {
    const delivery = await getDelivery(database, scope, params.id);
    return {
      ...serializeDelivery(delivery),
      attempt_log: await loadAttemptLog(database, delivery),
    };
  },

  async 'POST /v1/deliveries/{id}/replay'({ context, scope, params }) {
    await replayDelivery(context, scope, params.id);
    return serializeDelivery(await getDelivery(context.transaction, scope, params.id));
  },

  async 'POST /v1/deliveries/{id}/cancel'({ context, scope, params }) {
    await cancelDelivery(context, scope, params.id);
    return serializeDelivery(await getDelivery(context.transaction, scope, params.id));
  },

  async 'GET /api/v1/webhooks/deliveries/{event_id}'({ context: { database }, scope, params }) {
    const { id } = requireFound(await findEvent(database, scope, params.event_id), 'event');
    const deliveries = await findEventDeliveries(database, [id]);
    const [leastSuccessful] = deliveries.toSorted(
      (a, b) => DISTANCE_FROM_SUCCESS[b.status] - DISTANCE_FROM_SUCCESS[a.status],
    );
    return {
      event_id: id,
      ...(leastSuccessful ? serializeProgress(leastSuccessful) : NO_DELIVERY_PROGRESS),
      deliveries: deliveries.map(serializeDelivery),
    };
  },
};
