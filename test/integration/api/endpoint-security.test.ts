import { createPrivateKey, generateKeyPairSync } from 'node:crypto';
import { stringify } from 'csv-stringify/sync';
import { expect } from 'vitest';
import { rekeyDatabase } from '../../../src/main/admin-commands.ts';
import { expectSuccess } from '../../support/api.ts';
import { createConnectedCli, writeTempFile } from '../../support/cli.ts';
import { createDelivery, respondWith } from '../../support/deliveries.ts';
import { runSql } from '../../support/installation.ts';
import { createCertificates, shouldSkipOpenssl } from '../../support/network/certificates.ts';
import { runJob } from '../services/fixtures.ts';
import { test as baseTest } from './fixtures.ts';
import { createCanary, DAY_MS, dumpDatabase, expectedError, findLeaks, listAll } from './support.ts';

const url = 'https://shop.example/hooks';
const oauth2 = { token_url: 'https://auth.example/token', client_id: 'shop', client_secret: 'secret' };

const test = baseTest.extend({
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's dependencies from this pattern
  authority: [({}, use) => use(shouldSkipOpenssl() ? undefined : createCertificates()), { scope: 'file' }],
  async tls({ authority, skip }, use) {
    skip(!authority, 'openssl is not installed');
    await use(authority.issueClientTls('shop'));
  },
});

const mapValues = (object, transform) =>
  Object.fromEntries(Object.entries(object).map(([name, value]) => [name, transform(value)]));

test('PEM as people paste it gives the same result', async ({ merchant, tls }) => {
  const readSummary = async (input) => (await merchant.addEndpoint(url, { tls: input })).tls;
  const expected = await readSummary(tls);
  expect(expected.client_certificate).toEqual({
    subject: 'CN=shop',
    fingerprint: expect.stringMatching(/^[\dA-F:]{95}$/),
    expires_at: expect.any(String),
  });

  for (const transform of [
    (pem) => `\uFEFF${pem.replaceAll('\n', '\r\n')}`,
    (pem) => pem.replaceAll('\n', '\\n'),
    (pem) => pem.replaceAll('\n', ' '),
    (pem) => `Bag Attributes\n  friendlyName: shop\n${pem.replace(/^/gm, '    ')}Regards`,
    (pem) =>
      pem
        .split(/(?=-----BEGIN)/)
        .reverse()
        .join(''),
  ]) {
    expect(await readSummary(mapValues(tls, transform))).toEqual(expected);
  }
  const combined = tls.client_key + tls.client_certificate;
  expect(await readSummary({ ...tls, client_certificate: combined, client_key: combined })).toEqual(expected);
});

test('invalid settings are rejected with their field and a remedy', async ({ merchant, tls, authority }) => {
  const pem = { type: 'pkcs8', format: 'pem' };
  const encryptKey = (type) =>
    createPrivateKey(tls.client_key).export({ ...pem, type, cipher: 'aes-256-cbc', passphrase: 'secret' });
  for (const [settings, param, text] of [
    [{ tls: { ...tls, client_key: encryptKey('pkcs8') } }, 'tls.client_key', 'openssl pkey'],
    [{ tls: { ...tls, client_key: encryptKey('sec1') } }, 'tls.client_key', 'openssl pkey'],
    [
      { tls: { ...tls, client_certificate: authority.exportPkcs12().toString('base64') } },
      'tls.client_certificate',
      'openssl pkcs12',
    ],
    [
      { tls: { ...tls, client_key: generateKeyPairSync('ed25519').privateKey.export(pem) } },
      'tls.client_key',
      'does not belong',
    ],
    [{ tls: authority.issueClientTls('old', 0) }, 'tls.client_certificate', 'expired'],
    [
      { tls: { ...tls, client_certificate: tls.client_certificate.slice(0, -40) } },
      'tls.client_certificate',
      'cut off',
    ],
    [{ tls: { client_certificate: tls.client_certificate } }, 'tls.client_key', 'required'],
    [{ tls: {} }, 'tls', 'null'],
    [{ tls, url: 'http://127.0.0.1/' }, 'tls', 'https'],
    [{ oauth2: { ...oauth2, client_secret: undefined } }, 'oauth2.client_secret', 'required'],
    [{ oauth2: { ...oauth2, token_url: 'https://169.254.169.254/' } }, 'oauth2.token_url', 'public address'],
    [{ oauth2, headers: { authorization: 'x' } }, 'oauth2', 'Authorization'],
  ]) {
    expect(await merchant.post('/v1/webhook_endpoints', { url, ...settings })).toMatchObject(
      expectedError(400, { param, message: expect.stringContaining(text) }),
    );
  }
});

