import type { Event } from '../contract/events.ts';
import type { Queryable } from '../store/database.ts';
import { findEventDeliveries } from '../store/deliveries.ts';
import { type EventSummary, findEvents } from '../store/events.ts';
import type { ItemLoader } from './pagination.ts';
import { serializeEvent } from './serializers/events.ts';

/** An upper bound on the JSON size of a delivery, or of an event without its body and deliveries. */
const MAX_RECORD_BYTES = 5 * 1024;

export const createEventLoader = (database: Queryable): ItemLoader<EventSummary, Event> => ({
  // A body is JSON, so escaping it as a string at most doubles its size.
  getMaxBytes: ({ bodyBytes, deliveryCount }) => 2 * bodyBytes + (1 + deliveryCount) * MAX_RECORD_BYTES,
  async loadItems(summaries) {
    const ids = summaries.map(({ id }) => id);
    const deliveriesByEvent = Map.groupBy(await findEventDeliveries(database, ids), (row) => row.event_id);
    const eventsById = new Map((await findEvents(database, ids)).map((event) => [event.id, event]));
    return summaries.map(({ id, sort_key }) => {
      const event = eventsById.get(id);
      // Since the summary was read, the event may have been erased and its id reused by another merchant.
      return event?.sort_key === sort_key ? serializeEvent(event, deliveriesByEvent.get(id) ?? []) : undefined;
    });
  },
});
