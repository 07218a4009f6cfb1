import { createHash } from 'node:crypto';
import { pipeline, Readable } from 'node:stream';
import zlib from 'node:zlib';
import { describe, expect } from 'vitest';
import { respondWith } from '../../support/deliveries.ts';
import {
  countConnections,
  getSocket,
  matchStatus,
  matchTransportError,
  OK_RESPONSE,
  respondRaw,
  test,
  waitForClose,
} from './fixtures.ts';

function* generateEndlessBody() {
  for (;;) yield 'x'.repeat(65_536);
}

describe.concurrent('a 200 is reported after one request, and the connection is closed', () => {
  test.for([
    ['a body that stalls', ({ response }) => void response.writeHead(200).write('x'), 'x', true],
    [
      'an endless body',
      ({ response }) => void pipeline(Readable.from(generateEndlessBody()), response, () => {}),
      'x'.repeat(4096),
      true,
    ],
    ['an incomplete body', ({ response }) => void response.write('x', () => response.socket.destroy()), 'x', true],
    ['an invalid chunk', respondRaw('HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nnonsense\r\n'), '', true],
    ['more bytes than Content-Length', respondRaw('HTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\nxyz'), 'x', false],
    ['a body without a length or an end', respondRaw('HTTP/1.0 200 OK\r\n\r\nx'), 'x', true],
    [
      'a body that the close terminates',
      ({ response }) => void response.socket.end('HTTP/1.0 200 OK\r\n\r\nx'),
      'x',
      false,
    ],
    ['a head that the close terminates', ({ response }) => void response.socket.end('HTTP/1.1 200 OK\r\n'), '', false],
    ...[
      ['Content-Length twice', 'Content-Length: 1\r\n'],
      ['a space before a colon', 'X-Shop : books\r\n'],
      ['a space in a header name', 'X Shop: books\r\n'],
      ['a line without a colon', 'Warning in handler.php\r\n'],
      ['a folded header', 'X-Shop: a\r\n b\r\n'],
      ['a control character in a header', 'Set-Cookie: a=\x01\r\n'],
    ].map(([title, line]) => [title, respondRaw(`HTTP/1.1 200 OK\r\n${line}Content-Length: 1\r\n\r\nx`), 'x', false]),
    ['bare line feeds', respondRaw('HTTP/1.1 200 OK\nContent-Length: 0\n\n'), '', false],
    [
      'both framing headers',
      respondRaw('HTTP/1.1 200 OK\r\nContent-Length: 0\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n'),
      '',
      false,
    ],
  ])('with %s', async ([, response, body, isBodyTruncated], { tlsReceiver, client }) => {
    tlsReceiver.respond(response);

    expect(await client.post(tlsReceiver.url)).toMatchObject({
      ...matchStatus(200),
      error: null,
      body,
      isBodyTruncated,
    });
    await waitForClose(getSocket(tlsReceiver.requests[0]));
    expect(tlsReceiver.requests).toHaveLength(1);
  });
});

describe.concurrent('the final status is reported', () => {
  test.for([
    ['103 Early Hints', respondRaw(`HTTP/1.1 103 Early Hints\r\nLink: </a.css>\r\n\r\n${OK_RESPONSE}`)],
    ['an unsolicited 100 Continue', respondRaw(`HTTP/1.1 100 Continue\r\n\r\n${OK_RESPONSE}`)],
    ['22 KB of headers', respondWith(200, { 'Content-Security-Policy': 'x'.repeat(22_000) })],
    ['no reason phrase', respondRaw('HTTP/1.1 200\r\nContent-Length: 0\r\n\r\n')],
    ['an offer to upgrade', respondWith(200, { Upgrade: 'h2,h2c', Connection: 'Upgrade' })],
  ])('despite %s, also on a reused connection', async ([, response], { receiver, client }) => {
    receiver.respond(200, response);
    await client.post(receiver.url);

    expect(await client.post(receiver.url)).toMatchObject(matchStatus(200));
    expect(countConnections(receiver)).toBe(1);
  });

  test('with the Retry-After of a repaired head', async ({ receiver, client }) => {
    receiver.respond(respondRaw('HTTP/1.1 429 Slow\r\nRetry-After : 7 \r\nContent-Length: 0\r\n\r\n'));

    expect((await client.post(receiver.url)).outcome).toEqual({ kind: 'response', status: 429, retryAfterMs: 7000 });
  });
});

describe.concurrent('a redirect is not followed', () => {
  test.for([
    ['a path', '/moved', ' Location: /moved'],
    ['a NUL', '/a\0b', ' Location: /a b'],
    ['UTF-8', '/支付😊', ' Location: /支付😊'],
    ['a character across the length limit', `${'a'.repeat(2046)}😊`, ` Location: ${'a'.repeat(2046)}\uFFFD`],
    ['no value', '', ''],
  ])('and the error shows a Location with %s', async ([, location, suffix], { receiver, client }) => {
    receiver.respond(respondRaw(`HTTP/1.1 302 Found\r\nLocation: ${location}\r\nContent-Length: 0\r\n\r\n`));

    expect(await client.post(receiver.url)).toMatchObject({
      ...matchStatus(302),
      error: { code: 'redirect', message: `Redirects are not followed. Register the final URL.${suffix}` },
    });
    expect(receiver.requests).toHaveLength(1);
  });
});

describe.concurrent('a response body', () => {
  test('is decoded by its Content-Encoding and charset', async ({ receiver, client }) => {
    const headers = { 'Content-Type': 'text/plain; charset=gbk', 'Content-Encoding': 'gzip' };
    receiver.respond(respondWith(400, headers, zlib.gzipSync(Buffer.from('c7a9c3fbb4edcef3', 'hex'))));

    expect(await client.post(receiver.url)).toMatchObject({ body: '签名错误', isBodyTruncated: false });
  });

  test('is limited after decompression, not before', async ({ receiver, client }) => {
    const text = createHash('shake256', { outputLength: 100_000 }).digest('base64');
    receiver.respond(respondWith(400, { 'Content-Encoding': 'zstd' }, zlib.zstdCompressSync(text)));

    expect(await client.post(receiver.url)).toMatchObject({ body: text.slice(0, 4096), isBodyTruncated: true });
  });
});

describe.concurrent('the error names the cause when the receiver', () => {
  test.for([
    ['closes the connection', ({ response }) => void response.socket.destroy(), 'connection', 'closed the connection'],
    [
      'resets the connection',
      ({ response }) => void response.socket.resetAndDestroy(),
      'connection',
      'closed the connection',
    ],
    ['sends 200 KB of headers', respondWith(200, { 'X-Big': 'x'.repeat(200_000) }), 'invalid_response', 'headers'],
    ['uses another protocol', respondRaw('220 Mail server ready\r\n'), 'invalid_response', 'not valid HTTP'],
    [
      'switches protocols',
      respondRaw('HTTP/1.1 101 Switching\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n'),
      'invalid_response',
      'switched protocols',
    ],
  ])('%s', async ([, response, code, text], { receiver, client }) => {
    receiver.respond(response);

    expect(await client.post(receiver.url)).toMatchObject(matchTransportError(code, text));
    expect(receiver.requests).toHaveLength(1);
  });

  test('is not listening', async ({ receiver, client }) => {
    await receiver.close();

    expect(await client.post(receiver.url)).toMatchObject(matchTransportError('connection', 'was refused'));
  });
});
