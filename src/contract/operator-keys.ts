import { z } from 'zod';
import { KEY_SCOPES } from '../domain/enums.ts';
import { buildNonEmptyTextSchema, buildPageSchema, PageQuery, timestamp } from './fields.ts';
import { buildScopesSchema } from './merchants.ts';
import type { RouteTable } from './route.ts';

export const OperatorKey = z
  .object({
    id: z.string(),
    name: z.string(),
    scopes: z.array(z.enum(KEY_SCOPES)),
    hint: z.string().describe('The last characters of the key, for identification.'),
    created_at: timestamp,
  })
  .meta({ id: 'OperatorKey' });
export type OperatorKey = z.infer<typeof OperatorKey>;

export const operatorKeyRoutes = {
  'POST /v1/operator_keys': {
    operationId: 'createOperatorKey',
    summary: 'Create a scoped operator key',
    access: 'root',
    scope: 'write',
    body: z
      .strictObject({ name: buildNonEmptyTextSchema(200), scopes: buildScopesSchema(KEY_SCOPES) })
      .meta({ id: 'NewOperatorKey' }),
    status: 201,
    response: OperatorKey.extend({ api_key: z.string().describe('Returned only once. Payhook stores its hash.') }).meta(
      { id: 'CreatedOperatorKey' },
    ),
  },
  'GET /v1/operator_keys': {
    operationId: 'listOperatorKeys',
    summary: 'List the scoped operator keys',
    access: 'root',
    scope: 'read',
    query: PageQuery,
    status: 200,
    response: buildPageSchema('OperatorKeyPage', OperatorKey),
  },
  'DELETE /v1/operator_keys/{id}': {
    operationId: 'revokeOperatorKey',
    summary: 'Revoke a scoped operator key',
    description: 'Other processes accept it for publishing for at most one more second.',
    access: 'root',
    scope: 'write',
    status: 204,
  },
} as const satisfies RouteTable;
