import { Duplex } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { Connection } from '../../../src/http-client/connection.ts';
import { MAX_HEAD_BYTES, ResponseFilter } from '../../../src/http-client/response-filter.ts';

const FUZZ_OPTIONS = { seed: 20270106, numRuns: 300 };

/** Pushes `text` in chunks whose sizes cycle through `chunkSizes`, then ends the stream. */
function pushChunks(socket, text, chunkSizes) {
  const bytes = Buffer.from(text, 'latin1');
  for (let offset = 0, index = 0; offset < bytes.length; index++) {
    const endOffset = offset + chunkSizes[index % chunkSizes.length];
    socket.push(bytes.subarray(offset, endOffset));
    offset = endOffset;
  }
  socket.push(null);
}

const createFakeSocket = () => new Duplex({ read() {}, write: (_chunk, _encoding, callback) => callback() });

/** Returns the filter's output for `text`, or its error. */
function filterResponse(text, chunkSizes = [Number.POSITIVE_INFINITY]) {
  const socket = createFakeSocket();
  const filter = new ResponseFilter(socket);
  filter.expectResponse();
  pushChunks(socket, text, chunkSizes);
  return buffer(filter).then(
    (output) => output.toString('latin1'),
    ({ code, message }) => ({ code, message }),
  );
}

/** Returns what undici parses from the filter's output for `text`. */
async function parseResponse(text, chunkSizes) {
  const socket = createFakeSocket();
  const url = new URL('http://shop.test');
  const connection = new Connection(url.origin, socket, { flushTimeoutMs: 1, onUnsolicitedData() {} });
  const responsePromise = connection.sendRequest(
    { url, headers: {}, body: Buffer.from('{}') },
    new AbortController().signal,
  );
  pushChunks(socket, text, chunkSizes);
  const { status, bodyPrefix } = await responsePromise;
  const { bytes } = await bodyPrefix;
  connection.close();
  return { status, body: bytes.toString('latin1') };
}

const generateText = (min, max) =>
  fc.string({ unit: fc.integer({ min, max }).map((code) => String.fromCharCode(code)) });
const joinAll = (...arbitraries) => fc.tuple(...arbitraries).map((parts) => parts.flat().join(''));

