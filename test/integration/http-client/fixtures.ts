import { once } from 'node:events';
import tls from 'node:tls';
import ipaddr from 'ipaddr.js';
import { test as baseTest, expect } from 'vitest';
import { createAddressGuard } from '../../../src/http-client/address-guard.ts';
import { createHttpClient } from '../../../src/http-client/index.ts';
import { createCertificates, shouldSkipOpenssl } from '../../support/network/certificates.ts';
import { startDnsServer } from '../../support/network/dns-server.ts';
import { listenOnLoopback } from '../../support/network/tcp-server.ts';
import { startReceiver } from '../../support/receiver.ts';

/** Stands in for a public address. */
export const ALLOWED_ADDRESS = '127.0.0.1';
/** Allowed too, but nothing listens on it. */
export const UNUSED_ADDRESS = '127.0.0.3';
export const BLOCKED_ADDRESS = '127.0.0.2';

export const OK_RESPONSE = 'HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n';

export const test = baseTest.extend({
  issuedCertificates: [
    // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's dependencies from this pattern
    ({}, use) => use(shouldSkipOpenssl() ? undefined : createCertificates()),
    { scope: 'worker' },
  ],
  /** Certificates whose root this process trusts for the duration of the file. */
  trustedCertificates: [
    async ({ issuedCertificates }, use) => {
      if (!issuedCertificates) return use(undefined);
      const defaultCertificates = tls.getCACertificates();
      tls.setDefaultCACertificates([issuedCertificates.rootCertificate]);
      await use(issuedCertificates);
      tls.setDefaultCACertificates(defaultCertificates);
    },
    { scope: 'file' },
  ],
  certificates: async ({ trustedCertificates, skip }, use) => {
    skip(!trustedCertificates, 'openssl is not installed');
    await use(trustedCertificates);
  },
  dns: async ({ onTestFinished }, use) => {
    const server = await startDnsServer();
    onTestFinished(() => void server.close());
    await use(server);
  },
  /** Creates a live-mode client, with a `post(url, overrides)` shorthand. */
  createClient: ({ dns, onTestFinished }, use) =>
    use((options = {}) => {
      const networks = [ALLOWED_ADDRESS, UNUSED_ADDRESS].map((address) => ipaddr.parseCIDR(`${address}/32`));
      const isAddressAllowed = createAddressGuard('live', networks);
      const client = createHttpClient({ isAddressAllowed, dnsServers: [dns.address], timeoutMs: 20_000, ...options });
      onTestFinished(client.close);
      const post = (url, overrides) =>
        client.send({ url: new URL(url), headers: {}, body: Buffer.from('{}'), ...overrides });
      return { ...client, post };
    }),
  client: ({ createClient }, use) => use(createClient()),
  /** Starts a receiver whose `url` has a host name. */
  createReceiver: ({ dns, onTestFinished }, use) =>
    use(async (options) => {
      const receiver = await startReceiver(options);
      onTestFinished(receiver.close);
      const hostname = dns.addHost();
      return { ...receiver, hostname, url: receiver.url.replace(ALLOWED_ADDRESS, hostname) };
    }),
  receiver: async ({ createReceiver }, use) => use(await createReceiver()),
  tlsReceiver: async ({ createReceiver, certificates }, use) =>
    use(await createReceiver({ tls: certificates.getTlsOptions() })),
  /** Starts any `net.Server` on loopback for the duration of the test. */
  startServer: ({ onTestFinished }, use) =>
    use(async (server) => {
      const listener = await listenOnLoopback(server);
      onTestFinished(listener.close);
      return listener;
    }),
});

export const matchStatus = (status) => ({ outcome: { kind: 'response', status } });

export const matchTransportError = (code, text) => ({
  outcome: { kind: 'transportError', code },
  body: null,
  isBodyTruncated: false,
  error: { code, message: expect.stringContaining(text) },
});

export const matchInfrastructureError = (message) => ({ name: 'InfrastructureError', message });

/** Returns a receiver response that writes `content` directly to the socket. */
export const respondRaw =
  (content) =>
  ({ response }) =>
    void response.socket.write(content);

export const waitForClose = (socket) => socket.destroyed || once(socket, 'close').catch(() => {});

export const getSocket = (request) => request.response.req.socket;

export const countConnections = (receiver) => new Set(receiver.requests.map(getSocket)).size;
