import { expect } from 'vitest';
import { test } from '../../support/in-process.ts';

// PostgreSQL rejects a NUL and invalid UTF-8 in a text column. Each response is encoded as latin1, one byte a character.
test.for([
  ['a NUL in Location', '302 Found\r\nLocation: /a\0b', '', { error: { message: expect.stringContaining('/a b') } }],
  ['invalid UTF-8 in Location', '302 Found\r\nLocation: /\xff\xc0', '', { error: { code: 'redirect' } }],
  ['a NUL in its body', '500 Error', 'a\0b', { response_body: expect.stringMatching(/^a[^\0]?b$/) }],
  ['an encoded surrogate in its body', '500 Error', 'a\xed\xa0\x80', { response_body: 'a\ufffd\ufffd\ufffd' }],
])('a response with %s is recorded with its text', async ([, head, body, expectedAttempt], { merchant, receiver }) => {
  receiver.respond(({ response }) => {
    response.socket.end(`HTTP/1.1 ${head}\r\nContent-Length: ${body.length}\r\n\r\n${body}`, 'latin1');
  });
  await merchant.addEndpoint(receiver.url);
  const { deliveryId } = await merchant.publish();

  await expect
    .poll(async () => (await merchant.getDelivery(deliveryId)).attempt_log[0])
    .toMatchObject({ response_code: Number.parseInt(head, 10), ...expectedAttempt });
});
