import { OpenAPIRegistry, OpenApiGeneratorV31, type RouteConfig } from '@asteasolutions/zod-to-openapi';
import { z } from 'zod';
import { REQUEST_EXAMPLES } from '../contract/examples.ts';
import { ErrorBody } from '../contract/fields.ts';
import { type RouteName, routeGroups } from '../contract/index.ts';
import { VERSION } from '../contract/package.ts';
import type { Route } from '../contract/route.ts';
import { WebhookEvent, WebhookHeaders } from '../contract/webhook.ts';

const ERROR_CODES = {
  400: [
    'invalid_request',
    'invalid_json',
    'invalid_url',
    'blocked_address',
    'header_values_required',
    'credentials_required',
    'unknown_event_type',
    'limit_exceeded',
    'merchant_required',
  ],
  401: ['unauthorized'],
  403: ['forbidden', 'insufficient_scope', 'live_mode'],
  404: ['not_found'],
  409: [
    'event_conflict',
    'idempotency_key_reused',
    'merchant_exists',
    'key_in_use',
    'rotation_in_progress',
    'recovery_in_progress',
    'edit_conflict',
    'paused',
    'endpoint_disabled',
    'endpoint_deleted',
    'no_endpoint',
  ],
  410: ['cursor_expired'],
  413: ['payload_too_large'],
  429: ['rate_limited'],
  500: ['internal_error'],
  503: ['store_unavailable'],
};

const INTRODUCTION = [
  'Publish payment events and manage their delivery.',
  'Send an API key as `Authorization: Bearer <key>`. A merchant key is scoped to its merchant. An operator key is ' +
    'scoped to the merchant in the `Payhook-Merchant` header, and without that header it reads all merchants’ data.',
  'Request bodies are parsed as JSON, regardless of `Content-Type`. An error is ' +
    '`{"error":{"code","message","param"}}`, where `param` names the invalid field. A 4xx response means that ' +
    'nothing changed. A merchant over its rate limit gets 429 with `Retry-After`.',
  `The error codes, by status: ${Object.entries(ERROR_CODES)
    .map(([status, codes]) => `${status} \`${codes.join('`, `')}\``)
    .join('; ')}.`,
  'A list is `{"data":[…],"next_cursor":…}`, newest first. Pass `next_cursor` as `cursor` until it is null: a page ' +
    'before the last may have fewer than `limit` items.',
  'Every POST accepts an `Idempotency-Key`. For 24 hours, the same request with the same key returns the stored ' +
    'response and has no further effect. A different request with that key returns 409.',
  'Later versions may add fields to responses. Clients must ignore fields that they do not recognize.',
].join('\n\n');

const ACCESS_DESCRIPTIONS: Record<Route['access'], string> = {
  root: 'Requires a key of `PAYHOOK_OPERATOR_KEY`.',
  operator: 'Requires an operator key.',
  merchant: 'Requires a merchant key, or an operator key with `Payhook-Merchant`.',
  reader: 'Requires a merchant key or an operator key, which reads all merchants’ data without `Payhook-Merchant`.',
};

const describeAccess = ({ access, scope }: Pick<Route, 'access' | 'scope'>): string =>
  `${ACCESS_DESCRIPTIONS[access]} Scope: \`${scope}\`.`;

const STATUS_DESCRIPTIONS = { 200: 'OK', 201: 'Created', 202: 'Accepted', 204: 'No Content' };

const MERCHANT_HEADER = {
  'Payhook-Merchant': z.string().optional().describe('With an operator key: the merchant to scope the request to.'),
};
const IDEMPOTENCY_HEADER = {
  'Idempotency-Key': z.string().optional().describe('For 24 hours, a retry with this key gets the stored response.'),
};

const MONITORING_TAG = 'Operations';
const WEBHOOK_TAG = 'Webhooks';

