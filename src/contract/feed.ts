import { z } from 'zod';
import { Event } from './events.ts';
import { buildQueryIntegerSchema, PageQuery } from './fields.ts';
import type { RouteTable } from './route.ts';

export const feedRoutes = {
  'GET /v1/event_feed': {
    operationId: 'readEventFeed',
    summary: 'Read the event feed',
    description:
      'Returns the merchant’s events, oldest first. Following `next_cursor` yields every event exactly once. ' +
      'A cursor behind the retention returns 410 `cursor_expired`.',
    access: 'merchant',
    scope: 'read',
    query: z.strictObject({
      cursor: z
        .string()
        .trim()
        .optional()
        .describe('A `next_cursor`, or `now`. By default the feed starts at the oldest event.'),
      limit: PageQuery.shape.limit,
      wait_seconds: buildQueryIntegerSchema(0, 30).default(0).describe('How long to wait for an event.'),
    }),
    status: 200,
    response: z
      .object({ data: z.array(Event), next_cursor: z.string().describe('Never null.') })
      .meta({ id: 'EventFeedPage' }),
  },
} as const satisfies RouteTable;
