import { z } from 'zod';
import { RECOVERY_STATUSES } from '../domain/enums.ts';
import { buildEnumSchema, buildPageSchema, id, PageQuery, timestamp, timestampInput } from './fields.ts';
import type { RouteTable } from './route.ts';

const countFields = {
  total: z.int().describe('The number of deliveries that it matched.'),
  excluded: z.int().describe('The number of deliveries that it left out because their endpoint is disabled.'),
};

const RecoveryEstimate = z
  .object({
    ...countFields,
    oldest_created_at: timestamp.nullable().describe('When the oldest matched or excluded delivery was created.'),
  })
  .meta({ id: 'RecoveryEstimate' });
export type RecoveryEstimate = z.infer<typeof RecoveryEstimate>;

const rangeFields = { since: timestampInput, until: timestampInput.optional() };

export const Recovery = z
  .object({
    id: z.string(),
    merchant_id: z.string().nullable().describe('Null if it covers all merchants.'),
    endpoint_id: z.string().nullable().describe('Null if it covers all enabled endpoints.'),
    status: z
      .enum(RECOVERY_STATUSES)
      .describe('`stopped` means that the endpoint was disabled or deleted before it completed.'),
    since: timestamp,
    until: timestamp,
    ...countFields,
    replayed: z.int().describe('The number of matched deliveries that have had their attempt.'),
    delivered: z.int().describe('The number of those attempts that got a 2xx.'),
    failed: z.int().describe('The number that did not. Their deliveries are retried as usual.'),
    created_at: timestamp,
  })
  .meta({ id: 'Recovery' });
export type Recovery = z.infer<typeof Recovery>;

export const recoveryRoutes = {
  'POST /v1/webhook_endpoints/{id}/recover': {
    operationId: 'recoverTimeRange',
    summary: 'Recover a time range',
    description:
      'Replays each FAILED, SKIPPED or RETRYING delivery that was created, failed or skipped in the range, within ' +
      'the endpoint’s limits. Test events are excluded. Returns 409 if the range overlaps a running recovery.',
    access: 'merchant',
    scope: 'write',
    body: z.strictObject(rangeFields).meta({ id: 'NewRecovery' }),
    status: 202,
    response: Recovery,
  },
  'POST /v1/recoveries': {
    operationId: 'recoverAllEndpoints',
    summary: 'Recover a time range on all endpoints',
    description:
      'As the recovery of one endpoint, for every enabled endpoint that the key can read. Live deliveries go first.',
    access: 'reader',
    scope: 'write',
    body: z
      .strictObject({
        ...rangeFields,
        merchant_id: id.optional().describe('Recover only this merchant’s endpoints.'),
        endpoint_id: id.optional().describe('Recover only this endpoint.'),
        dry_run: z.boolean().optional().describe('Only count the deliveries.'),
      })
      .meta({ id: 'NewBulkRecovery' }),
    status: 202,
    unchangedDescription: 'The estimate of a dry run.',
    response: z.union([Recovery, RecoveryEstimate]),
  },
  'GET /v1/recoveries': {
    operationId: 'listRecoveries',
    summary: 'List recoveries',
    description: 'A recovery across all merchants is listed only to an operator key without `Payhook-Merchant`.',
    access: 'reader',
    scope: 'read',
    query: PageQuery.extend({ status: buildEnumSchema(RECOVERY_STATUSES).optional() }),
    status: 200,
    response: buildPageSchema('RecoveryPage', Recovery),
  },
  'POST /v1/recoveries/{id}/cancel': {
    operationId: 'cancelRecovery',
    summary: 'Cancel a recovery',
    description:
      'Each delivery that has not had its replay returns to its earlier status. A recovery that has ended is unchanged.',
    access: 'reader',
    scope: 'write',
    status: 200,
    response: Recovery,
  },
  'GET /v1/recoveries/{id}': {
    operationId: 'readRecoveryProgress',
    summary: 'Get a recovery’s progress',
    access: 'reader',
    scope: 'read',
    status: 200,
    response: Recovery,
  },
} as const satisfies RouteTable;
