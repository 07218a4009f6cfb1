import { randomUUID } from 'node:crypto';
import { describe, expect } from 'vitest';
import { expectSuccess } from '../../support/api.ts';
import { SECOND_OPERATOR_KEY, test } from './fixtures.ts';
import { buildList, expectedError, listAll, listIds } from './support.ts';

describe('merchants', () => {
  test('a new merchant gets a valid key, which is returned once', async ({ payhook: { operator } }) => {
    const created = await operator.post('/v1/merchants', { name: ' Café 商店 ' });
    const { api_key, ...merchant } = created.body;

    expect(created).toMatchObject({ status: 201, body: { id: expect.stringMatching(/^mer_/), name: 'Café 商店' } });
    expect(await expectSuccess(operator.withKey(api_key).get('/v1/me'))).toMatchObject({ role: 'merchant', merchant });
    expect(await expectSuccess(operator.get(`/v1/merchants/${merchant.id}`))).toEqual(merchant);
    expect((await expectSuccess(operator.get('/v1/merchants?limit=1'))).data).toEqual([merchant]);
    expect((await operator.get(`/v1/merchants/${merchant.id}/keys`)).text).not.toContain(api_key);
  });

  test('an id is unique, and the reserved id is unavailable', async ({ payhook: { operator } }) => {
    const responses = await Promise.all(
      buildList(4, () => operator.post('/v1/merchants', { name: 'Acme', id: 'acme' })),
    );

    expect(responses.map(({ status }) => status).sort()).toEqual([201, 409, 409, 409]);
    expect(await operator.post('/v1/merchants', { name: 'x', id: 'operator' })).toMatchObject(
      expectedError(409, { code: 'merchant_exists', param: 'id' }),
    );
    expect(await operator.post('/v1/merchants/operator/keys')).toMatchObject(expectedError(404));
    expect(await operator.post('/v1/merchants/operator/sign_in_links')).toMatchObject(expectedError(404));
    expect(await operator.delete('/v1/merchants/operator')).toMatchObject(expectedError(404));
    expect(listIds(await listAll(operator, '/v1/merchants'))).not.toContain('operator');
  });

  test('a search matches a substring of a name or an id, and treats wildcards literally', async ({ payhook }) => {
    const wool = await payhook.createMerchant({ name: '100% Wool', id: 'Knit_Shop' });
    await payhook.createMerchant({ name: '1000 Wools', id: 'knit-shop' });

    for (const search of ['0% wOOL', 'knit_']) {
      expect(listIds(await listAll(payhook.operator, '/v1/merchants', { search }))).toEqual([wool.id]);
    }
  });
});