const MONITORING_OPERATIONS: Omit<RouteConfig, 'method'>[] = [
  {
    path: '/healthz',
    operationId: 'checkLiveness',
    summary: 'Check liveness',
    security: [],
    responses: { 200: { description: 'The process is running.' } },
  },
  {
    path: '/readyz',
    operationId: 'checkReadiness',
    summary: 'Check readiness',
    security: [],
    responses: {
      200: {
        description:
          'The `status` is `ok`, or `not_delivering` if the process cannot reach Temporal or has an outdated ' +
          'encryption key. Such a process still accepts events, which a 503 would prevent.',
      },
      503: {
        description:
          'The process is starting, or the database is unavailable. `payhook worker`, which accepts no events, also ' +
          'responds with 503 and the error code `not_delivering` while it cannot deliver.',
      },
    },
  },
  {
    path: '/metrics',
    operationId: 'readMetrics',
    summary: 'Get the metrics',
    'x-access': 'operator',
    description: describeAccess({ access: 'operator', scope: 'metrics' }),
    responses: { 200: { description: 'The metrics, in Prometheus text format.' } },
  },
];

const buildJsonContent = (schema: z.ZodType, example?: object) => ({
  content: { 'application/json': { schema, example } },
});

const WEBHOOK_OPERATION: RouteConfig = {
  method: 'post',
  path: 'event',
  tags: [WEBHOOK_TAG],
  operationId: 'receiveEvent',
  summary: 'Receive an event',
  description:
    'Payhook sends this request to each enabled endpoint that subscribes to the event’s type. Verify a signature ' +
    'against the raw body before parsing it. An event can arrive more than once and, unless the endpoint is `ordered`, out of order.',
  security: [],
  request: { headers: WebhookHeaders, body: { required: true, ...buildJsonContent(WebhookEvent) } },
  responses: {
    '2XX': { description: 'The event is delivered.' },
    410: { description: 'The delivery fails and the endpoint is disabled.' },
    '4XX': { description: 'Retried. By default the third 4xx other than 408, 425 and 429 fails the delivery.' },
    default: { description: 'Retried. Redirects are not followed.' },
  },
};

function buildOperation(tag: string, routeName: string, route: Route): RouteConfig {
  const { operationId, summary, description, access, query, body, status, unchangedDescription, response } = route;
  const [method, path] = routeName.split(' ') as [string, string];
  const pathParameters = path.matchAll(/\{(\w+)\}/g).map(([, name]) => [name, z.string()]);
  const responseContent = route.download
    ? { content: { [route.download.contentType]: { schema: z.string() } } }
    : response && buildJsonContent(response);
  return {
    method: method.toLowerCase() as RouteConfig['method'],
    path,
    tags: [tag],
    operationId,
    summary,
    'x-scope': route.scope,
    'x-access': access,
    description: [description, describeAccess(route)].filter(Boolean).join(' '),
    request: {
      params: z.object(Object.fromEntries(pathParameters)),
      query,
      headers: z.object({
        ...((access === 'merchant' || access === 'reader') && MERCHANT_HEADER),
        ...(method === 'POST' && IDEMPOTENCY_HEADER),
      }),
      // The API parses an absent body as `{}`.
      body: body && {
        required: !body.safeParse({}).success,
        ...buildJsonContent(body, REQUEST_EXAMPLES[routeName as RouteName]),
      },
    },
    responses: {
      [status]: { description: STATUS_DESCRIPTIONS[status], ...responseContent },
      ...(unchangedDescription && { 200: { description: unchangedDescription, ...responseContent } }),
      default: { description: 'An error.', ...buildJsonContent(ErrorBody) },
    },
  };
}

/** Generates the OpenAPI 3.1 document from the schemas that validate requests. */
export function buildOpenApiDocument(): object {
  const registry = new OpenAPIRegistry();
  const securityScheme = registry.registerComponent('securitySchemes', 'key', { type: 'http', scheme: 'bearer' });
  for (const [tag, group] of Object.entries(routeGroups)) {
    for (const [name, route] of Object.entries(group)) registry.registerPath(buildOperation(tag, name, route));
  }
  for (const operation of MONITORING_OPERATIONS) {
    registry.registerPath({ method: 'get', tags: [MONITORING_TAG], ...operation });
  }
  registry.registerWebhook(WEBHOOK_OPERATION);

  return new OpenApiGeneratorV31(registry.definitions).generateDocument({
    openapi: '3.1.0',
    info: { title: 'Payhook', version: VERSION, description: INTRODUCTION },
    tags: [...Object.keys(routeGroups), MONITORING_TAG, WEBHOOK_TAG].map((name) => ({ name })),
    security: [{ [securityScheme.name]: [] }],
  });
}
