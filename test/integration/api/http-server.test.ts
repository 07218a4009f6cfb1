import { gzipSync } from 'node:zlib';
import { describe, expect } from 'vitest';
import { openConnection } from './connection.ts';
import { test } from './fixtures.ts';
import { buildList, expectedError, KIB, MIB } from './support.ts';

describe('the HTTP server', () => {
  test('responds 408 to a slow or stalled request and closes it, while serving others', async ({
    launch,
    onTestFinished,
  }) => {
    const payhook = await launch();
    const { httpServer } = payhook.application;
    expect(httpServer).toMatchObject({ requestTimeout: 10_000, headersTimeout: 10_000 });
    Object.assign(httpServer, { requestTimeout: 500, headersTimeout: 500 });
    const [body, headers, silent, unauthorized] = await Promise.all(
      buildList(4, () => openConnection(payhook, onTestFinished)),
    );
    body.sendHead('/v1/events', 'Content-Length: 100000');
    unauthorized.sendHead('/v1/events', 'Content-Length: 100000', 'unknown');
    headers.socket.write('GET /healthz HTTP/1.1\r\nX-Slow: ');
    const writeTimer = setInterval(() => [body, headers, unauthorized].map(({ socket }) => socket.write(' ')), 100);
    onTestFinished(() => clearInterval(writeTimer));

    expect((await payhook.operator.get('/v1/me')).status).toBe(200);
    await Promise.all([body, headers, silent, unauthorized].map(({ waitForClose }) => waitForClose()));
    for (const { readResponse } of [body, headers, silent]) {
      expect(await readResponse()).toMatchObject(expectedError(408, { message: expect.stringContaining('10 s') }));
    }
    expect(await unauthorized.readResponse()).toMatchObject(expectedError(401));
  });

  test('rejects an oversized Content-Length before the body is sent', async ({ payhook, onTestFinished }) => {
    for (const path of ['/v1/events', '/v1/events/batch', '/v1/merchants']) {
      const { sendHead, readResponse } = await openConnection(payhook, onTestFinished);
      sendHead(path, `Content-Length: ${2 ** 40}`);
      expect(await readResponse()).toMatchObject(expectedError(413, { code: 'payload_too_large' }));
    }
  });

  test('rejects a chunked body as soon as it exceeds the limit', async ({ payhook, onTestFinished }) => {
    const { socket, sendHead, readResponse } = await openConnection(payhook, onTestFinished);
    sendHead('/v1/events', 'Transfer-Encoding: chunked');
    socket.write(`${MIB.toString(16)}\r\n${' '.repeat(256 * KIB + 1)}`);

    expect(await readResponse()).toMatchObject(expectedError(413));
  });

  test('rejects a compressed body without decompressing it', async ({ payhook: { operator } }) => {
    const compressedBody = gzipSync(Buffer.alloc(16 * MIB, ' '));

    for (const encoding of ['gzip', 'br', 'identity, gzip']) {
      expect(await operator.post('/v1/events', compressedBody, { 'Content-Encoding': encoding })).toMatchObject(
        expectedError(415, { param: 'Content-Encoding' }),
      );
    }
    expect(await operator.post('/v1/events', compressedBody)).toMatchObject(
      expectedError(400, { code: 'invalid_json' }),
    );
  });

  test('returns the standard error body for invalid HTTP and oversized headers', async ({
    payhook,
    onTestFinished,
  }) => {
    for (const [header, status] of [
      ['Content-Length: -1', 400],
      [`X-Long: ${'x'.repeat(17 * KIB)}`, 431],
    ]) {
      const { sendHead, readResponse } = await openConnection(payhook, onTestFinished);
      sendHead('/v1/events', header);
      expect(await readResponse()).toMatchObject(expectedError(status, { param: null }));
    }
  });

  test('responds to a client that is still sending an invalid request', async ({ payhook, onTestFinished }) => {
    const { socket, readResponse } = await openConnection(payhook, onTestFinished);
    const failure = await new Promise((resolve) => socket.write(`GET /${'x'.repeat(8 * MIB)}`, resolve));

    expect(failure).toBeFalsy();
    expect(await readResponse()).toMatchObject(expectedError(431));
  });
});
