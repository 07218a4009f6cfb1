import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import { pipeline } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect } from 'vitest';
import { DENIED_PORT, RESET_PORT, shouldSkipSquid, startSquid } from '../../support/network/squid.ts';
import {
  ALLOWED_ADDRESS,
  BLOCKED_ADDRESS,
  test as baseTest,
  countConnections,
  matchInfrastructureError,
  matchStatus,
  matchTransportError,
  UNUSED_ADDRESS,
} from './fixtures.ts';

const test = baseTest.extend({
  /** Starts a CONNECT proxy that connects only to `ALLOWED_ADDRESS`. `intercept` may delay or return a response head. */
  startStubProxy: ({ startServer }, use) =>
    use(async (intercept = () => {}, tls = undefined) => {
      const requests = [];
      const server = (tls ? https.createServer(tls) : http.createServer()).on('connect', async (request, socket) => {
        requests.push(request);
        const [address, port] = request.url.split(':');
        const rejection = address === ALLOWED_ADDRESS ? await intercept(socket) : '502 Bad Gateway';
        if (rejection) return socket.end(`HTTP/1.1 ${rejection}\r\n\r\n`);
        if (socket.destroyed) return;
        socket.write('HTTP/1.1 200 Connected\r\n\r\n');
        pipeline(socket, net.connect(Number(port), address), socket, () => {});
      });
      const { port } = await startServer(server);
      const origin = tls ? `https://localhost:${port}` : `http://127.0.0.1:${port}`;
      return { requests, server, url: new URL(origin.replace('//', '//pay%40hook:secret@')) };
    }),
  squid: async ({ skip }, use) => {
    skip(shouldSkipSquid(), 'squid is not installed');
    const squid = await startSquid();
    await use(squid);
    await squid.stop();
  },
});

const waitForever = () => new Promise(() => {});

describe.concurrent('through Squid', () => {
  test('requests share a tunnel, and the receiver sees no proxy header', async ({
    createClient,
    squid,
    tlsReceiver,
    receiver,
  }) => {
    const client = createClient({ egressProxy: squid.url });

    for (const { url } of [tlsReceiver, tlsReceiver, receiver])
      expect(await client.post(url)).toMatchObject(matchStatus(200));
    expect(countConnections(tlsReceiver)).toBe(1);
    expect(Object.keys(receiver.requests[0].headers)).toEqual(['host', 'connection', 'accept', 'content-length']);
  });

  test('a closed port and a denied port are failures of the receiver', async ({ createClient, squid, receiver }) => {
    const client = createClient({ egressProxy: squid.url });
    await receiver.close();

    expect(await client.post(receiver.url)).toMatchObject(
      matchTransportError('connection', 'could not connect to the host (status 503)'),
    );
    expect(await client.post(`https://${receiver.hostname}:${DENIED_PORT}`)).toMatchObject(
      matchTransportError('connection', 'denied the connection (status 403)'),
    );
  });

  test('a wrong password, a frozen proxy and a stopped proxy are infrastructure errors', async ({
    createClient,
    squid,
    receiver,
  }) => {
    const expectError = (options, message) =>
      expect(createClient({ egressProxy: squid.url, ...options }).post(receiver.url)).rejects.toMatchObject(
        matchInfrastructureError(message),
      );

    await expectError(
      { egressProxy: Object.assign(new URL(squid.url), { password: 'wrong' }) },
      'The egress proxy rejected the credentials in PAYHOOK_EGRESS_PROXY (status 407).',
    );
    squid.child.kill('SIGSTOP');
    await expectError({ timeoutMs: 200 }, 'The egress proxy cannot be reached (ETIMEDOUT).');
    await squid.stop();
    await expectError({}, 'The egress proxy cannot be reached (ECONNREFUSED).');
    expect(receiver.requests).toEqual([]);
  });

  test('a CONNECT that Squid resets by deny_info is a failure of the receiver', async ({
    createClient,
    squid,
    receiver,
  }) => {
    const result = await createClient({ egressProxy: squid.url }).post(`https://${receiver.hostname}:${RESET_PORT}`);

    expect(result).toMatchObject(matchTransportError('connection', 'egress proxy closed the connection'));
  });
});

