import { expect } from 'vitest';
import { saveDevSession } from '../../../src/main/dev/session.ts';
import { createCli, createConnectedCli } from '../../support/cli.ts';
import { test } from '../../support/in-process.ts';
import { createTempDirectory, findFreePort } from '../../support/processes.ts';

test('exit codes distinguish usage errors, an unreachable server, a rejected key and an API error', async ({
  payhook,
  merchant,
}) => {
  const cli = createConnectedCli(payhook);
  const unreachableCli = createCli({ PAYHOOK_URL: `http://127.0.0.1:${await findFreePort()}`, PAYHOOK_API_KEY: 'key' });
  const results = await Promise.all([
    createCli().run('events', 'list'),
    cli.run('events', 'list', '--since', '01/02/2027'),
    cli.run('events', 'list', '--merchant', ''),
    unreachableCli.run('events', 'list'),
    createConnectedCli(payhook, 'wrong').run('events', 'list'),
    createConnectedCli(payhook, merchant.key).run('merchants', 'list'),
    cli.run('events', 'show', 'evt_0', '--json'),
  ]);
  expect(results.map(({ code }) => code)).toEqual([2, 2, 2, 3, 4, 4, 1]);
  expect(results.map(({ stdout }) => stdout).join('')).toBe('');
  expect(results[0].stderr).toContain('payhook dev');
  expect(JSON.parse(results[6].stderr)).toMatchObject({ error: { code: 'not_found' } });
});

test.for([
  [
    ['endpoints', 'update', 'ep_1', '-H', 'Cookie: canary=1', '-H', 'cookie: canary=2'],
    '--header "cookie" is repeated',
  ],
  [['listen', '-H', 'Bearer canary'], '--header must have the form'],
  [['deliveries', 'list', '--status', 'failed', '--status', 'skipped'], '--status is repeated'],
  [['events', 'list', '-m', 'a', '-m', 'b'], '--merchant is repeated'],
  [['recover', 'ep_1', '--since', '1M'], 'write 30d for months or 1min for minutes'],
  [['merchants', 'link', 'acme', '--expires-in', '1M'], 'ambiguous unit "M"'],
  [['events', 'list', '--since', '2027-01-05', '--until', '2027-01-04'], '--since must be earlier than --until'],
  [['events', 'list', '--since', '1h', '--until', '2h'], '--since must be earlier than --until'],
  [['trigger', 'payment.paid', '--secret', 'canary'], '--secret requires --to'],
])('%j is a usage error', async ([args, expectedMessage]) => {
  const { code, stderr } = await createCli().run(...args);
  expect([code, stderr]).toEqual([2, expect.stringContaining(expectedMessage)]);
  expect(stderr).not.toContain('canary');
});

test('help is printed to stdout', async () => {
  expect(await createCli().run('import', '--help')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('--dry-run'),
  });
});

test('the key of payhook dev is sent to no other URL', async ({ payhook, receiver }) => {
  const dataDirectory = createTempDirectory('data');
  saveDevSession(dataDirectory, { url: payhook.url, operatorKey: payhook.operatorKey });
  const createDevCli = (url) => createCli({ PAYHOOK_DATA_DIR: dataDirectory, PAYHOOK_URL: url });

  const result = await createDevCli(receiver.url).run('events', 'list');

  expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining('PAYHOOK_API_KEY') });
  expect(receiver.requests).toEqual([]);
  await createDevCli(`${payhook.url}/`).runJson('events', 'list');
});

test('control characters in untrusted text are escaped', async ({ payhook, receiver }) => {
  const untrustedText = 'a\u001b[2J\u009b31m\u202e\rb\nRow';
  const merchant = await payhook.createMerchant({ name: untrustedText });
  await merchant.addEndpoint(receiver.url);
  receiver.respond(({ response }) => void response.end(untrustedText));
  const event = await merchant.publish({ data: { merchant_order_id: untrustedText } });
  await merchant.waitForDelivery(event.deliveryId, 'SUCCESS');
  const cli = createConnectedCli(payhook);

  const results = await Promise.all([
    cli.run('merchants', 'show', merchant.id, '--json'),
    cli.run('merchants', 'list', '--search', merchant.id),
    cli.run('events', 'show', event.id),
    cli.run('deliveries', 'show', event.deliveryId),
    cli.run('events', 'list', '--order', untrustedText, '--json'),
    cli.run('events', 'list', '--since', untrustedText),
  ]);

  for (const output of results.map(({ stdout, stderr }) => stdout + stderr)) {
    expect(output).toContain('\\u001b[2J\\u009b31m\\u202e');
    expect(output.replaceAll('\n', '')).not.toMatch(/[\p{Control}\p{Bidi_Control}]/u);
    expect(output).not.toMatch(/^Row/m);
  }
  expect(JSON.parse(results[0].stdout).name).toBe(untrustedText);
});

test('in live mode, trigger and listen are rejected, and there is no default merchant', async ({ launch }) => {
  const liveServer = await launch({}, { mode: 'live' });
  const merchant = await liveServer.createMerchant({ id: 'demo' });
  const cli = createConnectedCli(liveServer);

  const results = await Promise.all([
    cli.run('trigger', 'payment.succeeded', '-m', 'demo'),
    cli.run('listen', '-m', 'demo'),
    cli.run('endpoints', 'create', 'https://shop.example/'),
  ]);

  expect(results).toMatchObject(
    ['live mode', 'test mode', '--merchant'].map((cause) => ({ code: 2, stderr: expect.stringContaining(cause) })),
  );
  expect((await merchant.get('/v1/events')).body.data).toEqual([]);
});
