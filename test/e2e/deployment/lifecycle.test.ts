import { expect, inject } from 'vitest';
import { createDelivery, sendResponse } from '../../support/deliveries.ts';
import { test } from '../../support/fixtures.ts';
import { openTestDatabase, runSql } from '../../support/installation.ts';
import { shouldSkipOpenssl } from '../../support/network/certificates.ts';
import { runPayhook, runProgram } from '../../support/operations.ts';
import { CLI_PATH, createIsolatedEnv } from '../../support/payhook.ts';
import { createDatabase } from '../../support/postgres.ts';
import { createTempDirectory, waitUntil } from '../../support/processes.ts';
import { GRPC_STATUS, startTemporalGateway } from '../../support/temporal-gateway.ts';

async function createPostgresEnv(skip) {
  skip(!inject('postgresUrl'), 'PostgreSQL is not installed');
  return { PAYHOOK_DATABASE_URL: await createDatabase(inject('postgresUrl')) };
}

async function waitForExit(payhook) {
  await waitUntil('Payhook to exit', () => !payhook.isRunning());
  return payhook.stop();
}

test('payhook dev on a live database exits and adds no demo merchant', async ({ skip }) => {
  const env = { ...createIsolatedEnv(), ...(await createPostgresEnv(skip)) };
  await using _database = await openTestDatabase(env, 'live');

  const { code, stderr } = await runPayhook('dev', { ...env, TEMPORAL_ADDRESS: inject('temporalAddress') });

  expect(code).toBe(1);
  expect(stderr).toContain('PAYHOOK_DATABASE_URL: The database is in live mode, and this process runs in test mode.');
  expect(await runSql(env, 'select id from merchants union select id from api_keys')).toEqual([{ id: 'operator' }]);
});

test('a task queue serves one installation, whose processes all stop when its mode changes', async ({
  launch,
  receiver,
  temporal,
  skip,
}) => {
  const first = await launch({ ...(await createPostgresEnv(skip)), PAYHOOK_RETRY_SCHEDULE: '100ms' });
  const { PAYHOOK_TASK_QUEUE: taskQueue, TEMPORAL_ADDRESS } = first.env;
  const listPollers = async () => {
    const request = { namespace: 'default', taskQueue: { name: taskQueue }, taskQueueType: 2 };
    return (await temporal.workflowService.describeTaskQueue(request)).pollers;
  };
  await expect.poll(listPollers).toHaveLength(1);

  const otherEnv = { ...createIsolatedEnv(), TEMPORAL_ADDRESS, PAYHOOK_TASK_QUEUE: taskQueue, PAYHOOK_PORT: '0' };
  const { code, stderr } = await runPayhook('worker', otherEnv);
  expect(code).toBe(1);
  expect(stderr).toContain(`PAYHOOK_TASK_QUEUE: "${taskQueue}" is polled by a Payhook with another database`);
  expect(await listPollers()).toHaveLength(1);

  const merchant = await first.createMerchant();
  receiver.respond(500, 200);
  const { id } = await createDelivery(merchant, receiver.url);
  expect(await merchant.waitForDelivery(id, 'SUCCESS')).toMatchObject({ attempts: 2 });

  // Temporal still lists a killed process as a poller.
  await first.stop('SIGKILL');
  const [, second] = await Promise.all([
    first.start(),
    launch({ ...first.env, PAYHOOK_DATA_DIR: createTempDirectory() }),
  ]);
  await expect.poll(listPollers).toHaveLength(3);
  await merchant.waitForDelivery((await merchant.publish()).deliveryId, 'SUCCESS');

  expect(await runProgram(process.execPath, [CLI_PATH, 'set-mode', 'live'], first.env)).toMatchObject({ code: 0 });
  for (const payhook of [first, second]) {
    expect(await waitForExit(payhook)).toBe(1);
    expect(payhook.output()).toContain('The database is in live mode, and this process runs in test mode.');
  }
});

test('while Temporal rejects requests, readiness shows it, and a failed worker exits after recording its POST', async ({
  launch,
  receiver,
  skip,
}) => {
  skip(shouldSkipOpenssl(), 'openssl is not installed');
  let errorStatus;
  using gateway = await startTemporalGateway(inject('temporalAddress'), () => errorStatus);
  const preload = `--import=${new URL('reject-polls.ts', import.meta.url)}`;
  const payhook = await launch({ ...gateway.env, NODE_OPTIONS: preload, PAYHOOK_TIMEOUT: '60s' });
  const merchant = await payhook.createMerchant();
  const waitForReadiness = (status) =>
    expect.poll(() => payhook.operator.get('/readyz')).toMatchObject({ status: 200, body: { status } });
  receiver.respond('hang');

  errorStatus = GRPC_STATUS.UNAUTHENTICATED;
  const { id } = await createDelivery(merchant, receiver.url);
  await waitForReadiness('not_delivering');
  errorStatus = undefined;
  await waitForReadiness('ok');
  const request = await receiver.waitForRequest();

  errorStatus = GRPC_STATUS.PERMISSION_DENIED;
  await waitForReadiness('not_delivering');
  process.kill(payhook.pid(), 'SIGUSR2');
  await expect.poll(() => payhook.operator.get('/healthz').catch(() => 'closed')).toBe('closed');
  sendResponse(request, 200);

  expect(await waitForExit(payhook)).toBe(1);
  expect(payhook.output()).toMatch(/The Temporal worker stopped\. TEMPORAL_API_KEY .* has no permission/);
  expect(await runSql(payhook.env, 'select id, status, attempts from deliveries')).toEqual([
    { id, status: 'SUCCESS', attempts: 1 },
  ]);
});
