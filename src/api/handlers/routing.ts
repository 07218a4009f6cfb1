import type { EventRoute, routingRoutes } from '../../contract/routing.ts';
import { getEndpointStatus } from '../../domain/endpoint.ts';
import { TEST_EVENT_TYPE } from '../../domain/enums.ts';
import { requireFound } from '../../domain/errors.ts';
import { createRouter } from '../../domain/event-routing.ts';
import { getSortKey } from '../../domain/ids.ts';
import { validateFilter } from '../../domain/payload-filter.ts';
import { isSubscribed } from '../../domain/subscription.ts';
import { findEndpoint, findMerchantEndpoints } from '../../store/endpoints.ts';
import { listEventSummaries } from '../../store/event-lists.ts';
import { findDeliveryRefs, findEvent, findEvents } from '../../store/events.ts';
import type { Handlers } from '../context.ts';
import { formatTime } from '../serializers/time.ts';

const PREVIEW_SCAN_COUNT = 200;
const PREVIEW_EVENT_COUNT = 20;

export const routingHandlers: Handlers<keyof typeof routingRoutes> = {
  async 'POST /v1/webhook_endpoints/{id}/preview_filter'({ context: { transaction }, scope, params, body }) {
    const endpoint = requireFound(await findEndpoint(transaction, scope, params.id), 'endpoint');
    validateFilter(body.filter);
    const { rows } = await listEventSummaries(transaction, scope, { limit: PREVIEW_SCAN_COUNT });
    const subscribed = rows.filter(({ type }) => type !== TEST_EVENT_TYPE && isSubscribed(endpoint.events, type));
    const events = await findEvents(
      transaction,
      subscribed.slice(0, PREVIEW_EVENT_COUNT).map(({ id }) => id),
    );
    const data = events
      .filter(({ merchant_id }) => merchant_id === scope)
      .sort((a, b) => (a.sort_key < b.sort_key ? 1 : -1))
      .map((event) => {
        const rejection = createRouter(event)({ ...endpoint, payload_filter: body.filter });
        return {
          event_id: event.id,
          type: event.type,
          created_at: formatTime(event.created_at),
          matches: !rejection,
          failed_condition: rejection?.condition ?? null,
        };
      });
    return { data };
  },

  async 'GET /v1/events/{id}/routing'({ context: { database }, scope, params }) {
    const event = requireFound(await findEvent(database, scope, params.id), 'event');
    const deliveries = await findDeliveryRefs(database, [event.id]);
    const findRejection = createRouter(event);
    const isTest = event.type === TEST_EVENT_TYPE;
    const data = (await findMerchantEndpoints(database, event.merchant_id)).map((endpoint): EventRoute => {
      const delivery = deliveries.find(({ endpoint_id }) => endpoint_id === endpoint.id);
      const rejection = findRejection(endpoint);
      const isNewer = getSortKey(endpoint.id) > event.sort_key;
      const reason = isTest ? 'test_event' : isNewer ? 'created_later' : (rejection?.reason ?? 'changed_later');
      return {
        endpoint_id: endpoint.id,
        url: endpoint.url,
        delivery_id: delivery?.id ?? null,
        reason: delivery ? null : reason,
        failed_condition: (!isTest && rejection?.condition) || null,
        can_replay: getEndpointStatus(endpoint) === 'enabled' && (isTest ? delivery !== undefined : !rejection),
      };
    });
    return { data };
  },
};
