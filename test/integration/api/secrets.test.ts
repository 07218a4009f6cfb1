import { createHmac } from 'node:crypto';
import { describe, expect } from 'vitest';
import { expectSuccess } from '../../support/api.ts';
import { test } from './fixtures.ts';
import { buildList, DAY_MS, expectedError } from './support.ts';

/** Creates an endpoint, with functions that rotate its secret and find the secrets that sign its requests. */
async function createEndpointFixture(merchant, receiver, settings = {}) {
  const { id, secret } = await merchant.addEndpoint(receiver.url, settings);
  const path = `/v1/webhook_endpoints/${id}`;
  return {
    secret,
    getEndpoint: () => expectSuccess(merchant.get(path)),
    rotateSecret: (body?: object) => merchant.post(`${path}/rotate_secret`, body),
    expirePreviousSecret: () => merchant.post(`${path}/expire_previous_secret`),
    async findSigningSecrets(...candidates: string[]) {
      const [{ headers, body }] = await Promise.all([
        receiver.waitForRequest(receiver.requests.length + 1),
        expectSuccess(merchant.post(`${path}/test`)),
      ]);
      const sign = (key: string) =>
        createHmac('sha256', key).update(`${headers['x-pgw-timestamp']}.${body}`).digest('hex');
      const signatures = headers['x-paygate-signature'].split(',v1=').slice(1);
      return signatures.map((signature) => candidates.find((key) => sign(key) === signature));
    },
  };
}

describe('secrets', () => {
  test('an imported secret of any format is used unchanged', async ({ merchant, receiver }) => {
    const secret = 'my old “secret” 密钥';
    const endpoint = await createEndpointFixture(merchant, receiver, { secret });

    expect(await endpoint.findSigningSecrets(secret)).toEqual([secret]);
  });

  test('a rotation overlaps for 24 hours, unless the previous secret is expired early', async ({
    merchant,
    receiver,
  }) => {
    const {
      secret: old,
      rotateSecret,
      expirePreviousSecret,
      getEndpoint,
      findSigningSecrets,
    } = await createEndpointFixture(merchant, receiver);
    const { status, body } = await rotateSecret();
    const { secret_created_at, previous_expires_at } = await getEndpoint();

    expect({ status, body }).toEqual({ status: 200, body: { secret: expect.any(String), previous_expires_at } });
    expect(Date.parse(previous_expires_at) - Date.parse(secret_created_at)).toBe(DAY_MS);
    expect(await findSigningSecrets(old, body.secret)).toEqual([body.secret, old]);

    expect(await expirePreviousSecret()).toMatchObject({ status: 200, body: { previous_expires_at: null } });
    expect(await findSigningSecrets(old, body.secret)).toEqual([body.secret]);
    expect((await expirePreviousSecret()).status).toBe(200);
  });

  test('during an overlap, only a rotation with overlap_seconds 0 is allowed', async ({ merchant, receiver }) => {
    const { rotateSecret, findSigningSecrets } = await createEndpointFixture(merchant, receiver);
    const responses = await Promise.all(buildList(4, () => rotateSecret({ overlap_seconds: 7 * 86_400 })));

    expect(responses.filter(({ status }) => status !== 200)).toMatchObject(
      buildList(3, () => expectedError(409, { code: 'rotation_in_progress' })),
    );
    const { secret } = await expectSuccess(rotateSecret({ overlap_seconds: 0 }));
    expect(await findSigningSecrets(secret)).toEqual([secret]);
  });

  test('an overlap expires automatically', async ({ launch, receiver }) => {
    const payhook = await launch();
    const merchant = await payhook.createMerchant();
    const { rotateSecret, getEndpoint, findSigningSecrets } = await createEndpointFixture(merchant, receiver);
    const { secret } = await expectSuccess(rotateSecret({ overlap_seconds: 600 }));

    payhook.clock.advance(600_000);
    expect((await getEndpoint()).previous_expires_at).toBeNull();
    expect(await findSigningSecrets(secret)).toEqual([secret]);
    expect((await rotateSecret()).status).toBe(200);
  });
});
