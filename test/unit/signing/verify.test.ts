import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { isKnownEvent, KNOWN_EVENT_TYPES, sign, verify } from '../../../src/signing/index.ts';
import { createSignedRequest, getVerificationResult, now, secret } from './support.ts';

const request = createSignedRequest();

test('verify returns the event of a signed request', () => {
  expect(verify(request)).toEqual({
    id: 'evt_1',
    event_id: 'evt_1',
    type: 'payment.succeeded',
    occurred_at: '2027-01-04T10:30:45.000Z',
    data: { note: 'é😊' },
  });
});

test('sign and verify default to the current time', () => {
  expect(getVerificationResult({ ...createSignedRequest({ timestamp: undefined }), now: undefined })).toBe('accepted');
  expect(getVerificationResult({ ...createSignedRequest({ timestamp: 1_000_000_000 }), now: undefined })).toBe(
    'stale_timestamp',
  );
});

test.for([
  ['a Uint8Array', new Uint8Array(request.body)],
  ['an ArrayBuffer', new Uint8Array(request.body).buffer],
  ['a view into a larger buffer', Buffer.from(`--${request.body}--`).subarray(2, -2)],
  ['a string', request.body.toString()],
])('the body may be %s', ([, body]) => {
  expect(getVerificationResult({ ...request, body })).toBe('accepted');
});

const signature = request.headers['X-Paygate-Signature'];

test.for([
  ['a Fetch Headers', new Headers(request.headers)],
  ['in upper case', { 'X-PAYGATE-SIGNATURE': signature }],
  ['lists, as in headersDistinct', { 'x-paygate-signature': [signature] }],
  ['partly undefined', { 'x-paygate-signature': undefined, 'x-pgw-signature': signature }],
  ['a plain object with a header named "get"', { ...request.headers, get: 'x' }],
])('the headers may be %s', ([, headers]) => {
  expect(getVerificationResult({ ...request, headers })).toBe('accepted');
});

test.for([[JSON.parse(request.body.toString())], [{}], [undefined], [null]])(
  'a parsed or missing body (%#) throws body_not_raw with status 500 and mentions express.raw',
  ([body]) => {
    expect(() => verify({ ...request, body })).toThrow(
      expect.objectContaining({ code: 'body_not_raw', status: 500, message: expect.stringContaining('express.raw') }),
    );
  },
);

test.for([[undefined], [''], [' \n'], [[]], [[undefined, '']]])(
  'the secret %j throws missing_secret, even for a request signed with an empty key',
  ([blankSecret]) => {
    expect(() => verify({ ...createSignedRequest({ secret: '' }), secret: blankSecret })).toThrow(
      expect.objectContaining({ code: 'missing_secret', status: 500 }),
    );
  },
);

test('a secret read from a file with a byte-order mark and CRLF is trimmed', () => {
  expect(getVerificationResult({ ...request, secret: `\uFEFF${secret}\r\n` })).toBe('accepted');
});

test('toleranceSeconds accepts 0 and Infinity', () => {
  expect(getVerificationResult({ ...request, now: now + 1, toleranceSeconds: 0 })).toBe('stale_timestamp');
  expect(getVerificationResult({ ...request, now: now + 86_400, toleranceSeconds: Infinity })).toBe('accepted');
});

test.for([{ toleranceSeconds: Number.NaN }, { toleranceSeconds: -1 }, { now: Number.NaN }])(
  'the option %o throws a RangeError',
  (option) => {
    expect(() => verify({ ...request, ...option })).toThrow(RangeError);
  },
);

test('the stale_timestamp error states the age and the tolerance', () => {
  expect(() => verify({ ...request, now: now + 420 })).toThrow(
    expect.objectContaining({
      status: 400,
      message: expect.stringContaining('signed 420 s ago, and the tolerance is 300 s'),
    }),
  );
});

test('no error message contains the secret or the request', () => {
  const body = 'canary';
  const invalidRequests = [
    { ...request, secret: 'canary' },
    { ...request, headers: { 'x-pgw-signature': 't=canary,v1=canary' } },
    { ...request, body, headers: sign({ eventId: 'evt_1', body, secret, timestamp: now }) },
  ];
  for (const options of invalidRequests) {
    expect(() => verify(options)).toThrow(expect.objectContaining({ message: expect.not.stringContaining('canary') }));
  }
});

test('an event of an unknown type is accepted, and isKnownEvent returns false for it', () => {
  const isKnownType = (type) => isKnownEvent(verify(createSignedRequest({ type })));
  expect([...KNOWN_EVENT_TYPES, 'payout.sent', 'payment.disputed'].filter(isKnownType)).toEqual(KNOWN_EVENT_TYPES);
});

test('the library imports only node:crypto', () => {
  const files = new Set([new URL('../../../src/signing/index.ts', import.meta.url).href]);
  const packages = new Set();
  for (const file of files) {
    for (const [, name] of readFileSync(new URL(file), 'utf8').matchAll(/(?:from |import[ (])'([^']+)'/g)) {
      if (name.startsWith('.')) files.add(new URL(name, file).href);
      else packages.add(name);
    }
  }
  expect([...packages]).toEqual(['node:crypto']);
});
