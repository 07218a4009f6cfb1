import { Validator } from '@seriousme/openapi-schema-validator';
import { Ajv2020 } from 'ajv/dist/2020.js';
import formats from 'ajv-formats';
import { expect, test } from 'vitest';
import { buildOpenApiDocument } from '../../../src/api/openapi.ts';
import { buildBody, buildHeaders } from '../../../src/signing/request.ts';

/** The ids in release 0.1.0, after which generated clients name their methods. */
const RELEASED_OPERATION_IDS = {
  'POST /v1/events': 'publishEvent',
  'GET /v1/events': 'listEvents',
  'POST /v1/events/batch': 'publishBatchOfEvents',
  'GET /v1/events/{id}': 'readEvent',
  'DELETE /v1/events/{id}': 'eraseEvent',
  'POST /v1/events/{id}/replay': 'replayEvent',
  'POST /api/v1/webhooks/resend': 'resendEvent',
  'GET /v1/event_types': 'listEventTypes',
  'POST /v1/webhook_endpoints': 'createEndpoint',
  'GET /v1/webhook_endpoints': 'listEndpoints',
  'GET /v1/webhook_endpoints/{id}': 'readEndpoint',
  'PATCH /v1/webhook_endpoints/{id}': 'changeEndpoint',
  'DELETE /v1/webhook_endpoints/{id}': 'deleteEndpoint',
  'GET /v1/webhook_endpoints/{id}/stats': 'readEndpointAttemptsByHour',
  'POST /v1/webhook_endpoints/{id}/test': 'sendTestEvent',
  'POST /v1/webhook_endpoints/{id}/rotate_secret': 'rotateSigningSecret',
  'POST /v1/webhook_endpoints/{id}/expire_previous_secret': 'endRotationOverlap',
  'POST /v1/webhook_endpoints/{id}/recover': 'recoverTimeRange',
  'GET /v1/recoveries/{id}': 'readRecoveryProgress',
  'GET /api/v1/merchant/webhook': 'readMerchantOldestEndpoint',
  'PUT /api/v1/merchant/webhook': 'setMerchantWebhook',
  'GET /v1/deliveries': 'listDeliveries',
  'GET /v1/webhook_endpoints/{id}/deliveries': 'listEndpointDeliveries',
  'GET /v1/deliveries/{id}': 'readDeliveryAndItsAttempts',
  'POST /v1/deliveries/{id}/replay': 'replayDelivery',
  'POST /v1/deliveries/{id}/cancel': 'cancelDelivery',
  'GET /api/v1/webhooks/deliveries/{event_id}': 'readEventDeliveryStatus',
  'POST /v1/merchants': 'createMerchant',
  'GET /v1/merchants': 'listMerchants',
  'GET /v1/merchants/{id}': 'readMerchant',
  'DELETE /v1/merchants/{id}': 'eraseMerchant',
  'POST /v1/merchants/{id}/keys': 'addApiKey',
  'GET /v1/merchants/{id}/keys': 'listApiKeys',
  'DELETE /v1/merchants/{id}/keys/{key_id}': 'revokeApiKey',
  'POST /v1/merchants/{id}/sign_in_links': 'createConsoleSignInLink',
  'GET /v1/me': 'readWhoKeyBelongsTo',
  'GET /v1/egress_ips': 'listAddressesThatWebhooksComeFrom',
  'GET /v1/audit_log': 'listWhoChangedWhat',
  'GET /v1/backlog': 'readBacklog',
  'GET /healthz': 'checkLiveness',
  'GET /readyz': 'checkReadiness',
  'GET /metrics': 'readMetrics',
};

const document = JSON.parse(JSON.stringify(buildOpenApiDocument()));
const { schemas } = document.components;
const operations = Object.entries(document.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, operation]) => ({ ...operation, name: `${method.toUpperCase()} ${path}` })),
);

/** Yields `node` and each nested object with its path, following each `$ref` to its component. */
function* walkNodes(node, path = '') {
  if (typeof node !== 'object' || node === null) return;
  yield { node, path };
  if (node.$ref) yield* walkNodes(schemas[node.$ref.split('/').at(-1)], node.$ref);
  for (const [key, child] of Object.entries(node)) yield* walkNodes(child, `${path}/${key}`);
}

const findPaths = (root, predicate) => [
  ...new Set(
    walkNodes(root)
      .filter(predicate)
      .map(({ path }) => path),
  ),
];

function matchesSchema(schemaName, value) {
  const ajv = formats.default(new Ajv2020({ strict: false })).addSchema(document, 'api');
  return ajv.validate(`api#/components/schemas/${schemaName}`, value);
}

test('the document is valid OpenAPI', async () => {
  expect(await new Validator().validate(structuredClone(document))).toEqual({ valid: true });
});

test('operation ids are unique, and released ids are unchanged', () => {
  const ids = Object.fromEntries(operations.map(({ name, operationId }) => [name, operationId]));
  expect(ids).toMatchObject(RELEASED_OPERATION_IDS);
  expect(new Set(Object.values(ids)).size).toBe(operations.length);
});

test('every object schema is a named component', () => {
  const isInlineObject = ({ node, path }) => node.properties && !/^#\/components\/schemas\/\w+$/.test(path);
  expect(findPaths([document.paths, document.webhooks], isInlineObject)).toEqual([]);
});

test('response schemas allow unknown fields, and request schemas reject them', () => {
  const responses = [...operations.map(({ responses }) => responses), document.webhooks];
  expect(findPaths(responses, ({ node }) => node.additionalProperties === false)).toEqual([]);
  const requests = operations.map(({ requestBody }) => requestBody);
  expect(findPaths(requests, ({ node }) => node.properties && node.additionalProperties !== false)).toEqual([]);
});

test('a nullable reference accepts null, and the referenced component does not', () => {
  const identity = {
    role: 'operator',
    merchant: null,
    scopes: ['read'],
    manages_operator_keys: false,
    mode: 'live',
    paused: false,
    expires_at: null,
    workflows_url: null,
  };
  expect(matchesSchema('Identity', identity)).toBe(true);
  expect(Object.keys(schemas).filter((name) => schemas[name].type !== 'object')).toEqual([]);
  expect(findPaths(document.paths, ({ node }) => node.allOf)).toEqual([]);
});

test('a request body is required only if it has a required field', () => {
  const isBodyRequired = (path) => document.paths[path].post.requestBody.required;
  expect(['/v1/events', '/v1/webhook_endpoints/{id}/rotate_secret'].map(isBodyRequired)).toEqual([true, false]);
});

test('the webhooks section matches the request that Payhook sends', () => {
  const body = buildBody({ id: 'evt_1', type: 'payment.paid', occurredAt: 0, data: '{}' });
  const headers = buildHeaders({ eventId: 'evt_1', body, secret: 's', deliveryId: 'dlv_1', number: 1, userAgent: '' });
  const event = JSON.parse(body.toString());

  expect(matchesSchema('WebhookEvent', event)).toBe(true);
  expect(schemas.WebhookEvent.required).toEqual(Object.keys(event));
  expect(document.webhooks.event.post.parameters.map(({ name }) => name).sort()).toEqual(
    Object.keys(headers)
      .filter((name) => /^(x|webhook)-/i.test(name))
      .sort(),
  );
});
