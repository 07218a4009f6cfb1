import { createHmac } from 'node:crypto';
import { Webhook } from 'standardwebhooks';
import Stripe from 'stripe';
import { describe, expect } from 'vitest';
import { expectSuccess } from '../../support/api.ts';
import { createDelivery, replayDelivery, respondWith } from '../../support/deliveries.ts';
import { createTest } from '../../support/in-process.ts';
import { waitUntil } from '../../support/processes.ts';

const test = createTest({ PAYHOOK_RETRY_SCHEDULE: '20ms,20ms' });

const computeSignature = (secret, { headers, body }) =>
  createHmac('sha256', secret).update(`${headers['x-pgw-timestamp']}.`).update(body).digest('hex');

const getRawHeaders = ({ rawHeaders }) =>
  Object.fromEntries(rawHeaders.flatMap((name, index) => (index % 2 ? [] : [[name, rawHeaders[index + 1]]])));

function doesNotThrow(verify) {
  try {
    verify();
    return true;
  } catch {
    return false;
  }
}

/** Returns, for each signature scheme, whether `request` verifies with `secret`. */
function verifySchemes(secret, request, standardWebhook = new Webhook(secret)) {
  const { headers, body } = request;
  return {
    pgw: headers['x-pgw-signature'] === `t=${headers['x-pgw-timestamp']}, v1=${computeSignature(secret, request)}`,
    stripe: doesNotThrow(
      () =>
        Stripe.webhooks.constructEvent(body, headers['x-paygate-signature'], secret) &&
        Stripe.webhooks.signature.verifyHeader(body, headers['x-paygate-signature'], secret, 300),
    ),
    standard: doesNotThrow(() => standardWebhook.verify(body, headers)),
  };
}
const ALL_VALID = { pgw: true, stripe: true, standard: true };
const NONE_VALID = { pgw: false, stripe: false, standard: false };

async function publishAndReceive(merchant, receiver) {
  const requestCount = receiver.requests.length;
  await merchant.publish();
  return receiver.waitForRequest(requestCount + 1);
}

describe.concurrent('the request', () => {
  test('has the published bytes unchanged, also on retries and replays', async ({ payhook, merchant, receiver }) => {
    const data = String.raw`{"n":8202522731445525542, "p":10.10,"2":0,"1":0,"s":"é😊\u0000\/"}`;
    await merchant.addEndpoint(receiver.url);
    receiver.respond(500, 200);
    const fields = `"merchant_id":"${merchant.id}","type":"payment.paid","occurred_at":"2027-01-04T12:30:45.12+02:00"`;
    const { id, deliveries } = await expectSuccess(payhook.operator.post('/v1/events', `{${fields},"data":${data}}`));
    await merchant.waitForDelivery(deliveries[0].id, 'SUCCESS');
    await replayDelivery(merchant, deliveries[0].id);
    await receiver.waitForRequest(3);

    const body = `{"id":"${id}","event_id":"${id}","type":"payment.paid","occurred_at":"2027-01-04T10:30:45.120Z","data":${data}}`;
    expect(receiver.requests.map((request) => request.body)).toEqual(Array(3).fill(Buffer.from(body)));
  });

  test('has every header in its documented case, and a new signature on each attempt', async ({
    merchant,
    receiver,
  }) => {
    receiver.respond(respondWith(503, { 'Retry-After': '1' }), 200);
    const { id, eventId, endpoint } = await createDelivery(merchant, receiver.url);
    await receiver.waitForRequest(2);

    for (const [index, request] of receiver.requests.entries()) {
      const timestamp = request.headers['x-pgw-timestamp'];
      expect(getRawHeaders(request)).toEqual({
        Host: `127.0.0.1:${receiver.port}`,
        Connection: 'keep-alive',
        Accept: '*/*',
        'Content-Length': String(request.body.length),
        'Content-Type': 'application/json',
        'User-Agent': 'Payve-Webhook/1.0',
        'X-PGW-Event-Id': eventId,
        'X-PGW-Delivery-Id': id,
        'X-PGW-Attempt': String(index + 1),
        'X-PGW-Timestamp': expect.stringMatching(/^\d{10}$/),
        'X-PGW-Signature': `t=${timestamp}, v1=${computeSignature(endpoint.secret, request)}`,
        'X-PGW-Signature-Alg': 'HMAC-SHA256',
        'X-Paygate-Signature': `t=${timestamp},v1=${computeSignature(endpoint.secret, request)}`,
        'webhook-id': eventId,
        'webhook-timestamp': timestamp,
        'webhook-signature': expect.stringMatching(/^v1,[\w+/]{43}=$/),
      });
      expect(verifySchemes(endpoint.secret, request)).toEqual(ALL_VALID);
    }
    const [first, second] = receiver.requests.map(({ headers }) => Number(headers['x-pgw-timestamp']));
    expect(second).toBeGreaterThan(first);
  });

  test('verifies with the previous secret until the overlap is ended', async ({ merchant, receiver }) => {
    const { id, secret: previousSecret } = await merchant.addEndpoint(receiver.url);
    const { secret } = await expectSuccess(merchant.post(`/v1/webhook_endpoints/${id}/rotate_secret`));

    const overlapRequest = await publishAndReceive(merchant, receiver);
    expect(verifySchemes(previousSecret, overlapRequest)).toEqual(ALL_VALID);
    expect(verifySchemes(secret, overlapRequest)).toEqual({ ...ALL_VALID, pgw: false });
    expect(overlapRequest.headers['x-paygate-signature']).toBe(
      `t=${overlapRequest.headers['x-pgw-timestamp']},v1=${computeSignature(secret, overlapRequest)},v1=${computeSignature(previousSecret, overlapRequest)}`,
    );

    await expectSuccess(merchant.post(`/v1/webhook_endpoints/${id}/expire_previous_secret`));
    const laterRequest = await publishAndReceive(merchant, receiver);
    expect([verifySchemes(previousSecret, laterRequest), verifySchemes(secret, laterRequest)]).toEqual([
      NONE_VALID,
      ALL_VALID,
    ]);
  });

  test.for([0, 1])(
    'verifies only with the new secret after an overlap of %i s',
    async (seconds, { merchant, receiver }) => {
      const { id, secret: previousSecret } = await merchant.addEndpoint(receiver.url);
      const rotated = await expectSuccess(
        merchant.post(`/v1/webhook_endpoints/${id}/rotate_secret`, { overlap_seconds: seconds }),
      );
      await waitUntil('the overlap to end', () => Date.now() > Date.parse(rotated.previous_expires_at));

      const request = await publishAndReceive(merchant, receiver);
      expect([verifySchemes(previousSecret, request), verifySchemes(rotated.secret, request)]).toEqual([
        NONE_VALID,
        ALL_VALID,
      ]);
    },
  );

  test.for([
    ['whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw', 'decoded'],
    ['0123456789abcdef0123456789abcdef', 'as text'],
    ['whsec_not-base64!', 'as text'],
    ['pässwörd 秘密', 'as text'],
  ])(
    'verifies with the imported secret %s, used %s by Standard Webhooks',
    async ([secret, form], { merchant, receiver }) => {
      await createDelivery(merchant, receiver.url, { secret });
      const standardWebhook =
        form === 'decoded' ? new Webhook(secret) : new Webhook(Buffer.from(secret), { format: 'raw' });

      expect(verifySchemes(secret, await receiver.waitForRequest(), standardWebhook)).toEqual(ALL_VALID);
    },
  );

  test('has the custom headers, and the credentials and query of the URL', async ({ merchant, receiver }) => {
    const url = ` HTTP://user:p%40ss@127.0.0.1:${receiver.port}/a%2Fb?t=%22x%22&u=1+2#part `;
    await createDelivery(merchant, url, { headers: { 'X-Shop-TOKEN': 'a b', 'x-lower': '1', ACCEPT: 'text/xml' } });

    const request = await receiver.waitForRequest();
    expect(request.url).toBe('/a%2Fb?t=%22x%22&u=1+2');
    expect(getRawHeaders(request)).toMatchObject({
      Host: `127.0.0.1:${receiver.port}`,
      Authorization: `Basic ${btoa('user:p@ss')}`,
      'X-Shop-TOKEN': 'a b',
      'x-lower': '1',
      ACCEPT: 'text/xml',
    });
    expect(request.headers.accept).toBe('text/xml');
  });
});

