import type { Transform } from 'node:stream';
import { MIMEType } from 'node:util';
import zlib from 'node:zlib';
import { LIMITS } from '../domain/limits.ts';

export type ResponseHeaders = Record<string, string | string[] | undefined>;

export interface BodyPrefix {
  bytes: Buffer;
  /** Whether `bytes` is the entire body. */
  isComplete: boolean;
}

/**
 * How much of a body is read. A zstd block, which can be decoded only as a whole, has up to 128 KiB. Reading an ordinary
 * HTML page to its end also keeps the connection, and costs less than a new TLS handshake.
 */
export const MAX_READ_BYTES = 132 * 1024;
/** Limits the decoder's memory to 8 MiB, which RFC 9659 sets as the maximum for HTTP. */
const ZSTD_OPTIONS = { params: { [zlib.constants.ZSTD_d_windowLogMax]: 23 } };

const DECOMPRESSORS = new Map<string | undefined, () => Transform>([
  ['gzip', zlib.createGunzip],
  ['x-gzip', zlib.createGunzip],
  ['deflate', zlib.createInflate],
  ['br', zlib.createBrotliDecompress],
  ['zstd', () => zlib.createZstdDecompress(ZSTD_OPTIONS)],
]);

/** Returns every value of the header `name`, without surrounding whitespace. */
export const getHeaderValues = (headers: ResponseHeaders, name: string): string[] =>
  [headers[name] ?? []].flat().map((value) => value.replace(/^[\t ]+|(?<![\t ])[\t ]+$/g, ''));

/** Stops as soon as the output exceeds the limit. Corrupt or truncated input yields the output up to the error. */
async function decompressPrefix(decompressor: Transform, { bytes, isComplete }: BodyPrefix): Promise<BodyPrefix> {
  const { promise: closed, resolve } = Promise.withResolvers();
  let output = Buffer.alloc(0);
  decompressor
    .on('data', (chunk: Buffer) => {
      output = Buffer.concat([output, chunk]);
      if (output.length > LIMITS.responseBodyBytes) decompressor.destroy();
    })
    .on('error', resolve)
    .on('close', resolve)
    .end(bytes);
  await closed;
  return { bytes: output, isComplete: isComplete && decompressor.readableEnded };
}

function createTextDecoder(headers: ResponseHeaders): InstanceType<typeof TextDecoder> {
  try {
    const contentType = new MIMEType(getHeaderValues(headers, 'content-type').at(-1) ?? 'text/plain');
    return new TextDecoder(contentType.params.get('charset') ?? 'utf-8');
  } catch {
    // An invalid Content-Type or an unknown charset declares no encoding.
    return new TextDecoder();
  }
}

/**
 * Decodes the first `LIMITS.responseBodyBytes` of a body by its `Content-Encoding` and charset. Never rejects. `body`
 * contains no NUL and no lone surrogate, so both databases can store it.
 */
export async function decodeBody(
  rawPrefix: BodyPrefix,
  headers: ResponseHeaders,
): Promise<{ body: string; isBodyTruncated: boolean }> {
  if (rawPrefix.bytes.length === 0) return { body: '', isBodyTruncated: !rawPrefix.isComplete };

  const createDecompressor = DECOMPRESSORS.get(getHeaderValues(headers, 'content-encoding')[0]?.toLowerCase());
  const { bytes, isComplete } = createDecompressor
    ? await decompressPrefix(createDecompressor(), rawPrefix)
    : rawPrefix;
  const isBodyTruncated = !isComplete || bytes.length > LIMITS.responseBodyBytes;
  // In stream mode the decoder omits a final character that the truncation has split.
  const text = createTextDecoder(headers).decode(bytes.subarray(0, LIMITS.responseBodyBytes), {
    stream: isBodyTruncated,
  });
  return { body: text.replaceAll('\0', '\uFFFD'), isBodyTruncated };
}
