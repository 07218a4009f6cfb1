// Behaviour that requires a real process or a real `payhook dev`. The other CLI tests run in process.
import { expect } from 'vitest';
import { createClient } from '../../../src/client/index.ts';
import { verify } from '../../../src/signing/index.ts';
import { createSpawnedCli, writeTempFile } from '../../support/cli.ts';
import { test } from '../shared-server.ts';

/** Returns a CLI that finds the server through its data directory. */
const createDevCli = (payhook, env = {}) =>
  createSpawnedCli({ PAYHOOK_DATA_DIR: payhook.env.PAYHOOK_DATA_DIR, ...env });

test('with payhook dev, listen, trigger and verify need no configuration', async ({ payhook }) => {
  const cli = createDevCli(payhook);
  const listener = cli.start('listen', '--json');
  const [, secret] = await listener.waitForOutput(/signing secret is (\S+)/);

  const triggerResult = await cli.run('trigger', 'payment.succeeded');

  expect(triggerResult).toMatchObject({ code: 0, stdout: expect.stringContaining('for demo') });
  await expect.poll(listener.getJsonLines).toHaveLength(1);
  const { code, stdout } = await listener.stop();
  expect(code).toBe(0);
  const verifier = createDevCli(payhook, { WEBHOOK_SECRET: secret }).start('verify');
  verifier.child.stdin.end(stdout);
  expect(await verifier.result).toMatchObject({ code: 0, stdout: expect.stringMatching(/^Valid/) });
});

test('an imported key and secret work with the client', async ({ payhook, receiver }) => {
  const file = writeTempFile(`merchant_id,api_key,url,secret\nacme,sk_old_4f9a1c77,${receiver.url},old-secret\n`);
  expect(await createDevCli(payhook).runJson('import', file)).toMatchObject({ failed: 0 });

  const client = createClient({ url: payhook.url, apiKey: 'sk_old_4f9a1c77' });
  const [{ id }] = await Array.fromAsync(client.each('GET /v1/webhook_endpoints'));
  await client.call('POST /v1/webhook_endpoints/{id}/test', { params: { id } });

  const { body, headers } = await receiver.waitForRequest();
  expect(verify({ body, headers, secret: 'old-secret' }).type).toBe('webhook.test');
});

test('a closed stdout is not an error', async ({ payhook }) => {
  const command = createDevCli(payhook).start('merchants', 'list');
  command.child.stdout.destroy();
  expect(await command.result).toMatchObject({ code: 0, stderr: '' });
});

test('listen exits when stdout is closed', async ({ payhook, merchant }) => {
  const listener = createDevCli(payhook).start('listen', '--merchant', merchant.id);
  await listener.waitForOutput(/Ready/);
  listener.child.stdout.destroy();
  await merchant.publish();
  expect((await listener.result).code).toBe(0);
});

test('a client command loads neither the server nor its libraries', async ({ payhook }) => {
  const forbiddenModule =
    /node_modules.(?!commander|ms.|fastest-levenshtein|p-retry|is-network-error)|dist.(src.(api|services|store)|activities)/;
  const hookSource = `import { registerHooks } from 'node:module';
    registerHooks({ resolve(specifier, context, nextResolve) {
      const resolved = nextResolve(specifier, context);
      if (${forbiddenModule}.test(resolved.url)) throw new Error(resolved.url);
      return resolved;
    } });`;
  const cli = createDevCli(payhook, {
    NODE_OPTIONS: `--import "data:text/javascript,${encodeURIComponent(hookSource)}"`,
  });

  expect(await cli.run('events', 'list')).toMatchObject({ code: 0 });
  expect(await cli.run('serve')).toMatchObject({ code: 1, stderr: expect.stringContaining('file://') });
});
