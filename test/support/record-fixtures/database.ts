import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expectSuccess } from '../api.ts';
import { proxyAddress, runPostgresTool } from '../installation.ts';
import { CLI_PATH, type Env, startPayhook } from '../payhook.ts';
import { waitUntil } from '../processes.ts';
import { startReceiver } from '../receiver.ts';
import { DATABASE_FILES, FIXTURE_SETTINGS, fetchResponses } from '../released-versions.ts';

const LIST_ROUTES = ['merchants', 'merchants/shop/keys', 'webhook_endpoints', 'events', 'audit_log'];

/** Creates rows of each kind and a delivery in each status, and returns the manifest. Leaves Temporal unreachable. */
async function seedDatabase(payhook, receiver, temporalProxy) {
  const merchant = await payhook.createMerchant({ id: 'shop', name: 'Café 商店' });
  const settings = { url: receiver.url, headers: { 'X-Token': 'token' }, description: 'Orders', rate_limit: 100 };
  const endpoint = await expectSuccess(
    merchant.post('/v1/webhook_endpoints', settings, { 'Idempotency-Key': 'first' }),
  );
  const endpointPath = `/v1/webhook_endpoints/${endpoint.id}`;
  const { secret } = await expectSuccess(merchant.post(`${endpointPath}/rotate_secret`));
  async function createDelivery(responseSpec, expectedStatus) {
    receiver.respond(responseSpec);
    return merchant.waitForDelivery((await merchant.publish()).deliveryId, expectedStatus);
  }

  const recovered = await createDelivery(500, 'RETRYING');
  receiver.respond(200);
  const recovery = await expectSuccess(merchant.post(`${endpointPath}/recover`, { since: recovered.created_at }));
  const recoveryPath = `/v1/recoveries/${recovery.id}`;
  await waitUntil('the recovery', async () => (await merchant.get(recoveryPath)).body.status === 'completed');

  await createDelivery(({ response }) => void response.writeHead(500).end('Désolé 😊'), 'RETRYING');
  await expectSuccess(merchant.post(`/v1/deliveries/${(await createDelivery(500, 'RETRYING')).id}/cancel`));
  const replayed = await createDelivery(200, 'SUCCESS');
  await createDelivery(410, 'FAILED');
  await createDelivery(200, 'SKIPPED');
  await expectSuccess(merchant.patch(endpointPath, { enabled: true }));

  temporalProxy.dropConnections();
  await expectSuccess(merchant.post(`/v1/deliveries/${replayed.id}/replay`));
  const data = '{"n":8202522731445525542,"p":10.10,"s":"é😊\\u0000"}';
  await expectSuccess(
    payhook.operator.post('/v1/events', `{"merchant_id":"shop","type":"payment.paid","data":${data}}`),
  );

  const { data: deliveries } = await expectSuccess(merchant.get('/v1/deliveries'));
  const responses = await fetchResponses(payhook.operator, [
    ...LIST_ROUTES.map((route) => `/v1/${route}`),
    ...deliveries.map(({ id }) => `/v1/deliveries/${id}`),
    recoveryPath,
  ]);
  return { merchantKey: merchant.key, endpointPath, secret, responses };
}

/** Returns SQL that any version of PostgreSQL runs: without comments, session settings and psql meta-commands. */
async function dumpPostgres(url: string) {
  const dump = await runPostgresTool('pg_dump', '--column-inserts', '--no-owner', '--no-privileges', url);
  return dump.replaceAll(/^(--.*|SET .*|\\.*|SELECT pg_catalog\.set_config.*|)\n/gm, '');
}

/** Writes a database to `outputDirectory`, and a manifest with its credentials and the API's responses. */
export async function recordDatabase(outputDirectory: string, serviceEnv: Env) {
  await using cleanup = new AsyncDisposableStack();
  const temporalProxy = await proxyAddress(serviceEnv.TEMPORAL_ADDRESS, (close) => cleanup.defer(close));
  const receiver = await startReceiver();
  cleanup.defer(receiver.close);
  const payhook = await startPayhook({
    ...serviceEnv,
    ...FIXTURE_SETTINGS,
    TEMPORAL_ADDRESS: temporalProxy.address,
    PAYHOOK_RETRY_SCHEDULE: '1h,1h',
  });
  cleanup.defer(() => payhook.stop('SIGKILL'));
  const manifest = await seedDatabase(payhook, receiver, temporalProxy);

  const kind = serviceEnv.PAYHOOK_DATABASE_URL ? 'postgres' : 'sqlite';
  const databaseFile = join(outputDirectory, DATABASE_FILES[kind]);
  if (kind === 'postgres') writeFileSync(databaseFile, await dumpPostgres(serviceEnv.PAYHOOK_DATABASE_URL));
  else execFileSync(process.execPath, [CLI_PATH, 'backup', databaseFile], { env: payhook.env });
  writeFileSync(join(outputDirectory, `${kind}.json`), `${JSON.stringify(manifest, null, 2)}\n`);
  console.log(`Recorded the database ${DATABASE_FILES[kind]}`);
}
