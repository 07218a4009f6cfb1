import { describe, expect } from 'vitest';
import { expectSuccess } from '../../support/api.ts';
import { test } from './fixtures.ts';
import { ENDPOINTS, expectedError, sendTestEvent } from './support.ts';

describe('URLs', () => {
  test.for([
    [' \thttp://127.0.0.1:PORT/a \n', '/a'],
    ['HTTP://LOCALHOST:PORT/Hooks#part', '/Hooks'],
    ['http://my_shop.localhost:PORT', '/'],
    ['http://bücher.localhost:PORT/ü b', '/%C3%BC%20b'],
    ['http://127.0.0.1:PORT/a?t=%22x%22&u=a+b%2Bc&&v', '/a?t=%22x%22&u=a+b%2Bc&&v'],
  ])('%j is accepted, and the request is for %s', async ([url, path], { merchant, receiver }) => {
    const endpoint = await merchant.addEndpoint(url.replace('PORT', receiver.port));
    expect((await sendTestEvent(merchant, endpoint, receiver)).url).toBe(path);
  });

  test('a value that is not a single HTTP URL is rejected', async ({ merchant, receiver: { url, port } }) => {
    for (const invalidUrl of [
      `127.0.0.1:${port}/hooks`,
      `localhost:${port}`,
      '/hooks',
      `ftp://127.0.0.1:${port}`,
      'javascript:alert(1)',
      'http://127.0.0.1:0',
      `${url}\n${url}`,
    ]) {
      expect(await merchant.post(ENDPOINTS, { url: invalidUrl }), invalidUrl).toMatchObject(
        expectedError(400, { code: 'invalid_url', param: 'url' }),
      );
    }
  });

  test('a URL has at most 2,048 characters, also once it is encoded', async ({ merchant, receiver }) => {
    expect((await merchant.addEndpoint(receiver.url.padEnd(2048, 'a'))).url).toHaveLength(2048);
    for (const url of [receiver.url.padEnd(2049, 'a'), receiver.url.padEnd(1000, '店')]) {
      expect(await merchant.post(ENDPOINTS, { url })).toMatchObject(
        expectedError(400, { param: 'url', message: expect.stringContaining('2048') }),
      );
    }
  });

  test('credentials are sent as Basic auth, never returned, and not inherited by another URL', async ({
    merchant,
    receiver,
  }) => {
    const withCredentials = receiver.url.replace('//', '//user:p%40ss@');
    const endpoint = await merchant.addEndpoint(withCredentials);
    async function getAuthorizationAfter(change: object) {
      await expectSuccess(merchant.patch(`${ENDPOINTS}/${endpoint.id}`, change));
      return (await sendTestEvent(merchant, endpoint, receiver)).headers.authorization;
    }

    expect(endpoint).toMatchObject({ url: receiver.url, basic_auth: true });
    expect(await getAuthorizationAfter({ url: endpoint.url })).toBe(`Basic ${btoa('user:p@ss')}`);
    expect(await merchant.patch(`${ENDPOINTS}/${endpoint.id}`, { headers: { authorization: 'x' } })).toMatchObject(
      expectedError(400, { param: 'headers' }),
    );
    expect(await getAuthorizationAfter({ basic_auth: false })).toBeUndefined();
    expect(await getAuthorizationAfter({ url: withCredentials })).toBeDefined();
    expect(await getAuthorizationAfter({ url: `${receiver.url}/other` })).toBeUndefined();
  });
});
