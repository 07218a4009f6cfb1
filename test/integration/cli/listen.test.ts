import { expect } from 'vitest';
import { verify } from '../../../src/signing/index.ts';
import { expectSuccess } from '../../support/api.ts';
import { createConnectedCli } from '../../support/cli.ts';
import { startFaultProxy } from '../../support/fault-proxy.ts';
import { test } from '../../support/in-process.ts';
import { findFreePort } from '../../support/processes.ts';

async function startListener(payhook, merchant, ...args) {
  const listener = createConnectedCli(payhook, merchant.key).start('listen', ...args);
  const [, secret] = await listener.waitForOutput(/signing secret is (\S+)/);
  return { ...listener, secret };
}

test('an event is printed with its body indented, and an earlier one is not', async ({ payhook, merchant }) => {
  const earlier = await merchant.publish();
  const listener = await startListener(payhook, merchant);
  await merchant.publish({ data: { amount: '149.90', currency: 'USD' } });

  await listener.waitForOutput(/payment\.succeeded +evt_\w+\n.*\n {8}"amount": "149\.90",\n/s);
  expect((await listener.stop()).stdout).not.toContain(earlier.id);
});

test('a matching event is signed and forwarded, and the response is shown', async ({ payhook, merchant, receiver }) => {
  const flags = ['--forward-to', `127.0.0.1:${receiver.port}/hooks?a=1`, '-H', 'X-Shop: 7', '-e', 'payment.paid'];
  const listener = await startListener(payhook, merchant, ...flags, '--json');
  receiver.respond(503);

  await merchant.publish();
  const event = await merchant.publish({ type: 'payment.paid', data: { note: 'é😊' } });

  const { url, body, headers, rawHeaders } = await receiver.waitForRequest();
  expect(url).toBe('/hooks?a=1');
  expect(verify({ body, headers, secret: listener.secret }).data).toEqual({ note: 'é😊' });
  expect(rawHeaders).toEqual(expect.arrayContaining(['X-PGW-Signature', 'webhook-id', 'X-Shop', 'Content-Length']));
  await expect
    .poll(listener.getJsonLines)
    .toMatchObject([{ event_id: event.id, body: `${body}`, answer: { status: 503 } }]);
});

test('an unreachable handler is reported, and the next run has the same secret', async ({ payhook, merchant }) => {
  const listener = await startListener(payhook, merchant, '--forward-to', `${await findFreePort()}`);
  await merchant.publish();

  await listener.waitForOutput(/connection refused/);
  expect((await startListener(payhook, merchant)).secret).toBe(listener.secret);
});

test('an unknown event type is an error', async ({ payhook, merchant }) => {
  const result = await createConnectedCli(payhook, merchant.key).run('listen', '--events', 'payment.payed');
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining('payment.paid') });
});

test('nothing is missed while the server is unreachable', async ({ payhook, merchant }) => {
  await using proxy = await startFaultProxy(Number(new URL(payhook.url).port));
  const listener = await startListener({ url: `http://127.0.0.1:${proxy.port}` }, merchant, '--json');
  proxy.dropConnections();
  await listener.waitForOutput(/Retrying/);
  const events = [await merchant.publish(), await merchant.publish()];

  proxy.restoreConnections();

  await expect.poll(listener.getJsonLines).toMatchObject(events.map(({ id }) => ({ event_id: id })));
});

test('in a sandbox, a sign-in link is enough to receive a verified webhook', async ({ launch, receiver }) => {
  const sandbox = await launch({}, { mode: 'sandbox' });
  const { id } = await sandbox.createMerchant();
  const link = await expectSuccess(sandbox.operator.post(`/v1/merchants/${id}/sign_in_links`));
  const [, key] = link.url.split('token=');
  const { secret } = await startListener(sandbox, { key }, '--forward-to', receiver.url);

  expect(await createConnectedCli(sandbox, key).run('trigger', 'payment.refunded')).toMatchObject({ code: 0 });

  expect(verify({ ...(await receiver.waitForRequest()), secret }).type).toBe('payment.refunded');
  expect((await sandbox.operator.withKey(key).post('/v1/webhook_endpoints', { url: receiver.url })).status).toBe(400);
});
