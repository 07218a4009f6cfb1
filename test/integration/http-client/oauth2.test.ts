import { generateKeyPairSync } from 'node:crypto';
import { createServer } from 'node:http';
import { expect, vi } from 'vitest';
import { respondWith } from '../../support/deliveries.ts';
import { BLOCKED_ADDRESS, test as baseTest, matchStatus, matchTransportError } from './fixtures.ts';

const CLIENT = { client_id: 'shop: a+b', client_secret: 'p@ss w+rd:%/=&' };
const respondWithToken = (fields = {}) =>
  respondWith(
    200,
    {},
    JSON.stringify({ access_token: `token-${crypto.randomUUID()}`, token_type: 'Bearer', expires_in: 3600, ...fields }),
  );

const test = baseTest.extend({
  async issuer({ createReceiver }, use) {
    const server = await createReceiver();
    server.respond((request) => respondWithToken()(request));
    await use({ ...server, settings: { oauth2: { ...CLIENT, token_url: server.url } } });
  },
});

const listTokens = ({ requests }) => requests.map(({ headers }) => headers.authorization.replace('Bearer ', ''));

test('oidc-provider issues a token for credentials that need encoding, and a revoked one is replaced', async ({
  client,
  receiver,
  startServer,
}) => {
  // It prints notices about its development defaults.
  using _info = vi.spyOn(console, 'info').mockReturnValue();
  using _warn = vi.spyOn(console, 'warn').mockReturnValue();
  const { default: Provider } = await import('oidc-provider');
  const provider = new Provider('http://127.0.0.1', {
    clients: [
      {
        ...CLIENT,
        grant_types: ['client_credentials'],
        redirect_uris: [],
        response_types: [],
        id_token_signed_response_alg: 'ES256',
      },
    ],
    features: { clientCredentials: { enabled: true }, devInteractions: { enabled: false } },
    scopes: ['webhooks'],
    jwks: { keys: [generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({ format: 'jwk' })] },
  });
  const { port } = await startServer(createServer(provider.callback()));
  const oauth2 = { ...CLIENT, token_url: `http://127.0.0.1:${port}/token`, scope: 'webhooks' };
  const findToken = (value) => provider.ClientCredentials.find(value.replace('Bearer ', ''));
  receiver.respond(async ({ headers }) => ((await findToken(headers.authorization))?.scope === 'webhooks' ? 200 : 401));

  expect(await client.post(receiver.url, { oauth2 })).toMatchObject(matchStatus(200));
  await (await findToken(listTokens(receiver)[0])).destroy();
  expect(await client.post(receiver.url, { oauth2 })).toMatchObject(matchStatus(200));

  const [first, revoked, renewed] = listTokens(receiver);
  expect([revoked === first, renewed === first, receiver.requests.length]).toEqual([true, false, 3]);
  expect(await client.post(receiver.url, { oauth2: { ...oauth2, client_secret: 'wrong' } })).toMatchObject(
    matchTransportError('oauth2', '401 (invalid_client)'),
  );
});

test('concurrent requests share one token request, also for a refresh, and other credentials do not', async ({
  client,
  receiver,
  issuer,
}) => {
  const postMany = () => Promise.all(Array.from({ length: 5 }, () => client.post(receiver.url, issuer.settings)));
  await postMany();
  const [firstToken] = listTokens(receiver);
  receiver.respond(({ headers }) => (headers.authorization.endsWith(firstToken) ? 401 : 200));

  expect(await postMany()).toMatchObject(Array(5).fill(matchStatus(200)));
  expect(issuer.requests).toHaveLength(2);
  await client.post(receiver.url, { oauth2: { ...issuer.settings.oauth2, audience: 'https://shop.example' } });
  expect(`${issuer.requests[2].body}`).toBe('grant_type=client_credentials&audience=https%3A%2F%2Fshop.example');
});

test('a 401 is resent once with a cached token, and never with a new one', async ({ client, receiver, issuer }) => {
  receiver.respond(401, 200, 401);
  const statuses = await Array.fromAsync(
    { length: 3 },
    async () => (await client.post(receiver.url, issuer.settings)).outcome.status,
  );
  expect([statuses, receiver.requests.length]).toEqual([[401, 200, 401], 4]);
});

test.for([
  [{ expires_in: undefined }, 1],
  [{ expires_in: '3600' }, 1],
  [{ token_type: 'bearer' }, 1],
  [{ access_token: 'x'.repeat(8000) }, 1],
  [{ expires_in: 0 }, 2],
])('a token with %j is used', async ([fields, tokenRequestCount], { client, receiver, issuer }) => {
  issuer.respond(respondWithToken(fields));
  // The response takes longer than the millisecond for which an expired token is cached.
  receiver.respond(() => new Promise((resolve) => setTimeout(resolve, 5, 200)));

  for (const _ of [1, 2]) expect(await client.post(receiver.url, issuer.settings)).toMatchObject(matchStatus(200));
  expect(issuer.requests).toHaveLength(tokenRequestCount);
});

test.for([
  ['an error page', respondWith(500, {}, 'internal-text'), 'status 500'],
  ['an unknown error code', respondWith(400, {}, '{"error":"internal-text"}'), 'status 400.'],
  ['a redirect', respondWith(307, { Location: 'http://127.0.0.1/internal-text' }), 'redirect'],
  ['HTML', respondWith(200, {}, '<p>internal-text'), 'access_token'],
  ['a token with a line break', respondWithToken({ access_token: 'a\r\ninternal-text' }), 'access_token'],
  ['another token type', respondWithToken({ token_type: 'DPoP' }), 'token_type'],
  ['a huge body', respondWithToken({ padding: 'x'.repeat(5_000_000) }), '64 KiB'],
  ['no response', 'hang', 'timed out'],
])(
  '%s from the token endpoint is the error oauth2, and is not shown',
  async ([, response, text], { createClient, receiver, issuer }) => {
    issuer.respond(response);

    const result = await createClient(response === 'hang' ? { timeoutMs: 100 } : {}).post(
      receiver.url,
      issuer.settings,
    );

    expect(result).toMatchObject(matchTransportError('oauth2', text));
    expect([JSON.stringify(result).includes('internal-text'), receiver.requests]).toEqual([false, []]);
  },
);

test('the token URL passes the address guard', async ({ client, receiver }) => {
  const result = await client.post(receiver.url, {
    oauth2: { ...CLIENT, token_url: `https://${BLOCKED_ADDRESS}/token` },
  });
  expect(result).toMatchObject(matchTransportError('oauth2', 'no public address'));
});

test('a token that the receiver quotes is redacted, also where the body is cut', async ({
  client,
  receiver,
  issuer,
}) => {
  receiver.respond((request) => respondWith(403, {}, `${request.headers.authorization} `.repeat(200))(request));

  const { body } = await client.post(receiver.url, issuer.settings);

  expect(body).toMatch(/^(Bearer \[token\] ?)+$/);
});
