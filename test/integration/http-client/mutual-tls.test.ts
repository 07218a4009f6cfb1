import { expect } from 'vitest';
import { parseTlsSettings } from '../../../src/domain/endpoint-tls.ts';
import { createCertificates, shouldSkipOpenssl } from '../../support/network/certificates.ts';
import { shouldSkipSquid, startSquid } from '../../support/network/squid.ts';
import { test as baseTest, countConnections, getSocket, matchStatus, matchTransportError } from './fixtures.ts';

const test = baseTest.extend({
  /** An authority that the process does not trust. */
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's dependencies from this pattern
  authority: [({}, use) => use(shouldSkipOpenssl() ? undefined : createCertificates()), { scope: 'file' }],
  /** A server with a certificate of `authority`, which requires one of its clients. */
  async bank({ authority, createReceiver, skip }, use) {
    skip(!authority, 'openssl is not installed');
    await use(
      await createReceiver({ tls: { ...authority.getTlsOptions(), ca: authority.rootCertificate, requestCert: true } }),
    );
  },
});

const toSettings = (input) => ({ tls: parseTlsSettings(input, Date.now()) });

test('two identities on one origin share no connection or session', async ({ client, bank, authority }) => {
  const [first, second] = ['first', 'second'].map((name) => toSettings(authority.issueClientTls(name)));
  const seen = [];
  bank.respond(
    (request) =>
      seen.push([getSocket(request).getPeerCertificate().subject.CN, getSocket(request).isSessionReused()]) && 200,
  );

  for (const settings of [first, second, first, second])
    expect(await client.post(bank.url, settings)).toMatchObject(matchStatus(200));

  expect(seen).toEqual(['first', 'second', 'first', 'second'].map((name) => [name, false]));
  expect(countConnections(bank)).toBe(2);
  expect(await client.post(bank.url)).toMatchObject(matchTransportError('tls', 'certificate'));
});

test('a missing client certificate is named', async ({ client, bank, authority }) => {
  const result = await client.post(bank.url, toSettings({ ca_certificate: authority.rootCertificate }));
  expect(result).toMatchObject(matchTransportError('tls', 'requires a client certificate'));
});

test('a private CA replaces the public ones, and the host name is still checked', async ({
  client,
  authority,
  tlsReceiver,
  createReceiver,
}) => {
  const settings = toSettings({ ca_certificate: authority.rootCertificate });
  const wrongHost = await createReceiver({ tls: authority.getTlsOptions('wrongHost') });

  expect(await client.post(tlsReceiver.url, settings)).toMatchObject({ error: { code: 'tls' } });
  expect(await client.post(wrongHost.url, settings)).toMatchObject(matchTransportError('tls', 'another host name'));
  expect(await client.post(tlsReceiver.url)).toMatchObject(matchStatus(200));
});

test('the certificate is presented through the egress proxy', async ({
  createClient,
  bank,
  authority,
  skip,
  onTestFinished,
}) => {
  skip(shouldSkipSquid(), 'squid is not installed');
  const squid = await startSquid();
  onTestFinished(async () => void (await squid.stop()));

  expect(
    await createClient({ egressProxy: squid.url }).post(bank.url, toSettings(authority.issueClientTls('proxied'))),
  ).toMatchObject(matchStatus(200));
});
