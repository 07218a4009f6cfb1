import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import net from 'node:net';
import { setTimeout as sleep, setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { describe, expect } from 'vitest';
import { waitUntil } from '../../support/processes.ts';
import {
  countConnections,
  getSocket,
  matchInfrastructureError,
  matchStatus,
  matchTransportError,
  OK_RESPONSE,
  respondRaw,
  test,
  waitForClose,
} from './fixtures.ts';

const TIMEOUT_MS = 700;

describe.concurrent('a request times out if the receiver', () => {
  function expectTimeout(result) {
    expect(result).toMatchObject(matchTransportError('timeout', `timed out after ${TIMEOUT_MS} ms`));
    expect(result.timeMs).toBeGreaterThan(TIMEOUT_MS - 50);
  }

  test.for([
    ['never responds', 'http', () => {}],
    ['never completes the TLS handshake', 'https', () => {}],
    [
      'sends only 1xx responses',
      'http',
      (socket) => {
        const timer = setInterval(() => socket.write('HTTP/1.1 102 Processing\r\n\r\n'), 100);
        socket.on('close', () => clearInterval(timer));
      },
    ],
  ])('%s', async ([, scheme, onConnection], { createClient, startServer }) => {
    const server = await startServer(net.createServer((socket) => onConnection(socket.resume())));

    expectTimeout(await createClient({ timeoutMs: TIMEOUT_MS }).post(`${scheme}://127.0.0.1:${server.port}`));
    await waitForClose(server.sockets[0]);
  });

  test('never responds on a reused connection, and it is not resent', async ({ createClient, receiver }) => {
    const client = createClient({ timeoutMs: TIMEOUT_MS });
    receiver.respond(200, 'hang');
    await client.post(receiver.url);

    expectTimeout(await client.post(receiver.url));
    expect(receiver.requests).toHaveLength(2);
  });
});

test('a stall of the process does not consume the deadline', async ({ createClient, receiver }) => {
  receiver.respond(() => {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, TIMEOUT_MS + 100);
    return 200;
  });

  expect(await createClient({ timeoutMs: TIMEOUT_MS }).post(receiver.url)).toMatchObject(matchStatus(200));
});

describe.concurrent('a keep-alive connection', () => {
  test('is reused, and concurrent requests use one each', async ({ client, receiver }) => {
    for (let round = 0; round < 3; round++) await Promise.all([client.post(receiver.url), client.post(receiver.url)]);

    expect([receiver.requests.length, countConnections(receiver)]).toEqual([6, 2]);
  });

  test('is reused after a body that the attempt log truncates', async ({ client, receiver }) => {
    receiver.respond(({ response }) => void response.end('x'.repeat(100_000)));

    expect(await client.post(receiver.url)).toMatchObject({ body: 'x'.repeat(4096), isBodyTruncated: true });
    await client.post(receiver.url);
    expect(countConnections(receiver)).toBe(1);
  });

  test.for(['end', 'resetAndDestroy'])(
    'closed by %s() on reuse causes one resend',
    async (method, { client, receiver }) => {
      receiver.respond(200, ({ response }) => void response.socket[method](), 201);
      await client.post(receiver.url);

      expect(await client.post(receiver.url)).toMatchObject(matchStatus(201));
      expect([receiver.requests.length, countConnections(receiver)]).toEqual([3, 2]);
    },
  );

  test('causes no second resend, even if another one is idle', async ({ client, receiver }) => {
    await Promise.all([client.post(receiver.url), client.post(receiver.url)]);
    receiver.respond(({ response }) => void response.socket.end());

    expect(await client.post(receiver.url)).toMatchObject(matchTransportError('connection', 'closed the connection'));
    expect([receiver.requests.length, countConnections(receiver)]).toEqual([4, 3]);
  });

  test.for(['HTTP/1.1 2', 'HTTP/1.1 100 Continue\r\n\r\n'])(
    'closed after %j causes no resend',
    async (text, { client, receiver }) => {
      receiver.respond(200, ({ response }) => void response.socket.end(text));
      await client.post(receiver.url);

      expect(await client.post(receiver.url)).toMatchObject({ outcome: { kind: 'transportError' } });
      expect(receiver.requests).toHaveLength(2);
    },
  );

  test.for([
    ['a FIN', (socket) => socket.destroy()],
    ['a reset', (socket) => socket.resetAndDestroy()],
    ['an unsolicited response', (socket) => socket.write(OK_RESPONSE)],
  ])(
    'with %s that is still unread is replaced before the request is written',
    async ([, disrupt], { client, receiver }) => {
      receiver.respond(200, 500);
      await client.post(receiver.url);
      // Continuing from a timer guarantees a poll phase between the dispatch and the write.
      await sleep(1);
      disrupt(getSocket(receiver.requests[0]));

      expect(await client.post(receiver.url)).toMatchObject(matchStatus(500));
      expect([receiver.requests.length, countConnections(receiver)]).toEqual([2, 2]);
    },
  );

  test('over TLS closed on reuse causes one resend', async ({ client, tlsReceiver }) => {
    tlsReceiver.respond(200, ({ response }) => void response.socket.end(), 201);
    await client.post(tlsReceiver.url);

    expect(await client.post(tlsReceiver.url)).toMatchObject(matchStatus(201));
    expect(tlsReceiver.requests).toHaveLength(3);
  });

  test('closed while idle is replaced by another keep-alive connection', async ({ client, receiver }) => {
    await client.post(receiver.url);
    await waitForClose(getSocket(receiver.requests[0]).end());

    expect([await client.post(receiver.url), await client.post(receiver.url)]).toMatchObject(
      Array(2).fill(matchStatus(200)),
    );
    expect([receiver.requests.length, countConnections(receiver)]).toEqual([3, 2]);
  });
});

