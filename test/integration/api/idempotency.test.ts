import { randomUUID } from 'node:crypto';
import { describe, expect } from 'vitest';
import { expectSuccess } from '../../support/api.ts';
import { SECOND_OPERATOR_KEY, test } from './fixtures.ts';
import { buildEvent, buildList, DAY_MS, ENDPOINTS, expectedError, listAll } from './support.ts';

const createIdempotencyHeader = () => ({ 'Idempotency-Key': randomUUID() });

describe('Idempotency-Key', () => {
  test('concurrent duplicates execute once, and all get the first response', async ({
    merchant,
    receiver: { url },
  }) => {
    const key = createIdempotencyHeader();
    const responses = await Promise.all(buildList(24, () => merchant.post(ENDPOINTS, { url }, key)));

    expect(responses).toMatchObject(buildList(24, () => ({ status: 201, text: responses[0].text })));
    expect(await listAll(merchant, ENDPOINTS)).toHaveLength(1);
  });

  test('a repeated event without an id is published once, under either operator key', async ({ payhook, merchant }) => {
    const key = createIdempotencyHeader();
    const first = await payhook.operator.post('/v1/events', buildEvent(merchant), key);
    const repeat = await merchant.withKey(SECOND_OPERATOR_KEY).post('/v1/events', buildEvent(merchant), key);

    expect(repeat).toMatchObject({ status: 202, text: first.text });
    expect(await listAll(merchant, '/v1/events')).toHaveLength(1);
  });

  test('concurrent events succeed, repeat and fail independently', async ({ payhook, merchant }) => {
    const keys = buildList(12, createIdempotencyHeader);
    const publish = (key, index) =>
      payhook.operator.post('/v1/events', buildEvent(index % 4 === 3 ? { id: 'unknown' } : merchant), key);
    const responses = await Promise.all([...keys, ...keys].map(publish));

    expect(responses.map(({ status }) => status)).toEqual(buildList(24, (index) => (index % 4 === 3 ? 404 : 202)));
    expect(responses.slice(12).map(({ text }) => text)).toEqual(responses.slice(0, 12).map(({ text }) => text));
    expect(await listAll(merchant, '/v1/events')).toHaveLength(9);
  });

  test('the same key on another body, id, route or merchant is 409', async ({
    payhook,
    merchant,
    receiver: { url },
  }) => {
    const [one, two] = [await merchant.addEndpoint(url), await merchant.addEndpoint(url)];
    const api = payhook.operator.asMerchant(merchant.id);
    const other = payhook.operator.asMerchant((await payhook.createMerchant()).id);
    const key = createIdempotencyHeader();
    await expectSuccess(api.post(`${ENDPOINTS}/${one.id}/rotate_secret`, {}, key));

    for (const request of [
      api.post(`${ENDPOINTS}/${one.id}/rotate_secret`, { overlap_seconds: 0 }, key),
      api.post(`${ENDPOINTS}/${two.id}/rotate_secret`, {}, key),
      api.post(`${ENDPOINTS}/${one.id}/expire_previous_secret`, {}, key),
      other.post(`${ENDPOINTS}/${one.id}/rotate_secret`, {}, key),
    ]) {
      expect(await request).toMatchObject(
        expectedError(409, { code: 'idempotency_key_reused', param: 'Idempotency-Key' }),
      );
    }
  });

  test('keys are scoped to the principal', async ({ payhook, merchant, receiver: { url } }) => {
    const key = createIdempotencyHeader();
    const callers = [merchant, await payhook.createMerchant(), payhook.operator.asMerchant(merchant.id)];
    const created = await Promise.all(callers.map((api) => expectSuccess(api.post(ENDPOINTS, { url }, key))));

    expect(new Set(created.map(({ secret }) => secret)).size).toBe(3);
  });

  test('a sign-in link cannot read the stored response of its merchant or of another link', async ({
    payhook,
    merchant,
    receiver: { url },
  }) => {
    async function signIn() {
      const link = await expectSuccess(payhook.operator.post(`/v1/merchants/${merchant.id}/sign_in_links`));
      return merchant.withKey(link.url.split('token=')[1]);
    }
    const key = createIdempotencyHeader();
    const createEndpointSecret = async (api) => (await expectSuccess(api.post(ENDPOINTS, { url }, key))).secret;
    const link = await signIn();
    const secrets = [
      await createEndpointSecret(merchant),
      await createEndpointSecret(link),
      await createEndpointSecret(await signIn()),
    ];

    expect(new Set(secrets).size).toBe(3);
    expect(await createEndpointSecret(link)).toBe(secrets[1]);
  });

  test('the stored response of a publish is erased with its merchant', async ({ payhook: { operator }, merchant }) => {
    const [single, batch] = [createIdempotencyHeader(), createIdempotencyHeader()];
    const publish = () =>
      Promise.all([
        operator.post('/v1/events', buildEvent(merchant), single),
        operator.post('/v1/events/batch', { events: buildList(2, () => buildEvent(merchant)) }, batch),
      ]);

    expect(await publish()).toMatchObject([{ status: 202 }, { status: 202 }]);
    await expectSuccess(operator.delete(`/v1/merchants/${merchant.id}`));
    expect(await publish()).toMatchObject([expectedError(404), expectedError(404)]);
  });

  test('a rejected request does not consume its key', async ({ merchant, receiver: { url } }) => {
    const key = createIdempotencyHeader();

    expect((await merchant.post(ENDPOINTS, { url, events: ['nope'] }, key)).status).toBe(400);
    expect((await merchant.post(ENDPOINTS, { url }, key)).status).toBe(201);
  });

  test('a response is stored for 24 hours', async ({ launch, receiver: { url } }) => {
    const payhook = await launch();
    const merchant = await payhook.createMerchant();
    const key = createIdempotencyHeader();
    const createEndpoint = async () => (await expectSuccess(merchant.post(ENDPOINTS, { url }, key))).id;
    const firstId = await createEndpoint();

    payhook.clock.advance(DAY_MS - 600_000);
    expect(await createEndpoint()).toBe(firstId);
    payhook.clock.advance(600_000);
    expect(await createEndpoint()).not.toBe(firstId);
  });

  test('a key has 1 to 255 characters', async ({ merchant, receiver: { url } }) => {
    const send = (length: number) => merchant.post(ENDPOINTS, { url }, { 'Idempotency-Key': 'k'.repeat(length) });

    expect((await send(255)).status).toBe(201);
    for (const length of [0, 256])
      expect(await send(length)).toMatchObject(
        expectedError(400, { param: 'Idempotency-Key', message: expect.stringContaining('255') }),
      );
  });
});
