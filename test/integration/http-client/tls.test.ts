import { X509Certificate } from 'node:crypto';
import { describe, expect } from 'vitest';
import { waitUntil } from '../../support/processes.ts';
import { matchTransportError, test } from './fixtures.ts';

test('the host name is sent in SNI and in the Host header, over HTTP/1.1', async ({ client, tlsReceiver }) => {
  tlsReceiver.respond(
    ({ response }) => void response.end(`${response.socket.servername} ${response.socket.alpnProtocol}`),
  );

  expect(await client.post(tlsReceiver.url)).toMatchObject({ body: `${tlsReceiver.hostname} http/1.1` });
  expect(tlsReceiver.requests[0].headers.host).toBe(`${tlsReceiver.hostname}:${tlsReceiver.port}`);
});

describe.concurrent('the error says what to change when', () => {
  test.for([
    ['expired', 'has expired'],
    ['selfSigned', 'is self-signed'],
    ['incomplete', 'chain is incomplete'],
    ['wrongHost', 'for another host name'],
  ])('the certificate is %s', async ([chainName, text], { client, createReceiver, certificates }) => {
    const tls = certificates.getTlsOptions(chainName);
    const receiver = await createReceiver({ tls });
    if (chainName === 'expired') {
      await waitUntil('the certificate to expire', () => Date.now() - new X509Certificate(tls.cert).validToDate > 1000);
    }

    expect(await client.post(receiver.url)).toMatchObject(matchTransportError('tls', text));
    expect(receiver.requests).toEqual([]);
  });

  test.for([
    [
      'offers only TLS 1.0',
      { minVersion: 'TLSv1', maxVersion: 'TLSv1', ciphers: 'DEFAULT@SECLEVEL=0' },
      'Enable TLS 1.2',
    ],
    [
      'offers only TLS 1.1',
      { minVersion: 'TLSv1.1', maxVersion: 'TLSv1.1', ciphers: 'DEFAULT@SECLEVEL=0' },
      'Enable TLS 1.2',
    ],
    ['requires a client certificate with TLS 1.3', { requestCert: true }, 'requires a client certificate'],
    ['requires a client certificate with TLS 1.2', { requestCert: true, maxVersion: 'TLSv1.2' }, 'client certificate'],
    [
      'has no cipher suite in common',
      { maxVersion: 'TLSv1.2', ciphers: 'ECDHE-ECDSA-NULL-SHA@SECLEVEL=0' },
      'cipher suites',
    ],
    ['offers only HTTP/2', { ALPNProtocols: ['h2'] }, 'does not offer HTTP/1.1'],
  ])('the server %s', async ([, options, text], { client, createReceiver, certificates }) => {
    const receiver = await createReceiver({ tls: { ...certificates.getTlsOptions(), ...options } });

    expect(await client.post(receiver.url)).toMatchObject(matchTransportError('tls', text));
  });

  test('the port serves plain HTTP', async ({ client, receiver }) => {
    const result = await client.post(receiver.url.replace('http', 'https'));

    expect(result).toMatchObject(matchTransportError('tls', 'did not respond with TLS'));
  });
});