test('stored values do not follow the URL to another origin, and null removes them', async ({ merchant, tls }) => {
  const { id } = await merchant.addEndpoint(url, { tls, oauth2 });
  const patch = (body) => merchant.patch(`/v1/webhook_endpoints/${id}`, body);
  const otherUrl = 'https://other.example/hooks';
  const expectRequired = async (body, param) =>
    expect(await patch(body)).toMatchObject(expectedError(400, { code: 'credentials_required', param }));

  await expectRequired({ url: otherUrl }, 'tls');
  await expectRequired({ url: otherUrl, tls }, 'oauth2');
  await expectRequired({ oauth2: { ...oauth2, token_url: otherUrl } }, 'tls');
  expect((await patch({ url: `${url}/v2` })).body.oauth2).toEqual({
    token_url: oauth2.token_url,
    client_id: 'shop',
    scope: null,
    audience: null,
  });
  expect((await patch({ url: otherUrl, tls: null, oauth2: null })).body).toMatchObject({ tls: null, oauth2: null });
});

test('a delivery uses both, a token failure is no 4xx, and no secret leaks', async ({
  payhook,
  merchant,
  tls,
  authority,
  createReceiver,
}) => {
  const serverOptions = { tls: { ...authority.getTlsOptions(), ca: authority.rootCertificate, requestCert: true } };
  const [bank, issuer] = [await createReceiver(serverOptions), await createReceiver(serverOptions)];
  const [client_secret, access_token] = [createCanary('secret'), createCanary('token')];
  issuer.respond(401, 401, 401, respondWith(200, {}, JSON.stringify({ access_token })));
  bank.respond((request) => respondWith(200, {}, request.headers.authorization)(request));
  const { id } = await createDelivery(merchant, bank.url, {
    tls,
    oauth2: { ...oauth2, token_url: issuer.url, client_secret },
  });

  for (const attempts of [1, 2, 3]) {
    const delivery = await merchant.waitForDelivery(id, { attempts });
    expect([delivery.status, delivery.attempt_log.at(-1).error.code]).toEqual(['RETRYING', 'oauth2']);
    await expectSuccess(merchant.post(`/v1/deliveries/${id}/replay`));
  }

  const delivery = await merchant.waitForDelivery(id, 'SUCCESS');
  expect(bank.requests[0].headers.authorization).toBe(`Bearer ${access_token}`);
  const responses = [
    delivery,
    await listAll(merchant, '/v1/webhook_endpoints'),
    await listAll(merchant, '/v1/audit_log'),
  ];
  const text = JSON.stringify(responses) + payhook.output() + (await dumpDatabase(payhook.env));
  expect(findLeaks(text, [client_secret, access_token, tls.client_key.split('\n')[1]])).toEqual([]);
});

test('one alert is emitted 30 days before a certificate expires', async ({ launch, tls, authority, receiver }) => {
  const payhook = await launch();
  const operator = payhook.operator.asMerchant('operator');
  await expectSuccess(operator.post('/v1/webhook_endpoints', { url: receiver.url }));
  const [client_certificate] = authority.issueClientTls('later', 40).client_certificate.split(/(?=-----BEGIN)/);
  const endpoint = await (await payhook.createMerchant()).addEndpoint(url, {
    tls: { client_certificate, client_key: tls.client_key },
  });
  const listAlertsAfter = async (dayCount) => {
    payhook.clock.advance(dayCount * DAY_MS);
    await runJob(payhook, 'expiring certificates');
    return (await listAll(operator, '/v1/events')).map(({ body }) => JSON.parse(body));
  };

  expect(await listAlertsAfter(9)).toEqual([]);
  const expected = [
    {
      type: 'endpoint.certificate_expiring',
      data: { endpoint_id: endpoint.id, expires_at: endpoint.tls.client_certificate.expires_at },
    },
  ];
  expect([await listAlertsAfter(2), await listAlertsAfter(2)]).toMatchObject([expected, expected]);
});

