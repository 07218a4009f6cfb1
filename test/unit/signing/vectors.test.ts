import { Webhook } from 'standardwebhooks';
import Stripe from 'stripe';
import { expect, test } from 'vitest';
import published from '../../../examples/test-vectors.json' with { type: 'json' };
import { PAYMENT_EVENTS, TEST_EVENT } from '../../../src/domain/built-in-event-types.ts';
import { KNOWN_EVENT_TYPES, sign, verify } from '../../../src/signing/index.ts';

test.for(published.vectors)(
  'verify returns the expected result for the vector $name',
  ({ body, headers, secrets, now, ...vector }) => {
    const verifyVector = () => verify({ body: Buffer.from(body), headers, secret: secrets, now });
    if (vector.expect.error) expect(verifyVector).toThrow(expect.objectContaining({ code: vector.expect.error }));
    else expect(verifyVector()).toMatchObject(vector.expect);
  },
);

function createStandardWebhook(secret) {
  if (!secret.startsWith('whsec_')) return new Webhook(Buffer.from(secret), { format: 'raw' });
  // The JavaScript library requires base64 padding.
  const base64Key = secret.slice('whsec_'.length);
  return new Webhook(base64Key.padEnd(Math.ceil(base64Key.length / 4) * 4, '='));
}

const signedVectors = published.vectors.filter((vector) => vector.signed_with);

test.for(signedVectors)('sign returns the exact headers of the vector $name', ({ body, headers, now, signed_with }) => {
  const [secret, previousSecret] = signed_with;
  expect(sign({ eventId: JSON.parse(body).id, body, secret, previousSecret, timestamp: now })).toEqual(headers);
});

test.for(signedVectors)(
  'other libraries compute the signatures of the vector $name',
  ({ body, headers, now, signed_with }) => {
    const hexFields = signed_with.map(
      (secret) => Stripe.webhooks.generateTestHeaderString({ payload: body, secret, timestamp: now }).split(',')[1],
    );
    const standardSignatures = signed_with
      .map(createStandardWebhook)
      .map((webhook) => webhook.sign(headers['webhook-id'], new Date(now * 1000), body));

    expect(headers).toMatchObject({
      'X-PGW-Signature': `t=${now}, ${hexFields.at(-1)}`,
      'X-Paygate-Signature': `t=${now},${hexFields.join(',')}`,
      'webhook-signature': standardSignatures.join(' '),
    });
  },
);

test('the published event types equal KNOWN_EVENT_TYPES', () => {
  expect(published.event_types).toEqual(KNOWN_EVENT_TYPES);
});

test('the built-in catalogue has the same event types as KNOWN_EVENT_TYPES', () => {
  expect([...PAYMENT_EVENTS, TEST_EVENT].map(({ name }) => name)).toEqual(KNOWN_EVENT_TYPES);
});
