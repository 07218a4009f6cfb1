import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { createSignedRequest, getVerificationResult, now } from './support.ts';

const assertProperty = (property) => fc.assert(property, { seed: 20_270_104, numRuns: 1000 });

const request = createSignedRequest();
const validHeader = request.headers['X-Paygate-Signature'];
const [timestampField, signature] = validHeader.split(',');

const verifyHeader = (header) => getVerificationResult({ ...request, headers: { 'x-paygate-signature': header } });

const textArbitrary = fc.string({ unit: 'binary' });
const createHexArbitrary = (minLength, maxLength) =>
  fc.string({ unit: fc.constantFrom(...'0123456789abcdef'), minLength, maxLength });
const wrongSignatureArbitrary = fc
  .oneof(createHexArbitrary(64, 64), createHexArbitrary(0, 70))
  .map((value) => `v1=${value}`);
const extraFieldArbitrary = fc.oneof(
  wrongSignatureArbitrary,
  fc.constantFrom('', '=', 'v1', 'tt=1', '__proto__=1', signature.replace('v1', 'v0'), signature.replace('v1', 'v11')),
  textArbitrary.filter((text) => !text.includes(',') && !text.includes('t=')),
);

/** Generates headers that contain `fields` and extra fields, in any order and with any whitespace. */
const createHeaderArbitrary = (...fields) =>
  fc
    .array(extraFieldArbitrary, { maxLength: 6 })
    .map((extraFields) => [...fields, ...extraFields])
    .chain((allFields) =>
      fc.tuple(fc.shuffledSubarray(allFields, { minLength: allFields.length }), fc.constantFrom(',', ', ', ' ,\t')),
    )
    .map(([shuffled, separator]) => shuffled.join(separator));

test('a valid signature is accepted with any field order, whitespace and extra fields', async () => {
  await assertProperty(
    fc.property(createHeaderArbitrary(timestampField, signature), (header) => verifyHeader(header) === 'accepted'),
  );
});

test('a header without the valid signature is rejected', async () => {
  const errorCodes = ['malformed_header', 'signature_mismatch'];
  await assertProperty(
    fc.property(createHeaderArbitrary(timestampField), (header) => errorCodes.includes(verifyHeader(header))),
  );
});

test('a second timestamp is rejected at any position, which prevents replay of an old signature', async () => {
  const header = fc
    .integer({ min: now - 5, max: now + 5 })
    .chain((secondTimestamp) => createHeaderArbitrary(timestampField, `t=${secondTimestamp}`, signature));
  await assertProperty(fc.property(header, (text) => verifyHeader(text) === 'malformed_header'));
});

test('a timestamp that is not decimal digits is rejected even with a valid signature', async () => {
  const timestampArbitrary = fc.oneof(
    fc.constantFrom('', `+${now}`, `-${now}`, `${now}.0`, `${now}e0`, `0x${now.toString(16)}`, '١٧٩٩', '9'.repeat(400)),
    textArbitrary.filter((text) => /[^\d\s]/.test(text) && !text.includes(',')),
  );
  await assertProperty(
    fc.property(
      timestampArbitrary,
      (timestamp) => getVerificationResult(createSignedRequest({ timestamp })) === 'malformed_header',
    ),
  );
});

test('a modified header is accepted only if it differs in whitespace or hex letter case', async () => {
  const insertion = fc.oneof(
    fc.constantFrom(...'0aAfF =.', ''),
    textArbitrary.filter((text) => !text.includes(',')),
  );
  const edit = fc.tuple(fc.nat(validHeader.length), fc.nat(3), insertion);
  await assertProperty(
    fc.property(edit, ([index, removedCount, inserted]) => {
      const header = validHeader.slice(0, index) + inserted + validHeader.slice(index + removedCount);
      if (verifyHeader(header) === 'accepted') expect(header.replace(/\s/g, '').toLowerCase()).toBe(validHeader);
    }),
  );
});

test('arbitrary text is rejected with a VerificationError', async () => {
  const tokenSequenceArbitrary = fc.string({
    unit: fc.constantFrom('t', 'v1', '=', ',', ' ', '\0', '\n', `${now}`, 'a'.repeat(64)),
  });
  await assertProperty(
    fc.property(fc.oneof(textArbitrary, tokenSequenceArbitrary), (header) => verifyHeader(header) !== 'accepted'),
  );
});

test('flipping any bit of the body causes signature_mismatch', async () => {
  await assertProperty(
    fc.property(fc.nat(request.body.length - 1), fc.nat(7), (index, bit) => {
      const body = Buffer.from(request.body);
      body[index] ^= 1 << bit;
      return getVerificationResult({ ...request, body }) === 'signature_mismatch';
    }),
  );
});
