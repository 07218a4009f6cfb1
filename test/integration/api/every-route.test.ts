import { randomUUID } from 'node:crypto';
import { Validator } from '@seriousme/openapi-schema-validator';
import { describe, expect } from 'vitest';
import { REQUEST_EXAMPLES } from '../../../src/contract/examples.ts';
import { KEY_SCOPES } from '../../../src/domain/enums.ts';
import { expectSuccess } from '../../support/api.ts';
import { test } from './fixtures.ts';
import { createResponseValidator, ROUTES, seedResources } from './route-samples.ts';
import { expectedError, listAll } from './support.ts';

// Defined independently of the route table, so that a wrong `access` there fails a test.
const OPERATOR_ONLY_PATTERN =
  /\/v1\/(merchants|backlog|operator_keys|pause|resume)|^POST \/v1\/events(\/batch)?$|^DELETE \/v1\/events|\/compare_credentials$/;
const operatorRoutes = ROUTES.filter(({ name }) => OPERATOR_ONLY_PATTERN.test(name));
const merchantRoutes = ROUTES.filter(({ name }) => !OPERATOR_ONLY_PATTERN.test(name));

function getRequiredScope({ name, method }) {
  if (name.includes('/operator_keys')) return undefined;
  if (/^POST \/v1\/events(\/batch)?$/.test(name)) return 'publish';
  if (/^DELETE \/v1\/(events|merchants)\/\{id\}$/.test(name)) return 'erase';
  return method === 'GET' ? 'read' : 'write';
}

const containsAnyId = (ids: string[], value: unknown) => ids.some((id) => JSON.stringify(value).includes(id));

