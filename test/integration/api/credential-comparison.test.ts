import { describe, expect } from 'vitest';
import { expectSuccess } from '../../support/api.ts';
import { test } from './fixtures.ts';
import { createCanary, DAY_MS, dumpDatabase, expectedError, findLeaks, listAll } from './support.ts';

// No event is published for an endpoint at this URL.
const HOOK_URL = 'https://shop.example/hooks';

const buildUrl = (credentials: string) => HOOK_URL.replace('//', `//${credentials}@`);

async function createEndpointFixture({ operator }, merchant, url = HOOK_URL, secret = 'stored') {
  const { id } = await merchant.addEndpoint(url, { secret });
  const path = `/v1/webhook_endpoints/${id}`;
  return {
    path,
    compareCredentials: (body: object) => expectSuccess(operator.post(`${path}/compare_credentials`, body)),
  };
}

describe('compare_credentials', () => {
  test('compares the whole secret and the decoded Basic auth credentials', async ({ payhook, merchant }) => {
    const { compareCredentials } = await createEndpointFixture(payhook, merchant, buildUrl('user:p%61ss'));

    for (const [secret, url, secret_matches, basic_auth_matches] of [
      ['stored', buildUrl('user:pass'), true, true],
      ['store', buildUrl('user:other'), false, false],
      ['stored2', buildUrl('other:pass'), false, false],
      ['Stored', undefined, false, false],
    ]) {
      const expected = {
        secret_matches,
        previous_secret_matches: false,
        basic_auth_matches,
        oauth2_secret_matches: true,
      };
      expect(await compareCredentials({ secret, url })).toEqual(expected);
    }
  });

  test('matches the previous secret only during the overlap', async ({ launch }) => {
    const payhook = await launch();
    const merchant = await payhook.createMerchant();
    const { path, compareCredentials } = await createEndpointFixture(payhook, merchant);
    await expectSuccess(merchant.post(`${path}/rotate_secret`));

    const expected = {
      secret_matches: false,
      previous_secret_matches: true,
      basic_auth_matches: true,
      oauth2_secret_matches: true,
    };
    expect(await compareCredentials({ secret: 'stored' })).toEqual(expected);
    await payhook.clock.advance(DAY_MS);
    expect(await compareCredentials({ secret: 'stored' })).toEqual({ ...expected, previous_secret_matches: false });
  });

  test('gives a merchant key or sign-in link the same 403 for any secret', async ({ payhook, merchant }) => {
    const { path } = await createEndpointFixture(payhook, merchant);
    const link = await expectSuccess(payhook.operator.post(`/v1/merchants/${merchant.id}/sign_in_links`));
    const linkApi = payhook.operator.withKey(link.url.split(/[#=]/).at(-1));

    for (const api of [merchant, linkApi]) {
      const response = await api.post(`${path}/compare_credentials`, { secret: 'stored' });
      expect(response).toMatchObject(expectedError(403));
      expect((await api.post(`${path}/compare_credentials`, { secret: 'other' })).text).toBe(response.text);
    }
  });

  test('changes nothing, and neither logs nor stores the values', async ({ payhook, merchant }) => {
    const { path } = await createEndpointFixture(payhook, merchant);
    const readState = () => Promise.all([expectSuccess(merchant.get(path)), listAll(merchant, '/v1/audit_log')]);
    const initialState = await readState();
    const [secret, password] = ['secret', 'password'].map(createCanary);

    const body = { secret, url: buildUrl(`user:${password}`) };
    await expectSuccess(
      payhook.operator.request('POST', `${path}/compare_credentials`, body, { 'Idempotency-Key': merchant.id }),
    );

    expect(await readState()).toEqual(initialState);
    expect(findLeaks(payhook.output() + (await dumpDatabase(payhook.env)), [secret, password])).toEqual([]);
  });

  test('returns 404 for a deleted endpoint', async ({ payhook, merchant }) => {
    const { path } = await createEndpointFixture(payhook, merchant);
    await expectSuccess(merchant.delete(path));
    const response = await payhook.operator.post(`${path}/compare_credentials`, { secret: 'stored' });
    expect(response).toMatchObject(expectedError(404));
  });
});

describe('rotate_secret with a secret', () => {
  test('responds identically whether or not it is the stored secret', async ({ payhook, merchant }) => {
    for (const secret of ['stored', 'other']) {
      const { path, compareCredentials } = await createEndpointFixture(payhook, merchant);
      const response = await merchant.post(`${path}/rotate_secret`, { secret: ` ${secret} ` });

      expect(response).toMatchObject({ status: 200, body: { secret } });
      expect(await compareCredentials({ secret })).toMatchObject({ secret_matches: true });
      expect(await compareCredentials({ secret: 'stored' })).toMatchObject({ previous_secret_matches: true });
      const [auditEntry] = await listAll(merchant, '/v1/audit_log');
      expect(auditEntry).toMatchObject({ action: 'endpoint.secret_rotated', fields: ['secret'] });
    }
  });

  test('validates it as on creation', async ({ payhook, merchant }) => {
    const { path } = await createEndpointFixture(payhook, merchant);
    for (const secret of [' ', 'x'.repeat(1025), 'a\0b', 1, null]) {
      const response = await merchant.post(`${path}/rotate_secret`, { secret });
      expect(response).toMatchObject(expectedError(400, { param: 'secret' }));
      expect(response.text).toBe((await merchant.post('/v1/webhook_endpoints', { url: HOOK_URL, secret })).text);
    }
  });
});
