import { describe, expect, test } from 'vitest';
import { changeCredentials } from '../../../src/domain/endpoint-credentials.ts';
import { freezeDeeply } from './builders.ts';

const ENDPOINT = { id: 'ep_1', url: 'https://shop.example/hooks' };
const STORED = freezeDeeply({ secret: 'whsec_1', basicAuth: 'Basic old', headers: [['X-Token', 'stored']] });

const applyChanges = (changes) => changeCredentials(STORED, changes, ENDPOINT);
const matchHeadersError = (message, code = 'invalid_request') =>
  expect.objectContaining({ code, param: 'headers', message: expect.stringContaining(message) });

describe('Basic credentials', () => {
  test.for([
    [{}, 'Basic old'],
    [{ destination: { url: ENDPOINT.url } }, 'Basic old'],
    [{ destination: { url: ENDPOINT.url, basicAuth: 'Basic new' } }, 'Basic new'],
    [{ destination: { url: `${ENDPOINT.url}/new` } }, undefined],
    [{ basic_auth: false }, undefined],
  ])('after %j are %s', ([changes, basicAuth]) => {
    expect(applyChanges(changes)).toEqual({ ...STORED, basicAuth });
  });

  test('exclude a custom Authorization header', () => {
    const headers = { authorization: 'Bearer 1' };

    expect(() => applyChanges({ headers })).toThrow(matchHeadersError('cannot set Authorization'));
    expect(applyChanges({ headers, basic_auth: false }).headers).toEqual(Object.entries(headers));
  });
});

describe('custom headers', () => {
  test.for([
    [{}, {}],
    [{ 'X-Shop': 'a b' }, { 'X-Shop': 'a b' }],
    [{ ' X-Shop ': '\tbooks ' }, { 'X-Shop': 'books' }],
    [{ 'x-token': true }, { 'x-token': 'stored' }],
  ])('%j replace the stored ones with %j', ([headers, expected]) => {
    expect(applyChanges({ headers }).headers).toEqual(Object.entries(expected));
  });

  test.for([
    [{ 'X-Shop': '1', 'x-shop': '2' }, 'twice'],
    [{ 'X-Shop': true }, 'no stored value'],
    [{ 'X-Shop': 'a\r\nX-Other: b' }, 'printable ASCII'],
    [{ 'X-Shop': 'é' }, 'printable ASCII'],
    [{ '': '1' }, 'header names'],
  ])('%j are rejected', ([headers, message]) => {
    expect(() => applyChanges({ headers })).toThrow(matchHeadersError(message));
  });

  test.for(['X-PGW-Attempt', 'X-Paygate-Signature', 'webhook-id', 'Host', 'Content-Length', 'Proxy-Authorization'])(
    'cannot include %s',
    (name) => expect(() => applyChanges({ headers: { [name]: '1' } })).toThrow(matchHeadersError('only Payhook')),
  );

  test('have values of at most 4096 characters', () => {
    const setValue = (length) => applyChanges({ headers: { 'X-Shop': 'a'.repeat(length) } });

    expect(setValue(4096).headers[0][1]).toHaveLength(4096);
    expect(() => setValue(4097)).toThrow(matchHeadersError('4096'));
  });

  test('with an invalid name are rejected without quoting it', () => {
    expect(() => applyChanges({ headers: { 'X-Token: hunter2': '' } })).toThrow(/^(?!.*hunter2)headers must/);
  });

  test.for(['https://other.example/hooks', 'https://shop.example:8443/hooks', 'http://shop.example/hooks'])(
    'do not follow the URL to %s unless their values are sent again',
    (url) => {
      const changeUrl = (headers?) => applyChanges({ destination: { url }, headers });
      const expectedError = matchHeadersError('/v1/webhook_endpoints/ep_1', 'header_values_required');

      expect(() => changeUrl()).toThrow(expectedError);
      expect(() => changeUrl({ 'X-Token': true })).toThrow(expectedError);
      expect(changeUrl({ 'X-Token': 'new' }).headers).toEqual([['X-Token', 'new']]);
      expect(changeUrl({}).headers).toEqual([]);
    },
  );
});
