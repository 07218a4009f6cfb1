import type { eventRoutes } from '../../contract/events.ts';
import { listEventTypes } from '../../domain/catalogue.ts';
import { requireFound } from '../../domain/errors.ts';
import { eraseEvent } from '../../services/erasure.ts';
import { replayEvent } from '../../services/replay.ts';
import { findEventDeliveries } from '../../store/deliveries.ts';
import { listEventSummaries } from '../../store/event-lists.ts';
import { findEvent } from '../../store/events.ts';
import type { ApiDependencies, Handlers } from '../context.ts';
import { createEventLoader } from '../event-loader.ts';
import { loadPage, serializeSlice } from '../pagination.ts';
import { serializeDeliveryRef } from '../serializers/deliveries.ts';
import { serializeEvent } from '../serializers/events.ts';
import type { PublishRoute } from './publish.ts';

export const createEventHandlers = ({
  settings,
}: ApiDependencies): Handlers<Exclude<keyof typeof eventRoutes, PublishRoute>> => ({
  'GET /v1/events': async ({ context: { database }, scope, query }) =>
    loadPage(await listEventSummaries(database, scope, query), createEventLoader(database)),

  'GET /v1/exports/events': async ({ context, scope, query }) =>
    (await import('../event-export.ts')).exportEvents(context.database, scope, query),

  async 'GET /v1/events/{id}'({ context: { database }, scope, params }) {
    const event = requireFound(await findEvent(database, scope, params.id), 'event');
    return serializeEvent(event, await findEventDeliveries(database, [event.id]));
  },

  async 'DELETE /v1/events/{id}'({ context, scope, params }) {
    await eraseEvent(context, scope, params.id);
  },

  'POST /v1/events/{id}/replay': async ({ context, scope, params, body }) => ({
    deliveries: (await replayEvent(context, scope, params.id, body.endpoint_id)).map(serializeDeliveryRef),
  }),

  'POST /api/v1/webhooks/resend': async ({ context, scope, body }) => ({
    deliveries: (await replayEvent(context, scope, body.event_id)).map(serializeDeliveryRef),
  }),

  async 'GET /v1/event_types'({ scope, query }) {
    const types = listEventTypes(settings.catalogue, scope).map(({ findViolation: _, ...type }) => type);
    return serializeSlice(types, query);
  },
});
