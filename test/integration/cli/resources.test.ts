import { expect } from 'vitest';
import { createConnectedCli } from '../../support/cli.ts';
import { test } from '../../support/in-process.ts';

test('a merchant and its keys are created, and removed only with --yes', async ({ payhook }) => {
  const cli = createConnectedCli(payhook);
  const getAuthStatus = async (apiKey) => (await payhook.operator.withKey(apiKey).get('/v1/me')).status;
  const { api_key: firstKey } = await cli.runJson('merchants', 'create', 'Acme', '--id', 'acme');
  const secondKey = await cli.runJson('merchants', 'keys', 'add', 'acme');
  expect((await cli.run('merchants', 'keys', 'list', 'acme')).stdout).toContain(secondKey.id);
  expect((await cli.runJson('merchants', 'link', 'acme', '--expires-in', '5m')).url).toContain('token=');

  await cli.runJson('merchants', 'keys', 'revoke', 'acme', secondKey.id, '--yes');
  expect(await cli.run('merchants', 'erase', 'acme')).toMatchObject({ code: 2 });
  expect([await getAuthStatus(firstKey), await getAuthStatus(secondKey.api_key)]).toEqual([200, 401]);

  await cli.runJson('merchants', 'erase', 'acme', '--yes');
  expect(await getAuthStatus(firstKey)).toBe(401);
});

test.for([
  ['y\n', 0, 404],
  ['\n', 1, 200],
])(
  'on a terminal, the input %j to the prompt gives exit code %i',
  async ([input, code, status], { payhook, merchant }) => {
    const command = createConnectedCli(payhook).start('merchants', 'erase', merchant.id);
    command.child.stdin.isTTY = true;
    await command.waitForOutput(/\[y\/N\]/);
    command.child.stdin.write(input);
    expect(await command.result).toMatchObject({ code });
    expect(await payhook.operator.get(`/v1/merchants/${merchant.id}`)).toMatchObject({ status });
  },
);

test('the operator manages an endpoint by its id alone', async ({ payhook, merchant, receiver }) => {
  const cli = createConnectedCli(payhook);
  const url = receiver.url.replace('//', '//user:password@');
  const settings = ['-e', 'payment.paid, payment.failed', '--rate-limit', '5', '-H', 'X-Token: a:b'];
  const { id, secret } = await cli.runJson('endpoints', 'create', url, '-m', merchant.id, ...settings);

  expect(await cli.runJson('endpoints', 'update', id, '--description', 'Shop')).toMatchObject({ rate_limit: 5 });
  expect(await cli.runJson('endpoints', 'update', id, '--no-rate-limit')).toMatchObject({
    events: ['payment.paid', 'payment.failed'],
    description: 'Shop',
    rate_limit: null,
  });
  expect(await cli.runJson('endpoints', 'test', id)).toMatchObject({ deliveries: [{ status: 'SUCCESS' }] });
  expect(receiver.requests[0].headers).toMatchObject({ 'x-token': 'a:b', authorization: expect.any(String) });
  const updatedEndpoint = await cli.runJson('endpoints', 'update', id, '--no-header', '--no-basic-auth');
  expect(updatedEndpoint).toMatchObject({ headers: [], basic_auth: false });

  const rotation = await cli.runJson('endpoints', 'rotate-secret', id, '--overlap', '2h');
  expect(rotation.secret).not.toBe(secret);
  expect(Math.round((Date.parse(rotation.previous_expires_at) - Date.now()) / 3600_000)).toBe(2);
  expect(await cli.runJson('endpoints', 'expire-secret', id)).toMatchObject({ previous_expires_at: null });

  await cli.runJson('endpoints', 'disable', id);
  expect((await cli.run('endpoints', 'show', id)).stdout).toMatch(/State +disabled \(manual\)/);
  await cli.runJson('endpoints', 'delete', id, '--yes');
  expect(await cli.runJson('endpoints', 'list', '-m', merchant.id)).toEqual([]);
});

test('a new origin for an endpoint with custom headers names the required options', async ({
  payhook,
  merchant,
  receiver,
}) => {
  const { id } = await merchant.addEndpoint('http://127.0.0.1:1/', { headers: { 'X-Token': 't0ken' } });
  const updateUrl = (...flags) =>
    createConnectedCli(payhook).run('endpoints', 'update', id, '--url', receiver.url, ...flags);

  expect(await updateUrl()).toMatchObject({ code: 2, stderr: expect.stringMatching(/--header.*--no-header/) });
  expect(await updateUrl('--no-header')).toMatchObject({ code: 0 });
});
