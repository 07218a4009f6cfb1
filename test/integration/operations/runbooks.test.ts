import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect } from 'vitest';
import { expectSuccess } from '../../support/api.ts';
import { createTest } from '../../support/in-process.ts';
import { readProjectFile } from '../../support/operations.ts';
import { CLI_PATH, getCleanEnv } from '../../support/payhook.ts';
import { createTempDirectory } from '../../support/processes.ts';

const test = createTest({ PAYHOOK_RETRY_SCHEDULE: '1h' });

test('each command of docs/runbooks.md runs as shown', async ({ payhook, merchant, receiver }) => {
  await merchant.addEndpoint(receiver.url, { events: ['payment.succeeded'] });
  receiver.respond(500, 200);
  const failed = await merchant.publish();
  await merchant.waitForDelivery(failed.deliveryId, 'RETRYING');
  const unrouted = await merchant.publish({ type: 'payment.expired' });
  const leaked = await expectSuccess(payhook.operator.post('/v1/operator_keys', { name: 'Leaked', scopes: ['write'] }));
  const leakedClient = payhook.operator.withKey(leaked.api_key);
  await expectSuccess(leakedClient.post('/v1/merchants', { id: 'intruder', name: 'Intruder' }));

  const commands = readProjectFile('docs/runbooks.md').match(/(?<=```sh\n).*?(?=```)/gs);
  const script = [`payhook() { "${process.execPath}" "${CLI_PATH}" "$@"; }`, ...commands].join('\n');
  const cwd = createTempDirectory('runbooks');
  const env = { ...getCleanEnv(), PAYHOOK_URL: payhook.url, PAYHOOK_API_KEY: payhook.operatorKey, KEY_ID: leaked.id };
  const { stdout } = await promisify(execFile)('bash', ['-euo', 'pipefail', '-c', script], { cwd, env });

  expect(stdout).toContain('"target_id":"intruder"');
  expect((await merchant.getDelivery(failed.deliveryId)).status).toBe('SUCCESS');
  expect((await leakedClient.post('/v1/pause')).status).toBe(401);
  expect(readFileSync(join(cwd, 'undelivered.csv'), 'utf8').match(/evt_\w+/g)).toEqual([unrouted.id]);
});
