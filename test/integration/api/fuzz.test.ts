import * as fc from 'fast-check';
import { describe, expect } from 'vitest';
import { test } from './fixtures.ts';
import { createResponseValidator, ROUTES, seedResources } from './route-samples.ts';
import { buildEvent } from './support.ts';

const SEED = 20_270_104;
const BASE_RUN_COUNT = 20;

const text = fc.oneof(
  fc.string({ unit: 'binary', maxLength: 8 }),
  fc.stringMatching(/^[\w-]{1,26}$/),
  fc.constantFrom('', ' ', '\0', 'a\0b', '\ud800', '%', '\\', "'", '$&', '__proto__', 'constructor', 'é'.repeat(300)),
  fc.constantFrom('*', 'payment.*', 'payment.paid', 'FAILED', 'operator', 'z'.repeat(26), '-1', '1e3', '250'),
  fc.constantFrom('1970-01-01T00:00:00Z', '1970-01-01T00:00+01', '9999-12-31T23:59:59.9999Z', '2027-01-04T24:00:60Z'),
);
const value = fc.oneof(
  { weight: 3, arbitrary: text },
  fc.constantFrom(0, -1, 1, 0.5, 128, 2 ** 31, 2 ** 53, 1e308, true, false, null),
  fc.array(text, { maxLength: 3 }),
  fc.dictionary(text, fc.oneof(text, fc.jsonValue({ maxDepth: 2 })), { maxKeys: 3 }),
);

/** Generates one or two fields, which are usually fields of `schema`. */
const buildFields = (schema, values) => {
  const known = Object.keys(schema?.shape ?? {});
  const name = known.length > 0 ? fc.oneof({ weight: 9, arbitrary: fc.constantFrom(...known) }, text) : text;
  return fc.dictionary(name, values, { minKeys: 1, maxKeys: 2 });
};

const encodePathSegment = (part: string) => encodeURIComponent(part.toWellFormed());

/** Generates valid requests in which the query, a header, a path parameter or the body is replaced. */
function buildInvalidRequests(route, { path, body }, url: string) {
  const requests = [
    buildFields(route.query, text).map((query) => ({ path: `${path}?${new URLSearchParams(query)}`, body })),
    fc.stringMatching(/^[!-~\x80-\xff]{0,12}$/).map((id) => ({
      path,
      body,
      headers: { [id.length % 2 ? 'Payhook-Merchant' : 'Idempotency-Key']: id },
    })),
  ];
  if (route.template.includes('{')) {
    requests.push(
      text.map((id) => ({ path: route.template.replace(/\{\w+\}/g, () => `x${encodePathSegment(id)}`), body })),
    );
  }
  if (route.body) {
    const withFields = buildFields(route.body, value).map((fields) => {
      // An accepted URL receives requests, so it must point to this test's receiver.
      const urlOverride = typeof fields.url === 'string' ? { url: `${url}/${fields.url}` } : {};
      return { path, body: { ...body, ...fields, ...urlOverride } };
    });
    requests.push({ weight: 6, arbitrary: withFields });
  }
  if (route.method !== 'GET') requests.push(fc.uint8Array({ maxLength: 8 }).map((bytes) => ({ path, body: bytes })));
  return fc.oneof(...requests);
}

describe('fuzzed input', () => {
  test('gets a documented response from every route, and never a 5xx', async ({ payhook, receiver }) => {
    const findSchemaViolation = await createResponseValidator(payhook);
    const shared = await seedResources(payhook, receiver.url);

    for (const [index, route] of ROUTES.entries()) {
      const { merchant, buildRequest } =
        route.method === 'DELETE' ? await seedResources(payhook, receiver.url) : shared;
      const api = payhook.operator.asMerchant(merchant.id);
      const fieldCount = Object.keys({ ...route.query?.shape, ...route.body?.shape }).length;

      const property = fc.property(
        buildInvalidRequests(route, buildRequest(route), receiver.url),
        async ({ path, body, headers }) => {
          const response = await api.request(route.method, path, body, headers);
          expect(response.status, route.name).toBeLessThan(500);
          expect(findSchemaViolation(route, response), route.name).toBeNull();
        },
      );
      await fc.assert(property, { seed: SEED + index, numRuns: BASE_RUN_COUNT + 5 * fieldCount });
    }
  });

  test('is accepted as data exactly when it is a JSON object, and is stored byte for byte', async ({
    payhook,
    merchant,
  }) => {
    const tokens = [
      '0',
      '-0',
      '01',
      '1.',
      '-',
      '1e5',
      '.5',
      '"é"',
      '"\\u12"',
      '"\t"',
      '"\\x"',
      'nul',
      'null',
      '[]',
      '{}',
    ];
    const separators = ['', ' ', '\r\n', '\f', '\v', '\u00a0', '\ufeff', '\u2028', ',', '//\n'];
    const separator = fc.oneof({ weight: 3, arbitrary: fc.constant('') }, fc.constantFrom(...separators));
    const sources = fc
      .tuple(separator, fc.constantFrom(...tokens), separator)
      .map((parts) => `{"a":${parts.join('')}}`);
    const envelope = JSON.stringify(buildEvent(merchant));

    const property = fc.property(sources, async (data) => {
      const response = await payhook.operator.post('/v1/events', envelope.replace('{}', data));
      const isJson = await new Response(data).json().catch(() => false);
      expect(response.status).toBe(isJson ? 202 : 400);
      if (isJson) expect((await merchant.get(`/v1/events/${response.body.id}`)).body.body).toContain(`"data":${data}}`);
    });
    await fc.assert(property, { seed: SEED, numRuns: 100 });
  });
});