const chunkSizes = fc.array(fc.oneof(fc.integer({ min: 1, max: 3 }), fc.integer({ min: 1, max: 300 })), {
  minLength: 1,
});
const anyBytes = generateText(0, 255);
const validValue = fc.oneof(generateText(0x20, 0x7e), generateText(0x80, 0xff), fc.constant('\ta\t'));
const validFieldLine = joinAll(fc.stringMatching(/^X[\w!#$%&'*+.^`|~-]{0,10}:$/), validValue, fc.constant('\r\n'));
const validStatusLine = fc
  .tuple(fc.constantFrom('1.0', '1.1'), fc.integer({ min: 200, max: 599 }), validValue)
  .map(([version, status, reason]) => `HTTP/${version} ${status} ${reason}\r\n`);
const bodyText = joinAll(fc.constant('x'), anyBytes, fc.constantFrom('', '\r\n\r\n', 'HTTP/1.1 100 Continue\r\n\r\n'));
const framedBody = bodyText.chain((body) =>
  fc.constantFrom(
    `Content-Length: ${body.length}\r\n\r\n${body}`,
    `transfer-encoding: gzip, chunked\r\n\r\n${body.length.toString(16)}\r\n${body}\r\n0\r\n\r\n`,
    `\r\n${body}`,
  ),
);
const wellFormedResponse = joinAll(validStatusLine, fc.array(validFieldLine), framedBody);
const interimHeads = fc
  .array(
    fc.constantFrom(
      'HTTP/1.1 100 Continue\r\n\r\n',
      'HTTP/1.1 102\n\n',
      'HTTP/1.1 103 Early Hints\r\nLink : </a>\r\n\r\n',
      '\r\n',
    ),
    { maxLength: 3 },
  )
  .map((heads) => heads.join(''));

const lineTerminator = fc.constantFrom('\r\n', '\r\n', '\r\n', '\n', '\r\r\n');
const lineContent = anyBytes.map((text) => text.replaceAll('\n', ''));
const SPECIAL_NAMES = [
  'Content-Length',
  'Transfer-Encoding',
  'Connection',
  'Proxy-Connection',
  'Upgrade',
  'Keep-Alive',
  '__proto__',
];
const SPECIAL_VALUES = [
  '',
  '0',
  '1',
  '1, 1',
  '1 2',
  '-1',
  '9'.repeat(30),
  'chunked',
  'chunked, gzip',
  'identity',
  'upgrade',
  'close',
  'keep-alive',
  'timeout=0',
];
const specialFieldLine = joinAll(
  fc.constantFrom(...SPECIAL_NAMES),
  fc.constantFrom(':', ': ', ': ', ' : ', ':\t'),
  fc.oneof({ arbitrary: fc.constantFrom(...SPECIAL_VALUES), weight: 4 }, { arbitrary: lineContent, weight: 1 }),
  fc.constantFrom('', '', '', ' ', '\t'),
  lineTerminator,
);
const framingLine = fc.constantFrom('Content-Length: 0\r\n', 'Content-Length: 3\r\n', 'Transfer-Encoding: chunked\r\n');
const arbitraryFieldLine = joinAll(fc.constantFrom('X', 'X-A: ', ' ', '\t', ':', '\0'), lineContent, lineTerminator);
const arbitraryHeadSuffix = joinAll(
  fc.oneof(fc.constant(' OK\r\n'), joinAll(fc.constantFrom(' ', '\t', 'OK'), lineContent, lineTerminator)),
  fc.array(fc.oneof(specialFieldLine, framingLine, arbitraryFieldLine, validFieldLine), { maxLength: 4 }),
  fc.constantFrom('\r\n', '\r\n', '\n'),
);

test('a well-formed response passes unchanged in any chunking, and 1xx heads before it are dropped', async () => {
  await fc.assert(
    fc.asyncProperty(interimHeads, wellFormedResponse, chunkSizes, async (prefix, response, sizes) => {
      expect(await filterResponse(prefix + response, sizes)).toBe(response);
    }),
    FUZZ_OPTIONS,
  );
});

test('the output for any bytes is independent of their chunking', async () => {
  const fragment = fc.oneof(anyBytes, validStatusLine, specialFieldLine, lineTerminator, interimHeads);

  await fc.assert(
    fc.asyncProperty(joinAll(fc.array(fragment)), chunkSizes, async (text, sizes) => {
      expect(await filterResponse(text, sizes)).toEqual(await filterResponse(text));
    }),
    FUZZ_OPTIONS,
  );
});

test('undici reports the status of a response with any header lines and any body', async () => {
  const version = fc.constantFrom('HTTP/1.1 ', 'HTTP/1.1 ', 'HTTP/1.0 ', 'HTTP/2 ', 'http/1.1  ');
  const status = fc.constantFrom(200, 202, 204, 304, 500, 999);

  await fc.assert(
    fc.asyncProperty(
      interimHeads,
      version,
      status,
      arbitraryHeadSuffix,
      anyBytes,
      chunkSizes,
      async (prefix, version, status, suffix, body, sizes) => {
        expect(await parseResponse(prefix + version + status + suffix + body, sizes)).toMatchObject({ status });
      },
    ),
    FUZZ_OPTIONS,
  );
});

test.for([
  ['Content-Length: 2\r\nContent-Length: 2', 'okay', 'ok'],
  ['Content-Length : 2, 2', 'okay', 'ok'],
  ['Content-Length: 1\r\nContent-Length: 2', 'okay', 'okay'],
  ['Content-Length: two', 'okay', 'okay'],
  ['Content-Length: 1\r\nTransfer-Encoding: chunked', '2\r\nok\r\n0\r\n\r\n', 'ok'],
  ['Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked', '2\r\nok\r\n0\r\n\r\n', 'ok'],
])('the body after %j is still read', async ([fieldLines, content, body]) => {
  expect(await parseResponse(`HTTP/1.1 200 OK\r\n${fieldLines}\r\n\r\n${content}`, [7])).toEqual({ status: 200, body });
});

test('a head is accepted at the size limit and rejected one byte past it', async () => {
  const buildHead = (byteCount) => `${'HTTP/1.1 200 OK\r\nX: '.padEnd(byteCount - 4, 'x')}\r\n\r\n`;

  expect(await parseResponse(buildHead(MAX_HEAD_BYTES), [1000])).toMatchObject({ status: 200 });
  expect(await filterResponse(buildHead(MAX_HEAD_BYTES + 1))).toEqual({
    code: 'invalid_response',
    message: 'The response headers exceed the limit of 131072 bytes.',
  });
});

test('1xx heads count toward the size limit', async () => {
  expect(await filterResponse('HTTP/1.1 102\r\n\r\n'.repeat(10_000))).toMatchObject({ code: 'invalid_response' });
});
