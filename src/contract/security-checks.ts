import { z } from 'zod';
import { SECURITY_CHECK_NAMES } from '../domain/enums.ts';
import { buildPageSchema, PageQuery, timestamp } from './fields.ts';
import type { RouteTable } from './route.ts';

const CheckResult = z
  .object({
    name: z.enum(SECURITY_CHECK_NAMES),
    response_code: z.int().nullable().describe('Null if there was no response, which does not pass.'),
    passed: z.boolean(),
  })
  .meta({ id: 'SecurityCheckResult' });

export const SecurityCheck = z
  .object({
    id: z.string(),
    endpoint_id: z.string(),
    status: z.enum(['running', 'completed']),
    checks: z.array(CheckResult).describe('One for each request so far.'),
    created_at: timestamp,
  })
  .meta({ id: 'SecurityCheck' });
export type SecurityCheck = z.infer<typeof SecurityCheck>;

export const securityCheckRoutes = {
  'POST /v1/webhook_endpoints/{id}/security_check': {
    operationId: 'startSecurityCheck',
    summary: 'Check that a receiver rejects forgeries',
    description:
      'Sends one valid `webhook.test`, which must get a 2xx, and four forged ones, which must not. The endpoint’s health ' +
      'and state do not change. If a check is running, it returns that one.',
    access: 'merchant',
    scope: 'write',
    status: 202,
    response: SecurityCheck,
  },
  'GET /v1/webhook_endpoints/{id}/security_checks': {
    operationId: 'listSecurityChecks',
    summary: 'List an endpoint’s security checks',
    access: 'reader',
    scope: 'read',
    query: PageQuery,
    status: 200,
    response: buildPageSchema('SecurityCheckPage', SecurityCheck),
  },
  'GET /v1/security_checks/{id}': {
    operationId: 'readSecurityCheck',
    summary: 'Get a security check',
    access: 'reader',
    scope: 'read',
    status: 200,
    response: SecurityCheck,
  },
} as const satisfies RouteTable;
