import { createPrivateKey } from 'node:crypto';
import { expect, test } from 'vitest';
import { readSettings } from '../../../src/main/settings/index.ts';
import { skipUnlessInstalled, writeTempFile } from '../../support/operations.ts';
import { createIsolatedEnv } from '../../support/payhook.ts';
import { createCertificate } from '../../support/self-signed-certificate.ts';

const { cert, key } = skipUnlessInstalled('openssl') ? createCertificate('payhook.test') : {};

const readPemSettings = (overrides) =>
  readSettings(
    { ...createIsolatedEnv(), TEMPORAL_TLS_CLIENT_CERT_DATA: cert, TEMPORAL_TLS_CLIENT_KEY_DATA: key, ...overrides },
    'live',
  );

async function expectRejection(name, value, expectedText) {
  const { message } = await readPemSettings({ [name]: value }).catch((error) => error);
  expect(message).toMatch(new RegExp(`^${name} .*${RegExp.escape(expectedText)}`));
  expect(message).not.toContain(key.split('\n')[1]);
}

test('a bundle with comments and CRLF line endings is accepted', async () => {
  const bundle = `# First CA\n${cert}# Second CA\n${cert}`.replaceAll('\n', '\r\n');
  const { temporal } = await readPemSettings({ TEMPORAL_TLS_SERVER_CA_CERT_PATH: writeTempFile(bundle) });
  expect(new TextDecoder().decode(temporal.connection.tls.serverRootCACertificate)).toBe(bundle);
});

test.for([
  ['escaped line breaks', (pem) => pem.replaceAll('\n', '\\n'), 'the two characters \\n'],
  ['escaped CRLF line breaks', (pem) => pem.replaceAll('\n', '\\r\\n'), 'the two characters \\n'],
  ['spaces for line breaks', (pem) => pem.replaceAll('\n', ' '), 'with its line breaks'],
  ['only its first line', (pem) => pem.split('\n')[0], 'PEM format'],
  ['an extra base64 encoding', btoa, 'PEM format'],
])('PEM with %s is rejected', async ([, corruptPem, expectedText]) => {
  await expectRejection('TEMPORAL_TLS_SERVER_CA_CERT_DATA', corruptPem(cert), expectedText);
  await expectRejection('TEMPORAL_TLS_SERVER_CA_CERT_PATH', writeTempFile(corruptPem(cert)), expectedText);
  await expectRejection('TEMPORAL_TLS_CLIENT_CERT_DATA', corruptPem(cert), expectedText);
  await expectRejection('TEMPORAL_TLS_CLIENT_KEY_DATA', corruptPem(key), expectedText);
});

test('a truncated chain, a key in place of a certificate and an encrypted key are rejected', async () => {
  const encryptedKey = createPrivateKey(key).export({
    type: 'pkcs8',
    format: 'pem',
    cipher: 'aes-128-cbc',
    passphrase: 'x',
  });
  await expectRejection('TEMPORAL_TLS_CLIENT_CERT_DATA', cert + cert.slice(0, 200), 'complete X.509 certificates');
  await expectRejection('TEMPORAL_TLS_CLIENT_CERT_DATA', key, 'X.509 certificates');
  await expectRejection('TEMPORAL_TLS_CLIENT_KEY_DATA', encryptedKey, 'an unencrypted private key');
});

test('malformed PEM in a profile is rejected', async () => {
  const profile = `[profile.default.tls]\nserver_ca_cert_data = '${cert.replaceAll('\n', '\\n')}'`;
  await expect(readPemSettings({ TEMPORAL_CONFIG_FILE: writeTempFile(profile) })).rejects.toThrow(
    /TEMPORAL_CONFIG_FILE.*: server_ca_cert contains the two characters/,
  );
});

test('a client certificate without its key is rejected', async () => {
  await expect(readPemSettings({ TEMPORAL_TLS_CLIENT_KEY_DATA: undefined })).rejects.toThrow(
    /KEY.*must be set together/,
  );
});