test('a TLS connection is reused if its response arrives in the next poll for I/O', async ({ client, tlsReceiver }) => {
  tlsReceiver.respond(200, 'hang', (request) => void getSocket(request).write(OK_RESPONSE));
  await client.post(tlsReceiver.url);
  // As in a busy process, whose receiver responds before the event loop has turned.
  const respondAtOnce = () => {
    unsubscribe('undici:request:bodySent', respondAtOnce);
    getSocket(tlsReceiver.requests[0]).write(OK_RESPONSE);
  };
  subscribe('undici:request:bodySent', respondAtOnce);
  await yieldToEventLoop();

  expect(await client.post(tlsReceiver.url)).toMatchObject(matchStatus(200));
  expect(await client.post(tlsReceiver.url)).toMatchObject(matchStatus(200));
  expect(countConnections(tlsReceiver)).toBe(1);
});

describe.concurrent('an unsolicited response is not attributed to the next request, and suspends keep-alive', () => {
  async function expectNewConnections(client, receiver) {
    expect([await client.post(receiver.url), await client.post(receiver.url)]).toMatchObject(
      Array(2).fill(matchStatus(500)),
    );
    expect([receiver.requests.length, countConnections(receiver)]).toEqual([3, 3]);
  }

  test('if it arrives with the first response', async ({ client, receiver }) => {
    receiver.respond(respondRaw(OK_RESPONSE + OK_RESPONSE), 500);

    expect(await client.post(receiver.url)).toMatchObject(matchStatus(200));
    await expectNewConnections(client, receiver);
  });

  test.for([OK_RESPONSE, 'garbage'])('if %j arrives on the idle connection', async (text, { client, receiver }) => {
    receiver.respond(200, 500);
    await client.post(receiver.url);
    getSocket(receiver.requests[0]).write(text);
    await waitForClose(getSocket(receiver.requests[0]));

    await expectNewConnections(client, receiver);
  });
});

describe.concurrent('a receiver that responds before it has read the request', () => {
  /** Larger than the loopback socket buffers. */
  const BODY_BYTES = 2 ** 25;

  async function postLargeBody(client, startServer) {
    const server = await startServer(
      net.createServer((socket) => socket.once('readable', () => socket.write(OK_RESPONSE))),
    );
    const result = await client.post(`http://127.0.0.1:${server.port}`, { body: Buffer.alloc(BODY_BYTES) });
    expect(result).toMatchObject(matchStatus(200));
    return server.sockets[0];
  }

  test('can still read all of it', async ({ client, startServer }) => {
    const socket = await postLargeBody(client, startServer);

    await waitForClose(socket.resume());
    expect(socket.bytesRead).toBeGreaterThan(BODY_BYTES);
  });

  test('loses the connection after the timeout if it never reads', async ({ createClient, startServer }) => {
    const socket = await postLargeBody(createClient({ timeoutMs: TIMEOUT_MS }), startServer);

    // A paused socket notices the close only when it writes.
    await waitUntil('the client to close the connection', () => socket.destroyed || void socket.write('\r\n'));
    expect(socket.bytesRead).toBeLessThan(BODY_BYTES);
  });
});

test('closing the client fails a request in flight as an infrastructure error', async ({ client, receiver }) => {
  receiver.respond(200, 'hang');
  await client.post(receiver.url);
  const result = client.post(receiver.url).catch((error) => error);
  await receiver.waitForRequest(2);
  await client.close();

  expect(await result).toMatchObject(matchInfrastructureError('The HTTP client is closed.'));
  await expect(client.post(receiver.url)).rejects.toMatchObject({ name: 'InfrastructureError' });
  expect(receiver.requests).toHaveLength(2);
});
