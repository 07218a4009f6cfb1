import { statSync } from 'node:fs';
import { join } from 'node:path';
import { Webhook } from 'standardwebhooks';
import { expect, vi } from 'vitest';
import { expectSuccess } from '../../support/api.ts';
import { createSpawnedCli } from '../../support/cli.ts';
import { createDatabaseEnv, isPostgres, test } from '../../support/fixtures.ts';
import { startInProcessPayhook } from '../../support/in-process.ts';
import { getSqlitePath, runPostgresTool, runSql } from '../../support/installation.ts';
import { createTempDirectory, waitUntil } from '../../support/processes.ts';

const ELAPSED_MS = 2 * 3600_000;

/** Copies a database that is in use into an empty one, with the commands of docs/reliability.md. */
async function backUpAndRestore(sourceEnv, targetEnv) {
  if (isPostgres) {
    const dumpFile = join(createTempDirectory('backup'), 'payhook.dump');
    await runPostgresTool('pg_dump', '--format=custom', '--file', dumpFile, sourceEnv.PAYHOOK_DATABASE_URL);
    await runPostgresTool('pg_restore', '--no-owner', '--dbname', targetEnv.PAYHOOK_DATABASE_URL, dumpFile);
  } else {
    expect(await createSpawnedCli(sourceEnv).run('backup', getSqlitePath(targetEnv))).toMatchObject({ code: 0 });
    expect(statSync(getSqlitePath(targetEnv)).mode & 0o777).toBe(0o600);
  }
}

test('a backup taken during publishing resumes every pending attempt on a Temporal without its workflows', async ({
  launch,
  receiver,
  onTestFinished,
}) => {
  // The source's workflows are simulated, so Temporal has none of them.
  const source = await startInProcessPayhook({ ...(await createDatabaseEnv()), PAYHOOK_RETRY_SCHEDULE: '1h,1d' });
  onTestFinished(source.stop);
  const [merchant, otherMerchant] = [await source.createMerchant(), await source.createMerchant()];
  const { secret } = await merchant.addEndpoint(receiver.url);
  async function createDelivery(responseStatus, expectedStatus) {
    receiver.respond(responseStatus);
    return merchant.waitForDelivery((await merchant.publish()).deliveryId, expectedStatus);
  }
  const succeeded = await createDelivery(200, 'SUCCESS');
  const retrying = await createDelivery(500, 'RETRYING');
  const replayed = await createDelivery(200, 'SUCCESS');
  for (const method of ['start', 'signal', 'signalWithStart']) {
    vi.spyOn(source.workflows.engine, method).mockRejectedValue(new Error('Temporal is unavailable.'));
  }
  await expectSuccess(merchant.post(`/v1/deliveries/${replayed.id}/replay`));
  const queued = await merchant.publish();

  const targetEnv = { ...source.env, PAYHOOK_DATA_DIR: createTempDirectory('data'), ...(await createDatabaseEnv()) };
  let isCopying = true;
  await Promise.all([
    backUpAndRestore(source.env, targetEnv).finally(() => {
      isCopying = false;
    }),
    waitUntil('the backup', async () => (await otherMerchant.publish()) && !isCopying, 50_000),
  ]);
  await source.stop();
  await runSql(targetEnv, `update deliveries set next_retry_at = next_retry_at - ${ELAPSED_MS}`);
  await runSql(targetEnv, `update leases set expires_at = expires_at - ${ELAPSED_MS}`);
  const earlierRequestCount = receiver.requests.length;
  // Resuming on real Temporal does not depend on the database, so it is tested on SQLite only.
  const target = await (isPostgres ? startInProcessPayhook : launch)(targetEnv);
  if (isPostgres) onTestFinished(target.stop);
  const restored = target.operator.withKey(merchant.key);

  const getDelivery = (id) => expectSuccess(restored.get(`/v1/deliveries/${id}`));
  await expect.poll(() => getDelivery(retrying.id)).toMatchObject({ status: 'SUCCESS', attempts: 2 });
  await expect.poll(() => getDelivery(replayed.id)).toMatchObject({ status: 'SUCCESS', attempts: 2 });
  await expect.poll(() => getDelivery(queued.deliveryId)).toMatchObject({ status: 'SUCCESS', attempts: 1 });
  expect(await getDelivery(succeeded.id)).toEqual(succeeded);
  const sentEventIds = receiver.requests
    .slice(earlierRequestCount)
    .map(({ body, headers }) => new Webhook(secret).verify(body, headers).id);
  expect(sentEventIds.sort()).toEqual([retrying.event_id, replayed.event_id, queued.id].sort());
});
