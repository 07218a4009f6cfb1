import { once } from 'node:events';
import { statSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { afterAll, beforeEach, describe, expect, test } from 'vitest';
import { expectSuccess } from '../../support/api.ts';
import { getNamespaceRetentionDays, listWorkflowIds, runPayhook, runProgram } from '../../support/operations.ts';
import { startPayhook } from '../../support/payhook.ts';
import { createTempDirectory, findFreePort, findProgram, waitUntil } from '../../support/processes.ts';

async function isListening(port) {
  const socket = connect(Number(port), '127.0.0.1');
  return once(socket, 'connect')
    .then(() => true)
    .catch(() => false)
    .finally(() => socket.destroy());
}

const findTemporalPorts = async () => ({
  PAYHOOK_TEMPORAL_PORT: String(await findFreePort()),
  PAYHOOK_TEMPORAL_UI_PORT: String(await findFreePort()),
});

describe('payhook dev, without keys or TEMPORAL_ADDRESS', () => {
  let dev;
  let ports;
  let temporalEnv;
  /** Returns the value after `label` in the latest banner. */
  const readBannerValue = (label) => [...dev.output().matchAll(new RegExp(`^  ${label} +(\\S+)`, 'gm'))].at(-1)?.[1];
  const createClient = (label) => dev.operator.withKey(readBannerValue(label));
  const probeTemporalPorts = () => Promise.all(Object.values(ports).map(isListening));
  const countBanners = () => dev.output().split('Payhook is running').length - 1;

  async function restartDev() {
    const previousCount = countBanners();
    await dev.start();
    await waitUntil('the banner', () => countBanners() > previousCount);
  }

  // The tests share one process, which is restarted if a previous test stopped it.
  beforeEach(async () => {
    if (dev) return dev.isRunning() ? undefined : restartDev();
    ports = await findTemporalPorts();
    temporalEnv = { TEMPORAL_ADDRESS: `127.0.0.1:${ports.PAYHOOK_TEMPORAL_PORT}` };
    dev = await startPayhook({ ...ports, PAYHOOK_OPERATOR_KEY: undefined, PAYHOOK_ENCRYPTION_KEY: undefined });
    await waitUntil('the banner', countBanners);
  });
  afterAll(() => dev?.stop('SIGKILL'));

  test('prints commands that deliver a first event and then delete their endpoint', async ({ skip }) => {
    skip(!findProgram('curl') && !process.env.CI, 'curl is not installed');
    const listEndpoints = async () =>
      (await expectSuccess(createClient("Merchant's key").get('/v1/webhook_endpoints'))).data.map(({ id }) => id);
    const endpointsBefore = await listEndpoints();
    const [commands] = /^ {2}node -e .*?(?=\n\n)/ms.exec(dev.output());
    const { code, stdout } = await runProgram('sh', [
      '-c',
      commands.replaceAll(/(?<=[(:])4242(?=,|\/web)/g, await findFreePort()),
    ]);

    expect(code).toBe(0);
    const event = JSON.parse(stdout.split('Received: ')[1]);
    expect(event).toMatchObject({ type: 'payment.succeeded', data: { payment_id: 'pay_1', amount: '10.10' } });
    const getStatus = async () =>
      (await createClient("Merchant's key").get(`/api/v1/webhooks/deliveries/${event.id}`)).body.status;
    await expect.poll(getStatus).toBe('SUCCESS');
    expect(await listEndpoints()).toEqual(endpointsBefore);
  });

  test('prints a link that signs in as the demo merchant', async () => {
    const [page, token] = readBannerValue('Console').split('#/sign-in?token=');
    expect((await fetch(page)).headers.get('Content-Type')).toContain('text/html');
    const linkClient = dev.operator.withKey(token);
    expect(await expectSuccess(linkClient.get('/v1/me'))).toMatchObject({ merchant: { id: 'demo' }, mode: 'test' });
  });

  test('serves Temporal’s Web UI at the printed URL', async () => {
    const { namespaces } = await (await fetch(`${readBannerValue('Temporal UI')}/api/v1/namespaces`)).json();
    expect(namespaces.map(({ namespaceInfo }) => namespaceInfo.name)).toContain('default');
  });

  test('makes Temporal retain closed workflows for 7 days', async () => {
    expect(await getNamespaceRetentionDays(temporalEnv, 'default')).toBe(7);
  });

  test.skipIf(process.platform === 'win32')('creates the key and database files with mode 600', () => {
    for (const file of ['keys.json', 'dev.json', 'payhook.db']) {
      expect(statSync(join(dev.env.PAYHOOK_DATA_DIR, file)).mode & 0o777, file).toBe(0o600);
    }
  });

  test('a second process on the same data directory exits with 1', async () => {
    const { code, stderr } = await runPayhook('dev', { ...dev.env, ...(await findTemporalPorts()), PAYHOOK_PORT: '0' });
    expect([code, stderr]).toEqual([1, expect.stringContaining('Another "payhook dev" is using')]);
  });

  test('a second process on the same Temporal port exits with 1', async () => {
    const { code, stderr } = await runPayhook('dev', {
      ...dev.env,
      PAYHOOK_DATA_DIR: createTempDirectory(),
      PAYHOOK_PORT: '0',
    });
    expect([code, stderr]).toEqual([1, expect.stringMatching(/is in use.*PAYHOOK_TEMPORAL_PORT/)]);
  });

  test('SIGKILL also stops Temporal, and a restart preserves the keys, database and workflows', async () => {
    const keys = [readBannerValue("Operator's key"), readBannerValue("Merchant's key")];
    const url = `http://127.0.0.1:${await findFreePort()}/closed-port`;
    const endpoint = await expectSuccess(
      createClient("Merchant's key").post('/v1/webhook_endpoints', { url, events: ['payment.failed'] }),
    );
    const testEvent = await expectSuccess(
      createClient("Merchant's key").post(`/v1/webhook_endpoints/${endpoint.id}/test`),
    );
    const listEndpointWorkflows = () => listWorkflowIds(temporalEnv, `PayhookEndpointId = '${endpoint.id}'`);
    await expect.poll(listEndpointWorkflows).toEqual([testEvent.delivery_id]);

    await dev.stop('SIGKILL');
    await expect.poll(probeTemporalPorts).toEqual([false, false]);
    await restartDev();

    expect([readBannerValue("Operator's key"), readBannerValue("Merchant's key")]).toEqual(keys);
    expect(
      await expectSuccess(createClient("Operator's key").get(`/v1/webhook_endpoints/${endpoint.id}`)),
    ).toMatchObject({
      url,
    });
    expect(await listEndpointWorkflows()).toEqual([testEvent.delivery_id]);
  });

  test('SIGINT stops Temporal before the process exits', async () => {
    expect(await dev.stop('SIGINT')).toBe(0);
    expect(await probeTemporalPorts()).toEqual([false, false]);
  });
});
