import { describe, expect } from 'vitest';
import { expectSuccess } from '../../support/api.ts';
import { test } from './fixtures.ts';
import { buildList, ENDPOINTS, expectedError, sendTestEvent } from './support.ts';

describe('custom headers', () => {
  test('values are sent and never returned, and `true` retains a stored value', async ({ merchant, receiver }) => {
    const endpoint = await merchant.addEndpoint(receiver.url, { headers: { 'X-Token': ' t0ken ', 'X-Old': '1' } });
    const changed = await merchant.patch(`${ENDPOINTS}/${endpoint.id}`, { headers: { 'x-token': true, 'X-New': '2' } });

    expect(changed.body.headers).toEqual(['x-token', 'X-New']);
    expect(JSON.stringify(endpoint) + changed.text).not.toContain('t0ken');
    const { headers } = await sendTestEvent(merchant, endpoint, receiver);
    expect([headers['x-token'], headers['x-new'], headers['x-old']]).toEqual(['t0ken', '2', undefined]);
  });

  test('stored values are not sent to another origin after a URL change', async ({ merchant, receiver }) => {
    const first = 'http://127.0.0.1:1';
    const endpoint = await merchant.addEndpoint(`${first}/a`, { headers: { A: 'old', B: 'old' } });
    const path = `${ENDPOINTS}/${endpoint.id}`;
    const { url } = receiver;
    const message = expect.stringMatching(new RegExp(`PATCH ${path}, give the values again, or send {}`));

    for (const request of [
      merchant.patch(path, { url }),
      merchant.patch(path, { url: 'https://127.0.0.1:1/a' }),
      merchant.patch(path, { url, headers: { A: 'new', B: true } }),
      merchant.put('/api/v1/merchant/webhook', { url }),
    ]) {
      expect(await request).toMatchObject(expectedError(400, { param: 'headers', message }));
    }
    expect((await expectSuccess(merchant.patch(path, { url: `${first}/b` }))).headers).toEqual(['A', 'B']);
    await expectSuccess(merchant.patch(path, { url, headers: { A: 'new' } }));
    const { headers } = await sendTestEvent(merchant, endpoint, receiver);
    expect([headers.a, headers.b]).toEqual(['new', undefined]);
    expect((await expectSuccess(merchant.patch(path, { url: first, headers: {} }))).headers).toEqual([]);
  });

  test('Accept can be overridden, but no other header that Payhook sends and no framing header', async ({
    merchant,
    receiver,
  }) => {
    const endpoint = await merchant.addEndpoint(receiver.url);
    const sentHeaderNames = Object.keys((await sendTestEvent(merchant, endpoint, receiver)).headers);
    await expectSuccess(merchant.patch(`${ENDPOINTS}/${endpoint.id}`, { headers: { Accept: 'text/plain' } }));

    expect((await sendTestEvent(merchant, endpoint, receiver)).headers.accept).toBe('text/plain');
    for (const name of [
      ...sentHeaderNames.filter((name) => name !== 'accept'),
      'HOST',
      ' Content-Length ',
      'Expect',
      'Transfer-Encoding',
      'Proxy-Authorization',
    ]) {
      expect(await merchant.patch(`${ENDPOINTS}/${endpoint.id}`, { headers: { [name]: '1' } }), name).toMatchObject(
        expectedError(400, { param: 'headers', message: expect.stringContaining(name.trim()) }),
      );
    }
  });

  test('an invalid header name or value is rejected', async ({ merchant, receiver: { url } }) => {
    for (const headers of [
      { A: 'x\r\nB: y' },
      { A: 'x\n' },
      { A: '店' },
      { A: 'x'.repeat(4097) },
      { A: true },
      { A: '1', a: '2' },
      { 'A\n': 'x' },
      { 'A:': 'x' },
      { '': 'x' },
    ]) {
      expect(await merchant.post(ENDPOINTS, { url, headers })).toMatchObject(expectedError(400, { param: 'headers' }));
    }
  });

  test('an endpoint has at most 20', async ({ merchant, receiver: { url } }) => {
    const addWithHeaders = (count: number) =>
      merchant.post(ENDPOINTS, { url, headers: Object.fromEntries(buildList(count, (n) => [`X-${n}`, 'v'])) });

    expect((await addWithHeaders(20)).body.headers).toHaveLength(20);
    expect(await addWithHeaders(21)).toMatchObject(
      expectedError(400, { code: 'limit_exceeded', param: 'headers', message: expect.stringContaining('20') }),
    );
  });
});