describe('keys', () => {
  test('an imported key is valid unchanged, and importing it again adds nothing', async ({ payhook }) => {
    const api_key = `sk_live_${randomUUID()}`;
    const { id } = await payhook.createMerchant({ api_key });

    expect((await expectSuccess(payhook.operator.withKey(api_key).get('/v1/me'))).merchant.id).toBe(id);
    expect((await payhook.operator.post(`/v1/merchants/${id}/keys`, { api_key })).status).toBe(200);
    expect(await listAll(payhook.operator, `/v1/merchants/${id}/keys`)).toMatchObject([{ hint: api_key.slice(-4) }]);
  });

  test('a key that is in use cannot be imported, and the merchant is not created', async ({ payhook, merchant }) => {
    for (const api_key of [merchant.key, SECOND_OPERATOR_KEY]) {
      expect(await payhook.operator.post('/v1/merchants', { name: 'x', id: 'duplicate-key', api_key })).toMatchObject(
        expectedError(409, { code: 'key_in_use', param: 'api_key' }),
      );
    }
    expect(await payhook.operator.get('/v1/merchants/duplicate-key')).toMatchObject(expectedError(404));
  });

  test('a revoked key is rejected immediately, and the merchant’s other key stays valid', async ({
    payhook,
    merchant,
  }) => {
    const keys = `/v1/merchants/${merchant.id}/keys`;
    const added = await expectSuccess(payhook.operator.post(keys));
    const second = merchant.withKey(added.api_key);
    await expectSuccess(second.get('/v1/me'));

    expect((await payhook.operator.delete(`${keys}/${added.id}`)).status).toBe(204);
    expect(await second.get('/v1/me')).toMatchObject(expectedError(401, { code: 'unauthorized' }));
    expect((await merchant.get('/v1/me')).status).toBe(200);
    expect(await payhook.operator.delete(`${keys}/${added.id}`)).toMatchObject(expectedError(404));
  });

  test('a key is revoked only through its own merchant', async ({ payhook, merchant }) => {
    const other = await payhook.createMerchant();
    const [key] = await listAll(payhook.operator, `/v1/merchants/${merchant.id}/keys`);

    expect(await payhook.operator.delete(`/v1/merchants/${other.id}/keys/${key.id}`)).toMatchObject(expectedError(404));
    expect((await merchant.get('/v1/me')).status).toBe(200);
  });

  test('each operator key is valid, and only as a bearer token', async ({ payhook: { operator } }) => {
    const getIdentity = (Authorization: string) => operator.withKey().get('/v1/me', { Authorization });

    expect((await getIdentity(`bearer  ${SECOND_OPERATOR_KEY}`)).body).toMatchObject({
      role: 'operator',
      merchant: null,
    });
    for (const header of [
      SECOND_OPERATOR_KEY,
      `Basic ${SECOND_OPERATOR_KEY}`,
      'Bearer',
      `Bearer x${SECOND_OPERATOR_KEY}`,
    ]) {
      const response = await getIdentity(header);
      expect(response).toMatchObject(expectedError(401, { param: 'Authorization' }));
      expect(response.headers.get('WWW-Authenticate')).toBe('Bearer');
    }
  });

  test('an empty or unknown Payhook-Merchant never reads across merchants', async ({ payhook: { operator } }) => {
    for (const id of ['', 'nobody']) {
      expect(await operator.asMerchant(id).get('/v1/events')).toMatchObject(
        expectedError(404, { param: 'Payhook-Merchant' }),
      );
    }
  });
});

describe('sign-in links', () => {
  async function signIn(payhook, merchant, body?: object) {
    const link = await expectSuccess(payhook.operator.post(`/v1/merchants/${merchant.id}/sign_in_links`, body));
    const [page, token] = link.url.split('#/sign-in?token=');
    return { link, page, session: merchant.withKey(token) };
  }

  test('a link’s token is scoped to its merchant, until it is revoked', async ({ payhook, merchant }) => {
    const { link, page, session } = await signIn(payhook, merchant);
    const keys = `/v1/merchants/${merchant.id}/keys`;

    expect(page).toBe(`${payhook.url}/`);
    expect(await expectSuccess(session.get('/v1/me'))).toMatchObject({
      merchant: { id: merchant.id },
      expires_at: link.expires_at,
    });
    expect(await session.post(`/v1/merchants/${merchant.id}/sign_in_links`)).toMatchObject(expectedError(403));
    expect(listIds(await listAll(payhook.operator, keys))).not.toContain(link.id);

    await expectSuccess(payhook.operator.delete(`${keys}/${link.id}`));
    expect(await session.get('/v1/me')).toMatchObject(expectedError(401));
  });

  test('a link’s token expires', async ({ launch }) => {
    const payhook = await launch();
    const { link, session } = await signIn(payhook, await payhook.createMerchant(), { expires_in_seconds: 600 });

    payhook.clock.advance(Date.parse(link.expires_at) - payhook.clock.now() - 60_000);
    expect((await session.get('/v1/me')).status).toBe(200);
    payhook.clock.advance(60_000);
    expect(await session.get('/v1/me')).toMatchObject(expectedError(401));
  });
});
