import { describe, expect } from 'vitest';
import { expectSuccess } from '../../support/api.ts';
import { test } from './fixtures.ts';
import { buildEvent, ENDPOINTS, expectedError, listAll } from './support.ts';

describe('bodies', () => {
  test('a body is parsed as JSON regardless of Content-Type and byte-order mark', async ({ merchant, receiver }) => {
    const body = JSON.stringify({ url: receiver.url, description: 'é' });

    for (const type of ['application/x-www-form-urlencoded', 'text/plain; charset=latin1', 'nonsense']) {
      for (const text of [body, `\uFEFF${body}\r\n`]) {
        expect((await expectSuccess(merchant.post(ENDPOINTS, text, { 'Content-Type': type }))).description).toBe('é');
      }
    }
  });

  test('an empty body is an empty object, and a missing field is named', async ({ merchant, receiver }) => {
    const { id } = await merchant.addEndpoint(receiver.url);

    for (const body of [undefined, '', ' \n', '\uFEFF', '{}']) {
      expect((await merchant.post(`${ENDPOINTS}/${id}/expire_previous_secret`, body)).status).toBe(200);
      expect(await merchant.post(ENDPOINTS, body)).toMatchObject(
        expectedError(400, { param: 'url', message: 'url is required' }),
      );
    }
  });

  test('a body that is not a JSON object is rejected with the position of the error', async ({ merchant }) => {
    for (const [body, code, messagePart] of [
      ['{\n  "url": \'x\'}', 'invalid_json', 'line 2, column 10'],
      ['\n\n{"url":"x",}', 'invalid_json', 'line 3, column 12'],
      ['url=x', 'invalid_json', 'line 1'],
      ['{} {}', 'invalid_json', 'line 1'],
      ['{"url":"x"/**/}', 'invalid_json', 'line 1'],
      [Buffer.from('{"url":"é"}', 'latin1'), 'invalid_json', 'UTF-8'],
      ['[]', 'invalid_request', 'JSON object'],
      ['null', 'invalid_request', 'JSON object'],
    ]) {
      expect(await merchant.post(ENDPOINTS, body), String(body)).toMatchObject(
        expectedError(400, { code, message: expect.stringContaining(messagePart) }),
      );
    }
  });

  test('an invalid or unknown field is named, and nothing is stored', async ({
    payhook,
    merchant,
    receiver: { url },
  }) => {
    const api = payhook.operator.asMerchant(merchant.id);
    const endpoint = `${ENDPOINTS}/${(await merchant.addEndpoint(url)).id}`;
    const readState = () =>
      Promise.all(['/v1/audit_log', '/v1/events', ENDPOINTS].map((path) => listAll(merchant, path)));
    const before = await readState();

    const settings = {
      url: [null, '', `${url}\0`],
      description: [1, 'a\0', '\ud800', 'x'.repeat(501)],
      events: ['*', []],
      enabled: ['false', 0],
      headers: [['A'], 'A: 1'],
      max_concurrency: [0, 129, 1.5, '4'],
      rate_limit: [0, 10_001],
      enabeld: [true],
      ['__proto__']: [{}],
    };
    const id = ['', 'a b', 'é', 'x'.repeat(129), 7];
    for (const [method, path, valid, invalidValues] of [
      ['POST', ENDPOINTS, { url }, { ...settings, secret: ['', 'a\0'] }],
      ['PATCH', endpoint, { description: 'changed' }, { ...settings, secret: ['x'] }],
      ['POST', `${endpoint}/rotate_secret`, {}, { overlap_seconds: [-1, 604_801, '60'] }],
      ['POST', `${endpoint}/test`, {}, { type: ['payment.paid'] }],
      ['POST', '/v1/merchants', { name: 'x' }, { id, name: [' ', 'a\0'], api_key: ['short', 'with a space'] }],
      [
        'POST',
        '/v1/events',
        buildEvent(merchant),
        {
          id,
          type: [undefined, 'payment.*', '\0'],
          data: [undefined, null, [], '{}'],
          occurred_at: [1_799_000_000, '2027-01-04', '2027-02-30T00:00:00Z', '9999-12-31T23:59:59-01:00'],
        },
      ],
    ]) {
      for (const [param, values] of Object.entries(invalidValues)) {
        for (const value of values) {
          expect(
            await api.request(method, path, { ...valid, [param]: value }),
            `${path} ${param} ${value}`,
          ).toMatchObject(expectedError(400, { param, message: expect.stringMatching(`^${param} `) }));
        }
      }
    }
    expect(await readState()).toEqual(before);
    expect((await expectSuccess(payhook.operator.get('/v1/merchants?limit=1'))).data[0].id).toBe(merchant.id);
  });

  test('an id may have 128 characters', async ({ payhook }) => {
    const id = 'Az09_-'.padEnd(128, 'x');
    const merchant = await payhook.createMerchant({ id });
    await merchant.publish({ id });

    expect(await expectSuccess(merchant.get(`/v1/events/${id}`))).toMatchObject({ id, merchant_id: id });
  });
});

describe('paths', () => {
  test('an unknown or malformed path returns the standard error body', async ({ merchant }) => {
    for (const path of ['/v1/nothing', '/v1/events/%00', '/v1/events/a%2Fb', '/assets/..%2F..%2Fpackage.json']) {
      expect(await merchant.get(path), path).toMatchObject(expectedError(404, { code: 'not_found', param: null }));
    }
    expect(await merchant.get('/v1/events/%zz')).toMatchObject(expectedError(400, { code: 'invalid_request' }));
  });

  test('an unsupported method returns 405 with the allowed methods', async ({ merchant }) => {
    const response = await merchant.put(`${ENDPOINTS}/ep_1`);

    expect(response).toMatchObject(expectedError(405, { message: expect.stringContaining('GET, PATCH, DELETE') }));
    expect(response.headers.get('Allow')).toBe('GET, PATCH, DELETE');
  });

  test('the probes, the OpenAPI document and the pages require no key', async ({ payhook }) => {
    for (const path of ['/healthz', '/readyz', '/openapi.json', '/docs', '/']) {
      expect((await payhook.operator.withKey().get(path)).status, path).toBe(200);
    }
  });

  test('/metrics requires an operator key', async ({ payhook, merchant }) => {
    expect(await merchant.withKey().get('/metrics')).toMatchObject(expectedError(401));
    expect(await merchant.get('/metrics')).toMatchObject(expectedError(403));
    expect((await payhook.operator.get('/metrics')).text).toContain('payhook_events_accepted_total');
  });

  test('/v1/egress_ips returns the configured addresses', async ({ merchant }) => {
    expect(await listAll(merchant, '/v1/egress_ips')).toEqual(['203.0.113.7', '2001:db8::/64']);
  });

  test('responses have Cache-Control: no-store', async ({ merchant }) => {
    expect((await merchant.get(ENDPOINTS)).headers.get('Cache-Control')).toBe('no-store');
  });
});
