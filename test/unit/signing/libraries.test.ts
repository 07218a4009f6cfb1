import * as fc from 'fast-check';
import { Webhook } from 'standardwebhooks';
import Stripe from 'stripe';
import { expect, test } from 'vitest';
import { otherSecret, secret, signedRequest, verdict } from './request.ts';

fc.configureGlobal({ seed: 20_270_104, numRuns: 100 });

const anySecret = fc
  .uint8Array({ minLength: 32, maxLength: 32 })
  .map((key) => `whsec_${Buffer.from(key).toString('base64')}`);
const anyData = fc.dictionary(fc.string(), fc.string({ unit: 'binary' })).map((data) => JSON.stringify(data));

// These libraries read the clock.
const freshRequest = (options) => signedRequest({ ...options, timestamp: undefined });

const libraries = {
  stripe: ({ body, headers }, key) => Stripe.webhooks.constructEvent(body, headers['X-Paygate-Signature'], key),
  standardwebhooks: ({ body, headers }, key, options) => new Webhook(key, options).verify(body, headers),
};

test.for(Object.entries(libraries))('%s accepts what Payhook signs, under that secret alone', async ([, check]) => {
  await fc.assert(
    fc.property(anySecret, anyData, (key, data) => {
      const request = freshRequest({ secret: key, data });
      expect(check(request, key)).toMatchObject({ id: 'evt_1' });
      expect(() => check(request, otherSecret)).toThrow(/signature/);
    }),
  );
});

test.for(Object.entries(libraries))('%s accepts either secret during a rotation', ([, check]) => {
  const request = freshRequest({ previousSecret: otherSecret });
  expect(check(request, secret)).toMatchObject({ id: 'evt_1' });
  expect(check(request, otherSecret)).toMatchObject({ id: 'evt_1' });
});

test.for(['an-old-secret', 'whsec_not-base64!', 'clé-héritée'])('both accept the imported secret %s', (key) => {
  const request = freshRequest({ secret: key });
  expect(libraries.stripe(request, key)).toMatchObject({ id: 'evt_1' });
  expect(libraries.standardwebhooks(request, Buffer.from(key), { format: 'raw' })).toMatchObject({ id: 'evt_1' });
});

test('verify accepts a header that stripe made', async () => {
  await fc.assert(
    fc.property(anySecret, anyData, (key, data) => {
      const { body, now } = signedRequest({ data });
      const header = Stripe.webhooks.generateTestHeaderString({ payload: `${body}`, secret: key, timestamp: now });
      return verdict({ body, headers: { 'X-Paygate-Signature': header }, secret: key, now }) === 'accepted';
    }),
  );
});