describe('every route', () => {
  test('rejects a missing, unknown or revoked key', async ({ payhook: { operator }, payhook, receiver }) => {
    const { merchant, sendRequest } = await seedResources(payhook, receiver.url);
    const revoked = await expectSuccess(operator.post(`/v1/merchants/${merchant.id}/keys`));
    await expectSuccess(operator.delete(`/v1/merchants/${merchant.id}/keys/${revoked.id}`));

    for (const route of ROUTES) {
      for (const key of [undefined, 'unknown', revoked.api_key]) {
        const response = await sendRequest(operator.withKey(key), route, { 'Payhook-Merchant': merchant.id });
        expect(response, route.name).toMatchObject(expectedError(401));
      }
    }
  });

  test('that is operator-only rejects a merchant key, even for its own resources', async ({ payhook, receiver }) => {
    const { merchant, sendRequest } = await seedResources(payhook, receiver.url);

    for (const route of operatorRoutes)
      expect(await sendRequest(merchant, route), route.name).toMatchObject(expectedError(403));
  });

  test('treats another merchant’s id as nonexistent, and neither exposes nor changes its data', async ({
    payhook,
    merchant: otherMerchant,
    receiver,
  }) => {
    const { merchant, ids, sendRequest, buildRequest } = await seedResources(payhook, receiver.url);
    const readState = () =>
      Promise.all(['audit_log', 'events', 'webhook_endpoints'].map((name) => listAll(merchant, `/v1/${name}`)));
    const before = await readState();
    const replaceIds = (text: string) => ids.reduce((rest, id) => rest.replaceAll(id, 'none'), text);

    for (const [api, reachable] of [
      [otherMerchant, merchantRoutes],
      // The list of merchants and the operator keys are the operator's, whoever it acts for.
      [
        payhook.operator.asMerchant(otherMerchant.id),
        ROUTES.filter(({ name }) => !/^GET \/v1\/merchants$|operator_keys/.test(name)),
      ],
    ]) {
      for (const route of reachable) {
        const response = await sendRequest(api, route);
        // An error may quote an id from the request's body, which tells the caller nothing new.
        const unsentIds = ids.filter((id) => !containsAnyId([id], buildRequest(route).body ?? {}));
        expect(containsAnyId(unsentIds, response.text), route.name).toBe(false);
        if (!containsAnyId(ids, buildRequest(route))) continue;

        const { path, body } = JSON.parse(replaceIds(JSON.stringify(buildRequest(route))));
        const { text } = await api.request(route.method, path, body);
        expect([response.status, replaceIds(response.text)], route.name).toEqual([404, text]);
      }
    }
    for (const route of merchantRoutes) {
      const response = await sendRequest(otherMerchant, route, { 'Payhook-Merchant': merchant.id });
      expect(response, route.name).toMatchObject(expectedError(404, { param: 'Payhook-Merchant' }));
      const { text } = await sendRequest(otherMerchant, route, { 'Payhook-Merchant': 'none' });
      expect(replaceIds(response.text), route.name).toBe(text);
    }
    expect(await readState()).toEqual(before);
  });

  test('allows an operator key to read across merchants, and to write only with Payhook-Merchant', async ({
    payhook,
    receiver,
  }) => {
    const { sendRequest } = await seedResources(payhook, receiver.url);

    for (const route of merchantRoutes) {
      const isCrossMerchantRead = route.method === 'GET' && !/merchant\/webhook|event_feed/.test(route.name);
      if (route.name.startsWith('POST /v1/recoveries')) continue;
      expect(await sendRequest(payhook.operator, route), route.name).toMatchObject(
        isCrossMerchantRead
          ? { status: 200 }
          : expectedError(400, { code: 'merchant_required', param: 'Payhook-Merchant' }),
      );
    }
  });

  test.for(['its own key', 'Payhook-Merchant'])(
    'responds to a valid request with %s as documented, and identically to a repeated POST',
    async (caller, { payhook, receiver }) => {
      const findSchemaViolation = await createResponseValidator(payhook);
      const shared = await seedResources(payhook, receiver.url);

      for (const route of ROUTES) {
        const { merchant, sendRequest } =
          route.method === 'DELETE' ? await seedResources(payhook, receiver.url) : shared;
        const own = operatorRoutes.includes(route) ? payhook.operator : merchant;
        const api = caller === 'its own key' ? own : payhook.operator.asMerchant(merchant.id);
        const key = { 'Idempotency-Key': randomUUID() };
        const { status, text, body } = await sendRequest(api, route, key);

        expect([status, findSchemaViolation(route, { status, body })], route.name).toEqual([route.status, null]);
        if (route.method === 'POST')
          expect(await sendRequest(api, route, key), route.name).toMatchObject({ status, text });
      }
    },
  );

  test('requires exactly its scope, of an operator key and of a merchant key', async ({
    payhook: { operator },
    payhook,
    receiver,
  }) => {
    const { merchant, buildRequest } = await seedResources(payhook, receiver.url);
    // The request is malformed, so that one that is authorized changes nothing.
    const sendInvalid = (api, route) => api.request(route.method, `${buildRequest(route).path}?unknown=1`);

    for (const scope of KEY_SCOPES) {
      const { api_key } = await expectSuccess(operator.post('/v1/operator_keys', { name: scope, scopes: [scope] }));
      const callers = [[operator.withKey(api_key).asMerchant(merchant.id), ROUTES]];
      if (scope === 'read' || scope === 'write') {
        const key = await expectSuccess(operator.post(`/v1/merchants/${merchant.id}/keys`, { scopes: [scope] }));
        callers.push([operator.withKey(key.api_key), merchantRoutes]);
      }
      for (const [api, routes] of callers) {
        for (const route of routes) {
          const expected =
            getRequiredScope(route) === scope ? expectedError(400) : expectedError(403, { code: 'insufficient_scope' });
          expect(await sendInvalid(api, route), `${route.name} with ${scope}`).toMatchObject(expected);
        }
      }
      expect((await operator.withKey(api_key).get('/metrics')).status).toBe(scope === 'metrics' ? 200 : 403);
    }
  });

  test('that takes a body has an example that it accepts', () => {
    for (const { name, body } of ROUTES.filter(({ body }) => body)) {
      expect(body.safeParse(REQUEST_EXAMPLES[name]).error, name).toBeUndefined();
    }
  });

  test('is in the OpenAPI document, which is valid', async ({ payhook }) => {
    const document = await expectSuccess(payhook.operator.get('/openapi.json'));
    const operations = Object.entries(document.paths).flatMap(([path, methods]) =>
      Object.entries(methods).map(([method, { operationId }]) => [`${method.toUpperCase()} ${path}`, operationId]),
    );

    expect(await new Validator().validate(document)).toEqual({ valid: true });
    expect(operations.map(([name]) => name).sort()).toEqual(
      [...ROUTES.map(({ name }) => name), 'GET /healthz', 'GET /readyz', 'GET /metrics'].sort(),
    );
    expect(new Set(operations.map(([, operationId]) => operationId)).size).toBe(operations.length);
  });
});
