import { describe, expect } from 'vitest';
import { createTest } from '../../support/in-process.ts';
import { expectedError, listAll } from './support.ts';

const test = createTest({}, { mode: 'live' });

/** Registration does no DNS lookup, and this endpoint is disabled. */
const PUBLIC_URL = 'https://shop.invalid/hooks';

const LOOPBACK = [
  '127.0.0.1',
  '127.1',
  '2130706433',
  '0177.0.0.1',
  '0x7f000001',
  '１２７.０.０.１',
  '%31%32%37.0.0.1',
  '127.0.0.1.',
  'localhost',
  'LOCALHOST.',
  'shop.localhost',
  'shop.invalid@127.0.0.1',
  '[::1]',
  '[::ffff:127.0.0.1]',
  '[64:ff9b::7f00:1]',
  '[2002:7f00:1::]',
];

describe('live mode', () => {
  test('each route that takes a URL rejects http and every representation of loopback', async ({
    merchant,
    receiver,
  }) => {
    const { id } = await merchant.addEndpoint(PUBLIC_URL, { enabled: false });
    const urls = [
      ['http://shop.invalid/hooks', 'invalid_url'],
      ...LOOPBACK.map((host) => [`https://${host}:${receiver.port}/hooks`, 'blocked_address']),
    ];

    for (const [method, path] of [
      ['POST', '/v1/webhook_endpoints'],
      ['PATCH', `/v1/webhook_endpoints/${id}`],
      ['PUT', '/api/v1/merchant/webhook'],
    ]) {
      for (const [url, code] of urls) {
        expect(await merchant.request(method, path, { url }), url).toMatchObject(
          expectedError(400, { code, param: 'url' }),
        );
      }
    }
    expect(await listAll(merchant, '/v1/webhook_endpoints')).toMatchObject([{ url: PUBLIC_URL }]);
    expect((await merchant.get('/v1/me')).body.mode).toBe('live');
  });
});
