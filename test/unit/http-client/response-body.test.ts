import zlib from 'node:zlib';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { decodeBody } from '../../../src/http-client/response-body.ts';

const decodeComplete = (content, headers = {}) =>
  decodeBody({ bytes: Buffer.from(content), isComplete: true }, headers);

test.for([
  ['text/plain; charset=gbk', 'c7a9c3fbb4edcef3', '签名错误'],
  ['text/html;CHARSET="Shift_JIS"', '83478389815b', 'エラー'],
  ['text/plain; charset=ISO-8859-1', '636166e92080', 'café €'],
  ['text/plain; charset=utf-16', 'fffe6f006b0000d86b00', 'ok\uFFFDk'],
  ['text/plain; charset=utf8mb4', 'c3a9', 'é'],
  ['not a media type', 'c3a9', 'é'],
  ['application/json', '61c3', 'a\uFFFD'],
])('a body of type %s is decoded', async ([contentType, hex, body]) => {
  expect(await decodeComplete(Buffer.from(hex, 'hex'), { 'content-type': contentType })).toEqual({
    body,
    isBodyTruncated: false,
  });
});

test.for([
  [4096, false],
  [4097, true],
])('a body of %i bytes has isBodyTruncated %s', async ([byteCount, isBodyTruncated]) => {
  expect(await decodeComplete('x'.repeat(byteCount))).toEqual({ body: 'x'.repeat(4096), isBodyTruncated });
});

test.for([
  ['gzip', zlib.gzipSync],
  ['X-GZIP', zlib.gzipSync],
  ['deflate', zlib.deflateSync],
  ['br', zlib.brotliCompressSync],
  ['zstd', zlib.zstdCompressSync],
])('a body encoded with %s is decompressed up to the limit', async ([encoding, compress]) => {
  const decodeText = (text) => decodeComplete(compress(text), { 'content-encoding': encoding });

  expect(await decodeText('café')).toEqual({ body: 'café', isBodyTruncated: false });
  expect(await decodeText('x'.repeat(2 ** 20))).toEqual({ body: 'x'.repeat(4096), isBodyTruncated: true });
});

test.for([
  ['without its trailer', zlib.gzipSync('café').subarray(0, -8), 'café'],
  ['that is not gzip', 'plain text', ''],
])('a gzip body %s is marked as truncated', async ([, content, body]) => {
  expect(await decodeComplete(content, { 'content-encoding': 'gzip' })).toEqual({ body, isBodyTruncated: true });
});

test('any bytes decode to text without a NUL or a lone surrogate', async () => {
  const bytes = fc.array(fc.oneof(fc.nat(255), fc.constantFrom(0, 0xd8, 0xdc, 0xed, 0xa0))).map(Buffer.from);
  const headers = fc.record({
    'content-type': fc
      .constantFrom('utf-8', 'utf-16le', 'utf-16be', 'gb18030', 'iso-2022-jp', 'iso-2022-kr')
      .map((charset) => `text/plain; charset=${charset}`),
    'content-encoding': fc.constantFrom(undefined, undefined, undefined, 'constructor', 'gzip', 'br', 'zstd'),
  });

  await fc.assert(
    fc.asyncProperty(bytes, fc.boolean(), headers, async (bytes, isComplete, headers) => {
      const { body } = await decodeBody({ bytes, isComplete }, headers);
      expect(body).toBe(body.toWellFormed().replaceAll('\0', ''));
    }),
    { seed: 1, numRuns: 300 },
  );
});
