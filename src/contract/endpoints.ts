import { z } from 'zod';
import { DISABLED_REASONS, HEALTH_STATES } from '../domain/enums.ts';
import { LIMITS } from '../domain/limits.ts';
import { AttemptError } from './deliveries.ts';
import { OAuth2Input, OAuth2Summary, TlsInput, TlsSummary } from './endpoint-security.ts';
import {
  allowNull,
  buildEnumSchema,
  buildIntegerSchema,
  buildNonEmptyTextSchema,
  buildPageSchema,
  buildQueryIntegerSchema,
  buildTextSchema,
  eventTypeName,
  limitEntryCount,
  PageQuery,
  queryBoolean,
  timestamp,
} from './fields.ts';
import type { RouteTable } from './route.ts';
import { FilterCondition, filterInput } from './routing.ts';

const EndpointFailure = z
  .object({ at: timestamp, response_code: z.int().nullable(), error: allowNull(AttemptError) })
  .meta({ id: 'EndpointFailure' });

const EndpointHealth = z
  .object({
    state: z.enum(HEALTH_STATES),
    success_rate: z.number().nullable().describe('From 0 to 1, over the last 100 attempts.'),
    p95_response_time_ms: z.int().nullable().describe('Over the responses among the last 100 attempts.'),
    consecutive_failures: z.int(),
    failing_since: timestamp.nullable(),
    last_failure: allowNull(EndpointFailure).describe('The last failed attempt to the current URL.'),
    secret_age_days: z.int(),
  })
  .meta({ id: 'EndpointHealth' });

export const Endpoint = z
  .object({
    id: z.string(),
    merchant_id: z.string(),
    url: z.string().describe('The URL without its user name and password.'),
    description: z.string(),
    events: z.array(z.string()),
    enabled: z.boolean(),
    disabled_reason: z.enum(DISABLED_REASONS).nullable(),
    disabled_at: timestamp.nullable(),
    paused: z.boolean(),
    ordered: z.boolean(),
    filter: z.array(FilterCondition).nullable(),
    tls: allowNull(TlsSummary),
    oauth2: allowNull(OAuth2Summary),
    headers: z.array(z.string()).describe('The names of the custom headers. Their values are write-only.'),
    basic_auth: z.boolean().describe('Whether the URL was set with credentials, which are sent as Basic auth.'),
    max_concurrency: z.int(),
    rate_limit: z.int().nullable(),
    secret_created_at: timestamp,
    previous_expires_at: timestamp.nullable().describe('When the rotation overlap ends. Null if none is active.'),
    health: EndpointHealth,
    version: z.int().describe('Increases with each update.'),
    created_at: timestamp,
  })
  .meta({ id: 'Endpoint' });
export type Endpoint = z.infer<typeof Endpoint>;

export const EndpointHour = z
  .object({
    hour: timestamp,
    successes: z.int(),
    failures: z.int(),
    mean_response_time_ms: z.int().nullable(),
  })
  .meta({ id: 'EndpointHour' });
export type EndpointHour = z.infer<typeof EndpointHour>;

const url = buildNonEmptyTextSchema(LIMITS.urlLength).describe('Credentials in the URL are sent as Basic auth.');

const secretInput = buildNonEmptyTextSchema(1024);

const headerValue = z.union([z.string(), z.literal(true)], 'must be a string, or true to retain the stored value');

const configurableFields = {
  description: buildTextSchema(500),
  events: limitEntryCount(
    LIMITS.subscriptions,
    z.array(eventTypeName).min(1, 'must contain at least one event type'),
  ).meta({
    maxItems: LIMITS.subscriptions,
    description: 'Event types, patterns such as `payment.*`, or `*`.',
  }),
  enabled: z.boolean(),
  paused: z.boolean().describe('While true, deliveries wait and keep their status.'),
  ordered: z.boolean().describe('Sends the events with one ordering key one at a time, in the order of acceptance.'),
  filter: allowNull(filterInput),
  tls: allowNull(TlsInput).describe('Replaces the client certificate and the CA. Null removes both.'),
  oauth2: allowNull(OAuth2Input).describe('Gets a bearer token for each request with the client-credentials grant.'),
  headers: limitEntryCount(LIMITS.customHeaders, z.record(z.string(), headerValue)).meta({
    maxProperties: LIMITS.customHeaders,
    description:
      'Replaces all custom headers. The value `true` retains a stored value, unless the URL’s origin changes.',
  }),
  max_concurrency: buildIntegerSchema(1, 128).describe('The maximum number of requests in flight. Defaults to 16.'),
  rate_limit: buildIntegerSchema(1, 10_000)
    .nullable()
    .describe('The maximum number of requests a second. Defaults to no limit.'),
};

const EndpointChanges = z
  .strictObject({
    url,
    ...configurableFields,
    basic_auth: z.literal(false).describe('Removes the stored credentials.'),
    expected_version: buildIntegerSchema(1, 2 ** 31).describe(
      'Returns 409 `edit_conflict` unless the endpoint has this `version`.',
    ),
  })
  .partial()
  .meta({ id: 'EndpointChanges' });
export type EndpointChanges = z.infer<typeof EndpointChanges>;

const NewEndpoint = z
  .strictObject({
    ...configurableFields,
    secret: secretInput.describe('An existing secret to import, in any format.'),
  })
  .partial()
  .extend({ url })
  .meta({ id: 'NewEndpoint' });
export type NewEndpoint = z.infer<typeof NewEndpoint>;