describe.concurrent('the attempt record', () => {
  test.for([
    ['NUL', 'a\0b', 'a\uFFFDb'],
    ['invalid UTF-8', Buffer.from([0x61, 0xff, 0xc0, 0x62]), 'a\uFFFD\uFFFDb'],
    ['an encoded lone surrogate', Buffer.from([0xed, 0xa0, 0x80]), '\uFFFD\uFFFD\uFFFD'],
    ['HTML and SQL', "<script>alert(1)</script>'); --", "<script>alert(1)</script>'); --"],
    ['an emoji across the 4 KiB limit', `${'a'.repeat(4094)}😊 and more`, 'a'.repeat(4094)],
    ['a megabyte', 'x'.repeat(2 ** 20), 'x'.repeat(4096)],
    ['no content', '', ''],
  ])('stores a response body with %s as text', async ([, body, text], { merchant, receiver }) => {
    receiver.respond(respondWith(200, {}, body));
    const { id } = await createDelivery(merchant, receiver.url);

    const { attempt_log } = await merchant.waitForDelivery(id, 'SUCCESS');
    expect(attempt_log).toMatchObject([{ response_body: text, error: null }]);
  });

  test('is logged as one JSON line, without the URL or the response body', async ({ payhook, merchant, receiver }) => {
    receiver.respond(respondWith(500, {}, 'response-canary'), 200);
    const { id, eventId, endpoint } = await createDelivery(merchant, `${receiver.url}?token=url-canary`);
    const getLogLines = () => payhook.logs().filter((line) => line.delivery_id === id);
    await waitUntil('the last line', () => getLogLines().some((line) => line.status === 'SUCCESS'));

    const commonFields = { msg: 'attempt', merchant_id: merchant.id, endpoint_id: endpoint.id, event_id: eventId };
    expect(getLogLines()).toMatchObject([
      { ...commonFields, attempt: 1, response_code: 500, status: 'RETRYING', next_retry_at: expect.any(String) },
      { ...commonFields, attempt: 2, response_code: 200, status: 'SUCCESS', response_time_ms: expect.any(Number) },
    ]);
    expect(payhook.output()).not.toMatch(/(response|url)-canary/);
    expect(payhook.output()).not.toContain(endpoint.secret);
  });
});
