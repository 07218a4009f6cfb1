import { z } from 'zod';
import { FILTER_OPERATORS } from '../domain/enums.ts';
import { LIMITS } from '../domain/limits.ts';
import {
  allowNull,
  buildEnumSchema,
  buildNonEmptyTextSchema,
  buildTextSchema,
  limitEntryCount,
  timestamp,
} from './fields.ts';
import type { RouteTable } from './route.ts';

const scalar = z.union([buildTextSchema(LIMITS.searchKeyLength), z.number(), z.boolean(), z.null()]);
const VALUE_ERROR = `must be a string of at most ${LIMITS.searchKeyLength} characters, a number, a boolean, null, or an array of at most ${LIMITS.filterListValues} of those`;

export const FilterCondition = z
  .object({ path: z.string(), op: z.enum(FILTER_OPERATORS), value: z.union([scalar, z.array(scalar)]) })
  .meta({ id: 'FilterCondition' });
export type FilterCondition = z.infer<typeof FilterCondition>;

const NewFilterCondition = z
  .strictObject({
    path: buildNonEmptyTextSchema(LIMITS.searchKeyLength)
      .regex(/^[^.]+(\.[^.]+)*$/, 'must be names separated by dots, such as customer.country')
      .describe('Dotted, within `data`.'),
    op: buildEnumSchema(FILTER_OPERATORS),
    value: z.union([scalar, z.array(scalar).max(LIMITS.filterListValues, VALUE_ERROR)], VALUE_ERROR),
  })
  .meta({ id: 'NewFilterCondition' });

export const filterInput = limitEntryCount(LIMITS.filterConditions, z.array(NewFilterCondition)).meta({
  maxItems: LIMITS.filterConditions,
  description: 'Conditions on the event’s data, all of which must hold.',
});

const failed_condition = allowNull(FilterCondition).describe('The first condition that the event fails.');

export const EventRoute = z
  .object({
    endpoint_id: z.string(),
    url: z.string(),
    delivery_id: z.string().nullable(),
    reason: z
      .enum(['test_event', 'created_later', 'not_subscribed', 'filtered', 'changed_later'])
      .nullable()
      .describe(
        'Why it has no delivery, by the endpoint’s current settings. With `changed_later`, those settings match it.',
      ),
    failed_condition,
    can_replay: z.boolean().describe('Whether a replay of the event would go to this endpoint.'),
  })
  .meta({ id: 'EventRoute' });
export type EventRoute = z.infer<typeof EventRoute>;

const PreviewedEvent = z
  .object({ event_id: z.string(), type: z.string(), created_at: timestamp, matches: z.boolean(), failed_condition })
  .meta({ id: 'PreviewedEvent' });

export const routingRoutes = {
  'POST /v1/webhook_endpoints/{id}/preview_filter': {
    operationId: 'previewFilter',
    summary: 'Preview a filter',
    description:
      'Tests the filter on up to 20 of the merchant’s last 200 events, among the types that the endpoint subscribes to. It changes nothing.',
    access: 'merchant',
    scope: 'write',
    body: z.strictObject({ filter: filterInput }).meta({ id: 'FilterPreviewRequest' }),
    status: 200,
    response: z.object({ data: z.array(PreviewedEvent) }).meta({ id: 'FilterPreview' }),
  },
  'GET /v1/events/{id}/routing': {
    operationId: 'readEventRouting',
    summary: 'Explain where an event went',
    description: 'Has one entry for each of the merchant’s endpoints.',
    access: 'reader',
    scope: 'read',
    status: 200,
    response: z.object({ data: z.array(EventRoute) }).meta({ id: 'EventRouting' }),
  },
} as const satisfies RouteTable;