const CredentialComparison = z
  .object({
    secret_matches: z.boolean().describe('Whether `secret` is the current secret.'),
    previous_secret_matches: z
      .boolean()
      .describe('Whether `secret` is the previous secret of a rotation whose overlap has not ended.'),
    basic_auth_matches: z
      .boolean()
      .describe('Whether the credentials in `url` are the stored ones. Also true if neither exist.'),
    oauth2_secret_matches: z
      .boolean()
      .describe('Whether `oauth2_client_secret` is the stored one. Also true if neither exists.'),
  })
  .meta({ id: 'CredentialComparison' });
export type CredentialComparison = z.infer<typeof CredentialComparison>;

const secret = z.string().describe('The signing secret. It is returned only once.');

export const endpointRoutes = {
  'POST /v1/webhook_endpoints': {
    operationId: 'createEndpoint',
    summary: 'Create an endpoint',
    access: 'merchant',
    scope: 'write',
    body: NewEndpoint,
    status: 201,
    response: Endpoint.extend({ secret }).meta({ id: 'EndpointWithSecret' }),
  },
  'GET /v1/webhook_endpoints': {
    operationId: 'listEndpoints',
    summary: 'List endpoints',
    access: 'reader',
    scope: 'read',
    query: PageQuery.extend({
      health: buildEnumSchema(HEALTH_STATES).optional(),
      enabled: queryBoolean.optional(),
      paused: queryBoolean.optional(),
    }),
    status: 200,
    response: buildPageSchema('EndpointPage', Endpoint),
  },
  'GET /v1/webhook_endpoints/{id}': {
    operationId: 'readEndpoint',
    summary: 'Get an endpoint',
    access: 'reader',
    scope: 'read',
    status: 200,
    response: Endpoint,
  },
  'PATCH /v1/webhook_endpoints/{id}': {
    operationId: 'changeEndpoint',
    summary: 'Update an endpoint',
    description: 'The change applies from the next attempt. Enabling an endpoint resends nothing.',
    access: 'merchant',
    scope: 'write',
    body: EndpointChanges,
    status: 200,
    response: Endpoint,
  },
  'DELETE /v1/webhook_endpoints/{id}': {
    operationId: 'deleteEndpoint',
    summary: 'Delete an endpoint',
    access: 'merchant',
    scope: 'write',
    status: 204,
  },
  'GET /v1/webhook_endpoints/{id}/stats': {
    operationId: 'readEndpointAttemptsByHour',
    summary: 'Get an endpoint’s hourly statistics',
    description: 'One entry for each hour, oldest first, ending with the current hour.',
    access: 'reader',
    scope: 'read',
    query: z.strictObject({ hours: buildQueryIntegerSchema(1, LIMITS.chartedHours).default(24) }),
    status: 200,
    response: z.object({ data: z.array(EndpointHour) }).meta({ id: 'EndpointStats' }),
  },
  'POST /v1/webhook_endpoints/{id}/test': {
    operationId: 'sendTestEvent',
    summary: 'Send a test event',
    description: 'Sends `webhook.test` to this endpoint only, even if it is disabled. It is attempted once.',
    access: 'merchant',
    scope: 'write',
    status: 202,
    response: z.object({ event_id: z.string(), delivery_id: z.string() }).meta({ id: 'AcceptedTestEvent' }),
  },
  'POST /v1/webhook_endpoints/{id}/rotate_secret': {
    operationId: 'rotateSigningSecret',
    summary: 'Rotate the signing secret',
    description:
      'An overlap of 0 revokes all previous secrets immediately. Any other rotation during an overlap returns 409.',
    access: 'merchant',
    scope: 'write',
    body: z
      .strictObject({
        overlap_seconds: buildIntegerSchema(0, 604_800).default(86_400),
        secret: secretInput.optional().describe('The new secret, in any format. Defaults to a generated one.'),
      })
      .meta({ id: 'SecretRotation' }),
    status: 200,
    response: z.object({ secret, previous_expires_at: timestamp }).meta({ id: 'RotatedSecret' }),
  },
  'POST /v1/webhook_endpoints/{id}/expire_previous_secret': {
    operationId: 'endRotationOverlap',
    summary: 'End the rotation overlap',
    access: 'merchant',
    scope: 'write',
    status: 200,
    response: Endpoint,
  },
  'POST /v1/webhook_endpoints/{id}/compare_credentials': {
    operationId: 'compareEndpointCredentials',
    summary: 'Compare a secret and Basic auth credentials with the stored ones',
    description: 'Does not change the endpoint, and adds no audit log entry.',
    access: 'operator',
    scope: 'write',
    body: z
      .strictObject({
        secret: secretInput,
        url: url.optional().describe('A URL with Basic auth credentials. Only its credentials are compared.'),
        oauth2_client_secret: OAuth2Input.shape.client_secret.optional(),
      })
      .meta({ id: 'CandidateCredentials' }),
    status: 200,
    response: CredentialComparison,
  },
  'GET /api/v1/merchant/webhook': {
    operationId: 'readMerchantOldestEndpoint',
    summary: 'Get the merchant’s oldest endpoint',
    access: 'merchant',
    scope: 'read',
    status: 200,
    response: Endpoint,
  },
  'PUT /api/v1/merchant/webhook': {
    operationId: 'setMerchantWebhook',
    summary: 'Set the merchant’s webhook',
    description: 'Updates the oldest endpoint, or creates one for all events and returns its `secret` once.',
    access: 'merchant',
    scope: 'write',
    body: z
      .strictObject({ url, enabled: configurableFields.enabled.optional() })
      .meta({ id: 'MerchantWebhookChanges' }),
    status: 200,
    response: Endpoint.extend({ secret: secret.optional() }).meta({ id: 'MerchantWebhook' }),
  },
} as const satisfies RouteTable;