describe.concurrent('through a stub proxy', () => {
  test.for(['http', 'https'])(
    'over %s, CONNECT names the checked address and carries the credentials',
    async (scheme, { createClient, startStubProxy, certificates, tlsReceiver }) => {
      const proxy = await startStubProxy(undefined, scheme === 'https' ? certificates.getTlsOptions() : undefined);

      expect(await createClient({ egressProxy: proxy.url }).post(tlsReceiver.url)).toMatchObject(matchStatus(200));
      expect(proxy.requests).toMatchObject([
        {
          url: `${ALLOWED_ADDRESS}:${tlsReceiver.port}`,
          headers: { 'proxy-authorization': `Basic ${btoa('pay@hook:secret')}` },
        },
      ]);
      expect(tlsReceiver.requests[0].headers).not.toHaveProperty('proxy-authorization');
    },
  );

  test('a blocked address is never requested', async ({ createClient, startStubProxy, dns }) => {
    const proxy = await startStubProxy();
    const result = await createClient({ egressProxy: proxy.url }).post(`https://${dns.addHost([BLOCKED_ADDRESS])}`);

    expect(result).toMatchObject({ error: { code: 'blocked_address' } });
    expect(proxy.requests).toEqual([]);
  });

  test('the certificate is checked against the host name', async ({
    createClient,
    startStubProxy,
    createReceiver,
    certificates,
  }) => {
    const proxy = await startStubProxy();
    const receiver = await createReceiver({ tls: certificates.getTlsOptions('wrongHost') });

    expect(await createClient({ egressProxy: proxy.url }).post(receiver.url)).toMatchObject(
      matchTransportError('tls', 'another host name'),
    );
  });

  test.for([
    [UNUSED_ADDRESS, ALLOWED_ADDRESS],
    [ALLOWED_ADDRESS, UNUSED_ADDRESS],
    [ALLOWED_ADDRESS, ALLOWED_ADDRESS],
  ])(
    'one of %s and %s is used although it takes over 250 ms',
    async (addresses, { createClient, startStubProxy, dns, receiver }) => {
      const proxy = await startStubProxy(() => sleep(400));
      dns.records.set(receiver.hostname, addresses);

      expect(await createClient({ egressProxy: proxy.url }).post(receiver.url)).toMatchObject(matchStatus(200));
      expect(receiver.requests).toHaveLength(1);
    },
  );

  test.for([
    ['502', () => '502 Bad Gateway', 'connection', 'could not connect'],
    ['407 without a challenge', () => '407 Request rejected by proxy', 'connection', 'denied the connection'],
    [
      '503 that blames the destination',
      () => '503 Unavailable\r\nProxy-Status: edge; error=connection_refused',
      'connection',
      'could not connect',
    ],
    ['no response to one CONNECT', waitForever, 'timeout', 'timed out'],
  ])(
    '%s is a failure of the receiver',
    async ([, intercept, code, text], { createClient, startStubProxy, receiver }) => {
      const proxy = await startStubProxy(intercept);

      expect(await createClient({ egressProxy: proxy.url, timeoutMs: 1000 }).post(receiver.url)).toMatchObject(
        matchTransportError(code, text),
      );
    },
  );

  test.for([429, 503])(
    '%i is an infrastructure error, whatever another address gets',
    async (status, { createClient, startStubProxy, dns, receiver }) => {
      const proxy = await startStubProxy(() => `${status} Overloaded`);
      dns.records.set(receiver.hostname, [UNUSED_ADDRESS, ALLOWED_ADDRESS]);

      await expect(createClient({ egressProxy: proxy.url }).post(receiver.url)).rejects.toMatchObject(
        matchInfrastructureError(`The egress proxy is unavailable (status ${status}).`),
      );
    },
  );

  test('a proxy that exits during a slow CONNECT is an infrastructure error', async ({
    createClient,
    startStubProxy,
    receiver,
  }) => {
    const proxy = await startStubProxy(async (socket) => {
      await sleep(700);
      proxy.server.close();
      socket.destroy();
      return waitForever();
    });

    await expect(createClient({ egressProxy: proxy.url }).post(receiver.url)).rejects.toMatchObject(
      matchInfrastructureError('The egress proxy cannot be reached (ECONNRESET).'),
    );
  });

  test('a proxy that never completes its TLS handshake is an infrastructure error', async ({
    createClient,
    startServer,
    receiver,
  }) => {
    const { port } = await startServer(net.createServer());
    const client = createClient({ egressProxy: new URL(`https://127.0.0.1:${port}`), timeoutMs: 100 });

    await expect(client.post(receiver.url)).rejects.toMatchObject({ name: 'InfrastructureError' });
  });
});
