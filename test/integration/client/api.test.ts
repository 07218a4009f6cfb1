import { expect } from 'vitest';
import { createClient, PayhookError } from '../../../src/client/index.ts';
import { test } from '../../support/in-process.ts';

const createOperatorClient = (payhook, options = {}) =>
  createClient({ url: payhook.url, apiKey: payhook.operatorKey, ...options });

test('a POST whose response is lost takes effect once', async ({ payhook, merchant }) => {
  const responseBodies = [];
  async function dropFirstResponse(url, init) {
    const response = await fetch(url, init);
    if (responseBodies.push(await response.clone().json()) === 1) throw new Error('connection reset');
    return response;
  }
  const body = { merchant_id: merchant.id, type: 'payment.paid', data: {} };

  const event = await createOperatorClient(payhook, { fetch: dropFirstResponse }).call('POST /v1/events', { body });

  expect(responseBodies).toEqual([event, event]);
  expect((await merchant.get('/v1/events')).body.data).toHaveLength(1);
});

test('a string body is sent unchanged', async ({ payhook, merchant }) => {
  const client = createOperatorClient(payhook);
  const data = '{"n":8202522731445525542,"p":10.10,"s":"é😊"}';
  const body = `{"merchant_id":"${merchant.id}","type":"payment.paid","data":${data}}`;
  const { id } = await client.call('POST /v1/events', { body });
  expect((await client.call('GET /v1/events/{id}', { params: { id } })).body).toContain(data);
});

test('each yields every item of one merchant once, across pages', async ({ payhook, merchant }) => {
  await (await payhook.createMerchant()).publish();
  const expectedIds = [];
  for (let index = 0; index < 5; index++) expectedIds.unshift((await merchant.publish()).id);

  const client = createOperatorClient(payhook, { merchant: merchant.id });
  const events = await Array.fromAsync(client.each('GET /v1/events', { query: { limit: 2 } }));

  expect(events.map(({ id }) => id)).toEqual(expectedIds);
});

test('an error has the status, code and param of the API response', async ({ payhook, merchant }) => {
  const request = { merchant: merchant.id, body: { url: 'not-a-url' } };
  const result = createOperatorClient(payhook).call('POST /v1/webhook_endpoints', request);
  await expect(result).rejects.toBeInstanceOf(PayhookError);
  await expect(result).rejects.toMatchObject({ status: 400, code: 'invalid_url', param: 'url' });
});
