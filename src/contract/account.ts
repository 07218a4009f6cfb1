import { z } from 'zod';
import { AUDIT_ACTIONS, KEY_SCOPES, MODES } from '../domain/enums.ts';
import { allowNull, buildPageSchema, PageQuery, SettingsPageQuery, timestamp } from './fields.ts';
import { Merchant } from './merchants.ts';
import type { RouteTable } from './route.ts';

export const Identity = z
  .object({
    role: z.enum(['operator', 'merchant']),
    merchant: allowNull(Merchant).describe('The merchant that the request is scoped to.'),
    scopes: z.array(z.enum(KEY_SCOPES)),
    manages_operator_keys: z.boolean().describe('Whether the key is one of `PAYHOOK_OPERATOR_KEY`.'),
    mode: z.enum(MODES),
    paused: z.boolean().describe('Whether sending is paused for the whole installation.'),
    expires_at: timestamp.nullable().describe('When the token of a sign-in link expires.'),
    workflows_url: z
      .string()
      .nullable()
      .describe(
        'For an operator key: append a slash and a delivery id to get the URL of its workflow in Temporal’s Web UI.',
      ),
  })
  .meta({ id: 'Identity' });
export type Identity = z.infer<typeof Identity>;

export const AuditEntry = z
  .object({
    id: z.string(),
    at: timestamp,
    merchant_id: z.string(),
    actor: z.string().describe('The id of a key or link, `operator:` and the key’s fingerprint, or `payhook`.'),
    actor_label: z.string().nullable().describe('The label or name of the actor’s key or link.'),
    action: z.enum(AUDIT_ACTIONS),
    target_id: z.string(),
    target_url: z
      .string()
      .nullable()
      .describe('The current URL without its query, if the target is an endpoint that exists.'),
    fields: z.array(z.string()).describe('The names of the fields that changed.'),
    details: z
      .record(z.string(), z.union([z.boolean(), z.string(), z.array(z.string()), z.null()]))
      .describe('Values that are not secret, such as the new `enabled` or a key’s `scopes`.'),
  })
  .meta({ id: 'AuditEntry' });
export type AuditEntry = z.infer<typeof AuditEntry>;

export const accountRoutes = {
  'GET /v1/me': {
    operationId: 'readWhoKeyBelongsTo',
    summary: 'Get the API key’s identity',
    access: 'reader',
    scope: 'read',
    status: 200,
    response: Identity,
  },
  'GET /v1/egress_ips': {
    operationId: 'listAddressesThatWebhooksComeFrom',
    summary: 'List the egress IP addresses',
    access: 'reader',
    scope: 'read',
    query: SettingsPageQuery,
    status: 200,
    response: buildPageSchema('EgressIpPage', z.string()),
  },
  'GET /v1/audit_log': {
    operationId: 'listWhoChangedWhat',
    summary: 'List audit log entries',
    access: 'reader',
    scope: 'read',
    query: PageQuery,
    status: 200,
    response: buildPageSchema('AuditEntryPage', AuditEntry),
  },
} as const satisfies RouteTable;
