// A consumer of the package. It is compiled and run outside the checkout, against the installed copy.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { createClient, type Delivery } from 'payhook/client';
import { isKnownEvent, verify } from 'payhook/verify';

const [url = '', apiKey = ''] = process.argv.slice(2);
const payhook = createClient({ url, apiKey, merchant: 'demo' });

const receiver = createServer().listen(0, '127.0.0.1');
await once(receiver, 'listening');
const { port } = receiver.address() as AddressInfo;
const { secret } = await payhook.call('POST /v1/webhook_endpoints', { body: { url: `http://127.0.0.1:${port}/` } });

const requestPromise = once(receiver, 'request');
await payhook.call('POST /v1/events', {
  body: { merchant_id: 'demo', type: 'payment.paid', data: { amount: '1.50' } },
});
const [request, response] = await requestPromise;
const event = verify({ body: await buffer(request), headers: request.headers, secret });
response.end(() => receiver.close().closeAllConnections());

if (isKnownEvent(event) && event.type === 'payment.paid') console.log(event.type, event.data.amount);

// Each statement would compile if one of the package's types resolved to `any`.
export async function assertTypeErrors(delivery: Delivery) {
  // @ts-expect-error: there is no such route.
  await payhook.call('GET /v1/nothing');
  // @ts-expect-error: the id is missing.
  await payhook.call('GET /v1/events/{id}');
  // @ts-expect-error: the url is missing.
  await payhook.call('POST /v1/webhook_endpoints', { body: {} });
  // @ts-expect-error: a GET does not return the secret.
  (await payhook.call('GET /v1/webhook_endpoints/{id}', { params: { id: 'ep_1' } })).secret;
  // @ts-expect-error: this is not a list route.
  payhook.each('GET /v1/me');
  // @ts-expect-error: there is no such status.
  delivery.status = 'DONE';
  // @ts-expect-error: the body must be raw.
  verify({ body: {}, headers: {}, secret });
}
