import { randomUUID } from 'node:crypto';
import { symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { describe, inject } from 'vitest';
import { test } from '../../support/fixtures.ts';
import {
  getNamespaceRetentionDays,
  getProjectPath,
  listWorkflowIds,
  runPayhook,
  runProgram,
  runTemporalCli,
  skipUnlessInstalled,
  writeTempFile,
} from '../../support/operations.ts';
import { createIsolatedEnv } from '../../support/payhook.ts';
import { createTempDirectory, waitUntil } from '../../support/processes.ts';
import { findTemporalCli } from '../../support/temporal.ts';
import { GRPC_STATUS, startTemporalGateway } from '../../support/temporal-gateway.ts';

const temporalAddress = inject('temporalAddress');
const createNamespaceEnv = () => ({ TEMPORAL_ADDRESS: temporalAddress, TEMPORAL_NAMESPACE: `payhook-${randomUUID()}` });

/** Creates a namespace without search attributes, and returns the settings that connect to it directly. */
async function createNamespace() {
  const env = createNamespaceEnv();
  await runTemporalCli(env, 'operator', 'namespace', 'create', '--namespace', env.TEMPORAL_NAMESPACE);
  await waitUntil('the namespace', () => listWorkflowIds(env, ''));
  return env;
}

/** Delivers an event, and returns its delivery's id and a visibility query that matches its workflow. */
async function deliverEvent(payhook, receiver) {
  const merchant = await payhook.createMerchant();
  await merchant.addEndpoint(receiver.url);
  const { id, deliveryId } = await merchant.publish();
  await merchant.waitForDelivery(deliveryId, 'SUCCESS');
  return { query: `PayhookEventId = '${id}'`, deliveryId };
}

describe.concurrent('behind a TLS gateway', () => {
  skipUnlessInstalled('openssl');

  test('with an API key that cannot register search attributes, Payhook delivers, and uses them once they exist', async ({
    launch,
    receiver,
    expect,
  }) => {
    using gateway = await startTemporalGateway(
      temporalAddress,
      (path) => path.includes('OperatorService') && GRPC_STATUS.PERMISSION_DENIED,
    );
    const namespaceEnv = await createNamespace();
    const payhook = await launch({ ...namespaceEnv, ...gateway.env, PAYHOOK_SWEEP_INTERVAL: '500ms' });
    const countLogLines = (prefix) => payhook.logs().filter(({ msg }) => msg.startsWith(prefix)).length;
    await deliverEvent(payhook, receiver);
    expect(countLogLines('cannot register search attributes')).toBe(1);

    const flags = ['Event', 'Merchant', 'Endpoint'].flatMap((name) => [`--name=Payhook${name}Id`, '--type=Keyword']);
    await runTemporalCli(namespaceEnv, 'operator', 'search-attribute', 'create', ...flags);
    await waitUntil('Payhook to detect the attributes', () => countLogLines('search attributes are in use'));
    const { query, deliveryId } = await deliverEvent(payhook, receiver);
    await expect.poll(() => listWorkflowIds(namespaceEnv, query)).toEqual([deliveryId]);
  });

  test('with the CLI’s profile and a client certificate, startup survives timeouts and registers search attributes', async ({
    launch,
    receiver,
    expect,
  }) => {
    // Payhook describes the namespace once, and then the SDK's worker does so twice.
    const statuses = [undefined, GRPC_STATUS.DEADLINE_EXCEEDED, GRPC_STATUS.DEADLINE_EXCEEDED];
    using gateway = await startTemporalGateway(
      temporalAddress,
      (path) => path.endsWith('/DescribeNamespace') && statuses.shift(),
    );
    const env = {
      ...(await createNamespace()),
      TEMPORAL_CONFIG_FILE: writeTempFile(
        `[profile.live.tls]\nserver_name = "temporal.test"\nserver_ca_cert_path = "${gateway.serverTls.certFile}"`,
      ),
      TEMPORAL_PROFILE: 'live',
      TEMPORAL_ADDRESS: gateway.address,
      TEMPORAL_TLS_CLIENT_CERT_PATH: gateway.clientTls.certFile,
      TEMPORAL_TLS_CLIENT_KEY_PATH: gateway.clientTls.keyFile,
    };

    const { query, deliveryId } = await deliverEvent(await launch(env), receiver);
    expect([statuses.length, receiver.requests.length]).toEqual([0, 1]);
    await expect.poll(() => listWorkflowIds(env, query)).toEqual([deliveryId]);
  });

  test('a key without permission makes serve exit with 1 and name the setting', async ({ expect }) => {
    using gateway = await startTemporalGateway(temporalAddress, () => GRPC_STATUS.PERMISSION_DENIED);
    const { code, stderr } = await runPayhook('serve', { ...createIsolatedEnv(), ...gateway.env, PAYHOOK_PORT: '0' });
    expect([code, stderr]).toEqual([1, expect.stringContaining('TEMPORAL_API_KEY')]);
  });
});

test('the Compose job that creates the namespace is idempotent', async ({ expect }) => {
  const binDirectory = createTempDirectory('bin');
  symlinkSync(await findTemporalCli(), join(binDirectory, 'temporal'));
  const env = { ...createNamespaceEnv(), PATH: binDirectory + delimiter + process.env.PATH };
  const runJob = () => runProgram('sh', [getProjectPath('deploy/temporal/namespace.sh')], env);

  expect([await runJob(), await runJob()]).toMatchObject([{ code: 0 }, { code: 0 }]);
  expect(await getNamespaceRetentionDays(env, env.TEMPORAL_NAMESPACE)).toBe(7);
});