test('the CLI and the import set the fields from files', async ({ payhook, merchant, tls, authority }) => {
  const cli = createConnectedCli(payhook);
  const filter = [{ path: 'amount', op: 'gte', value: 10 }];
  const oauth2Options = [
    '--oauth2-token-url',
    oauth2.token_url,
    '--oauth2-client-id',
    'shop',
    '--oauth2-secret-file',
    writeTempFile('secret\r\n'),
  ];
  const pemFile = writeTempFile(Buffer.from(`\uFEFF${tls.client_certificate}${tls.client_key}`, 'utf16le'));
  const created = await cli.runJson(
    'endpoints',
    'create',
    url,
    '-m',
    merchant.id,
    '--ordered',
    '--filter',
    JSON.stringify(filter),
    '--client-cert',
    pemFile,
    ...oauth2Options,
  );
  expect(created).toMatchObject({
    ordered: true,
    filter,
    tls: { client_certificate: { subject: 'CN=shop' } },
    oauth2: { client_id: 'shop' },
  });
  expect(
    (await cli.run('endpoints', 'update', created.id, '--client-cert', writeTempFile(authority.exportPkcs12()))).stderr,
  ).toContain('openssl pkcs12');

  const row = {
    merchant_id: merchant.id,
    notification_email: 'a@shop.example',
    language: 'ZH',
    url,
    secret: created.secret,
    ordered: 'yes',
    filter: JSON.stringify(filter),
    tls_client_certificate: tls.client_certificate,
    tls_client_key: tls.client_key,
    oauth2_token_url: oauth2.token_url,
    oauth2_client_id: 'shop',
    oauth2_client_secret: 'secret',
  };
  const importRow = (changes, ...flags) =>
    cli.run('import', writeTempFile(stringify([{ ...row, ...changes }], { header: true })), ...flags);
  expect(await importRow({})).toMatchObject({ code: 0, stdout: expect.not.stringContaining('other values') });
  expect(await expectSuccess(payhook.operator.get(`/v1/merchants/${merchant.id}`))).toMatchObject({
    notification_email: 'a@shop.example',
    language: 'zh-CN',
  });
  expect(JSON.stringify(await importRow({ oauth2_client_secret: 'other', ordered: 'no' }))).toContain(
    'other values for ordered, oauth2',
  );
  expect(await importRow({ oauth2_client_id: '' })).toMatchObject({ code: 1 });

  const removed = await cli.runJson(
    'endpoints',
    'update',
    created.id,
    '--no-ordered',
    '--no-filter',
    '--no-tls',
    '--no-oauth2',
  );
  expect(removed).toMatchObject({ ordered: false, filter: null, tls: null, oauth2: null });
  await importRow({}, '--update');
  expect(await cli.runJson('endpoints', 'show', created.id)).toMatchObject({
    ordered: true,
    filter,
    tls: created.tls,
    oauth2: created.oauth2,
  });
});

test('both survive a change of the encryption key, and are removed with their endpoint or merchant', async ({
  launch,
  tls,
}) => {
  const original = await launch();
  const merchant = await original.createMerchant();
  const addEndpoint = () => merchant.addEndpoint(url, { tls, oauth2 });
  const [endpoint] = [await addEndpoint(), await addEndpoint()];
  await original.stop();
  const newKey = Buffer.alloc(32, 7).toString('base64');
  await rekeyDatabase({ ...original.env, PAYHOOK_NEW_ENCRYPTION_KEY: newKey });

  const { operator, env } = await launch({ ...original.env, PAYHOOK_ENCRYPTION_KEY: newKey });
  const api = operator.asMerchant(merchant.id);
  const path = `/v1/webhook_endpoints/${endpoint.id}`;
  expect((await expectSuccess(api.get(path))).tls).toEqual(endpoint.tls);
  const comparison = { secret: endpoint.secret, oauth2_client_secret: oauth2.client_secret };
  expect((await expectSuccess(api.post(`${path}/compare_credentials`, comparison))).oauth2_secret_matches).toBe(true);

  const findStored = () => runSql(env, 'select id from endpoints where length(encrypted_credentials) > 0');
  await expectSuccess(api.delete(path));
  expect(await findStored()).toHaveLength(1);
  await expectSuccess(operator.delete(`/v1/merchants/${merchant.id}`));
  expect(await findStored()).toEqual([]);
});
