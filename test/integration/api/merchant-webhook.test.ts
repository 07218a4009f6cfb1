import { describe, expect } from 'vitest';
import { expectSuccess } from '../../support/api.ts';
import { test } from './fixtures.ts';
import { buildList, ENDPOINTS, expectedError, listAll, listIds } from './support.ts';

describe('/api/v1/merchant/webhook', () => {
  const WEBHOOK = '/api/v1/merchant/webhook';

  test('the first PUT creates one endpoint for all events, and returns its secret once', async ({
    merchant,
    receiver: { url },
  }) => {
    expect(await merchant.get(WEBHOOK)).toMatchObject(expectedError(404));
    const responses = await Promise.all(buildList(5, () => merchant.put(WEBHOOK, { url, enabled: true })));

    expect(responses).toMatchObject(buildList(5, () => ({ status: 200, body: { url, enabled: true, events: ['*'] } })));
    expect(responses.filter(({ body }) => body.secret)).toHaveLength(1);
    expect(await listAll(merchant, ENDPOINTS)).toEqual([await expectSuccess(merchant.get(WEBHOOK))]);
  });

  test('a later PUT changes only the oldest endpoint', async ({ merchant, receiver: { url } }) => {
    const oldest = await merchant.addEndpoint(url, { events: ['payment.paid'] });
    const newer = await merchant.addEndpoint(url);
    await expectSuccess(merchant.put(WEBHOOK, { url: `${url}/2`, enabled: false }));

    const endpoints = await listAll(merchant, ENDPOINTS);
    expect(listIds(endpoints)).toEqual([newer.id, oldest.id]);
    expect(endpoints).toMatchObject([
      { url, enabled: true },
      { url: `${url}/2`, enabled: false, events: ['payment.paid'] },
    ]);
  });
});
