import { randomUUID } from 'node:crypto';
import { expect } from 'vitest';
import { buildEvent, buildList, createCanary, dumpDatabase, findLeaks } from '../../integration/api/support.ts';
import { expectSuccess } from '../../support/api.ts';
import { respondWith } from '../../support/deliveries.ts';
import { test } from '../shared-server.ts';

/** Returns every string and buffer in `value`, concatenated. */
const extractText = (value: unknown): string =>
  typeof value !== 'object' || value === null || Buffer.isBuffer(value)
    ? String(value)
    : Object.values(value).map(extractText).join();

test('secrets and payloads reach no log, metric, error or history, and secrets no database file', async ({
  payhook,
  temporal,
  receiver,
}) => {
  const { operator } = payhook;
  const [key, secret, password, header, query, payload, response] = buildList(7, (index) =>
    createCanary(`canary${index}`),
  );
  const createIdempotencyHeader = () => ({ 'Idempotency-Key': randomUUID() });
  const { id } = await expectSuccess(
    operator.post('/v1/merchants', { name: 'Shop', api_key: key }, createIdempotencyHeader()),
  );
  const merchant = operator.withKey(key);
  const generatedKey = (await expectSuccess(operator.post(`/v1/merchants/${id}/keys`, {}, createIdempotencyHeader())))
    .api_key;
  const token = (
    await expectSuccess(operator.post(`/v1/merchants/${id}/sign_in_links`, {}, createIdempotencyHeader()))
  ).url.split('token=')[1];
  const url = `${receiver.url.replace('//', `//user:${password}@`)}?token=${query}`;
  const settings = { url, secret, headers: { 'X-Token': header } };
  const endpoint = `/v1/webhook_endpoints/${(await expectSuccess(merchant.post('/v1/webhook_endpoints', settings, createIdempotencyHeader()))).id}`;
  const clientSecret = createCanary('client');
  const oauth2 = { token_url: receiver.url, client_id: 'shop', client_secret: clientSecret };
  await expectSuccess(
    merchant.post(
      '/v1/webhook_endpoints',
      { url: receiver.url, oauth2, events: ['payment.expired'] },
      createIdempotencyHeader(),
    ),
  );
  const rotated = (await expectSuccess(merchant.post(`${endpoint}/rotate_secret`, {}, createIdempotencyHeader())))
    .secret;

  receiver.respond(respondWith(503, { 'Retry-After': '3600' }, response), respondWith(200, {}, response));
  const event = buildEvent({ id }, { id: randomUUID(), data: { payment_id: payload } });
  const [delivery] = (await expectSuccess(operator.post('/v1/events', event, createIdempotencyHeader()))).deliveries;
  const workflow = temporal.workflow.getHandle(delivery.id);
  const getDelivery = () => expectSuccess(merchant.get(`/v1/deliveries/${delivery.id}`));
  await expect.poll(getDelivery).toMatchObject({ status: 'RETRYING' });
  await expectSuccess(merchant.post(`/v1/deliveries/${delivery.id}/replay`));
  await expect.poll(async () => (await workflow.describe()).status.name).toBe('COMPLETED');

  const errors = await Promise.all([
    merchant.withKey(`${key}x`).get('/v1/me'),
    merchant.get(`/v1/events?payment_id=${payload}&since=${payload}`),
    merchant.post('/v1/webhook_endpoints', JSON.stringify(settings).replace(`"${secret}"`, secret)),
    merchant.post('/v1/webhook_endpoints', { ...settings, secret: `${secret}\0` }),
    merchant.patch(endpoint, { url: url.replace('http', 'ftp') }),
    merchant.patch(endpoint, { url: url.replace('http://', '') }),
    merchant.patch(endpoint, { headers: { 'X-Token': `${header}\n` } }),
    merchant.patch(endpoint, { headers: { [`Authorization: Bearer ${header}`]: '' } }),
    merchant.patch(endpoint, { oauth2 }),
    merchant.patch(endpoint, { tls: { client_certificate: clientSecret, client_key: clientSecret } }),
    operator.post('/v1/merchants', { name: 'Copy', api_key: key }),
    operator.post('/v1/events', { ...event, type: 'payment.paid' }),
    operator.post('/v1/events', { ...event, data: payload }),
  ]);
  expect(errors.filter(({ status }) => status < 400)).toEqual([]);

  const history = await workflow.fetchHistory();
  const secrets = [
    key,
    generatedKey,
    token,
    secret,
    rotated,
    password,
    clientSecret,
    `user:${password}`,
    header,
    payhook.operatorKey,
  ];
  const outputs = {
    log: payhook.output(),
    metrics: (await operator.get('/metrics')).text,
    errors: errors.map(({ text }) => text).join(),
    history: extractText(history),
    audit: (await merchant.get('/v1/audit_log')).text,
  };
  for (const [outputName, text] of Object.entries(outputs)) {
    expect(
      findLeaks(text, [...secrets, payhook.env.PAYHOOK_ENCRYPTION_KEY, query, payload, response]),
      outputName,
    ).toEqual([]);
  }
  expect(findLeaks(await dumpDatabase(payhook.env), [...secrets, payload, response])).toEqual([payload, response]);
  // Positive control: the searched outputs do cover this delivery.
  expect(outputs.log).toContain(delivery.id);
  expect(outputs.history).toContain(`"${event.id}"`);
});
