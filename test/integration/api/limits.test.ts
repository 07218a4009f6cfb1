// The documented limits of single values. Each other limit is tested with its feature.
import { expect } from 'vitest';
import { expectSuccess } from '../../support/api.ts';
import { test } from '../../support/in-process.ts';
import { openConnection } from './connection.ts';
import { buildEvent, ENDPOINTS, expectedError, KIB, listAll, listIds } from './support.ts';

const buildText = (length: number) => 'x'.repeat(length);

test.for([
  ['description', 500, ENDPOINTS, buildText],
  ['secret', 1024, ENDPOINTS, buildText],
  ['events', 200, ENDPOINTS, (count) => Array(count).fill('*')],
  ['headers', 4096, ENDPOINTS, (length) => ({ A: buildText(length) })],
  ['max_concurrency', 128, ENDPOINTS, Number],
  ['rate_limit', 10_000, ENDPOINTS, Number],
  ['overlap_seconds', 604_800, `${ENDPOINTS}/{endpoint}/rotate_secret`, Number],
  ['name', 200, '/v1/merchants', buildText],
  ['id', 128, '/v1/merchants', buildText],
  ['api_key', 512, '/v1/merchants/{merchant}/keys', buildText],
  ['expires_in_seconds', 86_400, '/v1/merchants/{merchant}/sign_in_links', Number],
])('%s is limited to %i', async ([param, limit, template, buildValue], { payhook, merchant, receiver: { url } }) => {
  const path = template.replace('{merchant}', merchant.id).replace('{endpoint}', (await merchant.addEndpoint(url)).id);
  const requiredFields = { [ENDPOINTS]: { url }, '/v1/merchants': { name: 'Shop' } }[path];
  const sendValue = (size: number) =>
    payhook.operator.asMerchant(merchant.id).post(path, { ...requiredFields, [param]: buildValue(size) });

  expect(await sendValue(limit + 1)).toMatchObject(
    expectedError(400, { param, message: expect.stringContaining(String(limit)) }),
  );
  await expectSuccess(sendValue(limit));
});

test('statistics are limited to 168 hours', async ({ merchant, receiver }) => {
  const path = `${ENDPOINTS}/${(await merchant.addEndpoint(receiver.url)).id}/stats`;

  expect((await expectSuccess(merchant.get(`${path}?hours=168`))).data).toHaveLength(168);
  expect(await merchant.get(`${path}?hours=169`)).toMatchObject(
    expectedError(400, { param: 'hours', message: expect.stringContaining('168') }),
  );
});

test.for(['payment_id', 'merchant_order_id'])('a %s is indexed up to 256 characters', async (param, { merchant }) => {
  const indexed = await merchant.publish({ data: { [param]: buildText(256) } });
  const unindexed = await merchant.publish({ data: { [param]: buildText(257) } });

  expect(listIds(await listAll(merchant, '/v1/events', { [param]: buildText(256) }))).toEqual([indexed.id]);
  expect(await expectSuccess(merchant.get(`/v1/events/${unindexed.id}`))).toMatchObject({ [param]: null });
  expect(await merchant.get(`/v1/events?${param}=${buildText(257)}`)).toMatchObject(
    expectedError(400, { param, message: expect.stringContaining('256') }),
  );
});

test('a body other than a batch is limited to 256 KiB', async ({ merchant, receiver: { url } }) => {
  const sendBody = (byteCount: number) => merchant.post(ENDPOINTS, JSON.stringify({ url }).padEnd(byteCount));

  expect((await sendBody(256 * KIB)).status).toBe(201);
  expect(await sendBody(256 * KIB + 1)).toMatchObject(
    expectedError(413, { message: expect.stringContaining('256 KiB') }),
  );
});

test('the size of an event in a batch is measured in bytes', async ({ payhook, merchant }) => {
  const events = [buildEvent(merchant), buildEvent(merchant, { data: { text: '店'.repeat(86 * KIB) } })];

  expect(await payhook.operator.post('/v1/events/batch', { events })).toMatchObject(
    expectedError(413, { param: 'events[1]' }),
  );
});

test('a request’s URL and headers are limited to 16 KiB', async ({ payhook, onTestFinished }) => {
  async function sendHead(byteCount: number) {
    const { socket, readResponse } = await openConnection(payhook, onTestFinished);
    // Node.js counts the URL and the header names and values, without separators.
    socket.write(`GET /v1/me HTTP/1.1\r\nHost: ${buildText(byteCount - '/v1/meHost'.length)}\r\n\r\n`);
    return readResponse();
  }

  expect(await sendHead(16 * KIB)).toMatchObject(expectedError(401));
  expect(await sendHead(16 * KIB + 1)).toMatchObject(expectedError(431, { message: expect.stringContaining('16384') }));
});
