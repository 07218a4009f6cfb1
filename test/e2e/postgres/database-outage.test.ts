import { expect } from 'vitest';
import { createServiceEnv, test } from '../../support/fixtures.ts';
import { proxyAddress } from '../../support/installation.ts';
import { waitUntil } from '../../support/processes.ts';

test('a PostgreSQL outage between listening and readiness does not stop the process', async ({
  launch,
  onTestFinished,
}) => {
  const { PAYHOOK_DATABASE_URL, TEMPORAL_ADDRESS } = await createServiceEnv();
  const postgresProxy = await proxyAddress(PAYHOOK_DATABASE_URL, onTestFinished);
  const temporalProxy = await proxyAddress(TEMPORAL_ADDRESS, onTestFinished);
  temporalProxy.dropConnections();
  const env = { PAYHOOK_DATABASE_URL: postgresProxy.address, TEMPORAL_ADDRESS: temporalProxy.address };
  const payhook = await launch(env, { waitFor: 'listening' });

  postgresProxy.dropConnections();
  temporalProxy.restoreConnections();
  await waitUntil(
    'Payhook to log the outage',
    () => !payhook.isRunning() || payhook.output().includes('waiting for the database'),
  );
  postgresProxy.restoreConnections();

  expect(payhook.isRunning()).toBe(true);
  await waitUntil('Payhook to be ready', async () => (await payhook.operator.get('/readyz')).status === 200);
});
