import { expect } from 'vitest';
import { verify } from '../../../src/signing/index.ts';
import { createCli, createConnectedCli, writeTempFile } from '../../support/cli.ts';
import { test } from '../../support/in-process.ts';

test('--data and --set preserve every digit', async ({ payhook, merchant, receiver }) => {
  await merchant.addEndpoint(receiver.url);
  const dataPath = writeTempFile('\ufeff{"n":8202522731445525542,"p":1,"amount":"1"}\r\n');
  const flags = ['--data', dataPath, '--set', 'p:=10.10', '--set', 'amount=0.50'];

  await createConnectedCli(payhook).runJson('trigger', ' Payment.Paid', '-m', merchant.id, ...flags);

  const { body } = await receiver.waitForRequest();
  expect(`${body}`).toContain('"data":{"n":8202522731445525542,"p":10.10,"amount":"0.50"}');
});

test('a failed attempt is printed, and fails the command', async ({ payhook, merchant, receiver }) => {
  await merchant.addEndpoint(receiver.url);
  receiver.respond(({ response }) => void response.writeHead(500).end('at handler.js\n'.repeat(50)));
  const { code, stdout } = await createConnectedCli(payhook).run('trigger', 'payment.failed', '-m', merchant.id);
  expect(code).toBe(1);
  expect(stdout).toMatch(
    /RETRYING, next retry at .*\n +Attempt 1 .*: 500.*\n( +at handler.js\n){10} +… and 40 more lines/,
  );
});

test('a misspelt type gets a suggestion, with or without a server', async ({ payhook, merchant, receiver }) => {
  for (const flags of [
    ['-m', merchant.id],
    ['--to', receiver.url, '--secret', 's'],
  ]) {
    const { stderr } = await createConnectedCli(payhook).run('trigger', 'payment.suceeded', ...flags);
    expect(stderr).toMatch(/did you mean "?payment\.succeeded/);
  }
});

test('--to signs a distinct payment each time, without a server', async ({ receiver }) => {
  const secret = 'old style secret';
  const cli = createCli({ WEBHOOK_SECRET: secret });
  receiver.respond(
    ({ response }) => void response.end('stored'),
    ({ response }) => void response.writeHead(302, { Location: '/login' }).end(),
  );

  const successResult = await cli.run('trigger', 'payment.refunded', '--to', receiver.url, '--id', 'evt_1');
  const redirectResult = await cli.run('trigger', 'payment.refunded', '--to', receiver.url);

  expect(successResult).toMatchObject({ code: 0, stdout: expect.stringContaining('stored') });
  expect(redirectResult).toMatchObject({ code: 1, stdout: expect.stringContaining('/login') });
  const events = receiver.requests.map(({ body, headers }) => verify({ body, headers, secret }));
  expect(events).toMatchObject([{ id: 'evt_1', data: { status: 'refunded' } }, { type: 'payment.refunded' }]);
  expect(events[0].data.payment_id).not.toBe(events[1].data.payment_id);
  expect(receiver.requests[0].headers['content-length']).toBe(String(receiver.requests[0].body.length));
});

test.for(['app.localhost', 'a.b.localhost.'])('--to resolves %s to loopback', async (hostname, { receiver }) => {
  const host = `${hostname}:${receiver.port}`;
  await createCli().runJson('trigger', 'payment.paid', '--to', `${host}/hook`, '--secret', 's');
  expect(receiver.requests).toMatchObject([{ url: '/hook', headers: { host } }]);
});

test('a connection that closes during the response body still reports its status', async ({ receiver }) => {
  receiver.respond(({ response }) => void response.writeHead(200).write('partial', () => response.destroy()));
  const { answer } = await createCli().runJson('trigger', 'payment.paid', '--to', receiver.url, '--secret', 's');
  expect(answer).toMatchObject({ status: 200, body: 'partial' });
});

test('invalid data is rejected before any request', async ({ receiver }) => {
  const runTrigger = (...flags) =>
    createCli().run('trigger', 'payment.paid', '--to', receiver.url, '--secret', 's', ...flags);
  const results = await Promise.all([
    runTrigger('--data', writeTempFile('{"a":1,\n}')),
    runTrigger('--data', writeTempFile('[]')),
    runTrigger('--data', writeTempFile('')),
    runTrigger('--set', 'amount.cents=1'),
  ]);
  const expectedMessages = ['on line 2', 'must contain a JSON object', 'not valid JSON', 'not an object'];
  expect(results).toMatchObject(
    expectedMessages.map((message) => ({ code: 2, stderr: expect.stringContaining(message) })),
  );
  expect(receiver.requests).toEqual([]);
});
