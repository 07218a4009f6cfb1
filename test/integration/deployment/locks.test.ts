import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect } from 'vitest';
import { rekeyDatabase } from '../../../src/main/admin-commands.ts';
import { lockEndpoints } from '../../../src/store/endpoints.ts';
import { DatabaseUnavailableError } from '../../../src/store/errors.ts';
import { lockSchema } from '../../../src/store/migrate.ts';
import { createDelivery, holdRequests, publishMany, sendResponse } from '../../support/deliveries.ts';
import { startFaultProxy } from '../../support/fault-proxy.ts';
import { findPgBouncer, startPgBouncer } from '../../support/pgbouncer.ts';
import { query } from '../../support/postgres.ts';
import { changeUrl, countBackends, createRole, holdLock, openDatabase, test, waitForLockWait } from './fixtures.ts';

const POOL_SIZE = 4;
const TIMEOUT_MS = 100;
const ROLE_TIMEOUTS = { settings: { lock_timeout: TIMEOUT_MS, statement_timeout: TIMEOUT_MS } };

const selectEvents = ({ kysely }) => kysely.selectFrom('events').select('id').execute();

async function startPostgresProxy(databaseUrl: string) {
  const proxy = await startFaultProxy(Number(new URL(databaseUrl).port));
  return { ...proxy, url: changeUrl(databaseUrl, { port: `${proxy.port}` }) };
}

describe('the statement timeout', () => {
  test.for(['no pooler', 'session', 'transaction'])(
    'cancels statements that wait for a locked table, within the pool’s size (%s)',
    async (poolMode, { databaseUrl, skip }) => {
      const usesPooler = poolMode !== 'no pooler';
      skip(usesPooler && !findPgBouncer() && !process.env.CI, 'pgbouncer is not installed');
      await using pgBouncer = usesPooler ? await startPgBouncer(databaseUrl, poolMode) : undefined;
      await using database = await openDatabase(pgBouncer?.url ?? databaseUrl, {
        databasePoolSize: POOL_SIZE,
        timeouts: { statementTimeoutMs: TIMEOUT_MS },
      });
      await using lock = await holdLock(databaseUrl, 'lock table events');

      for (let round = 0; round < 3; round++) {
        const reads = Array.from({ length: POOL_SIZE }, () => selectEvents(database));
        const results = await Promise.allSettled([...reads, database.runTransaction(selectEvents)]);
        expect(results.map(({ reason }) => reason)).toEqual(results.map(() => expect.any(DatabaseUnavailableError)));
        // A pooler keeps idle server connections of its own.
        expect((await countBackends(databaseUrl))[usesPooler ? 'waiting' : 'total']).toBeLessThanOrEqual(POOL_SIZE);
      }

      await expect.poll(() => countBackends(databaseUrl)).toMatchObject({ waiting: 0 });
      await lock.release();
      await expect.poll(() => selectEvents(database)).toEqual([]);
    },
  );

  test('frees the pool’s connection when the server does not respond', async ({ databaseUrl }) => {
    using proxy = await startPostgresProxy(databaseUrl);
    const timeouts = { statementTimeoutMs: TIMEOUT_MS };
    await using database = await openDatabase(proxy.url, { databasePoolSize: 1, timeouts });
    await expect.poll(() => selectEvents(database)).toEqual([]);

    proxy.dropResponses();
    await expect(selectEvents(database)).rejects.toThrow(`timed out after ${TIMEOUT_MS} ms`);
    proxy.resumeTraffic();

    await expect.poll(() => selectEvents(database)).toEqual([]);
  });

  test('does not apply to the wait for the migration lock, nor do the role’s timeouts', async ({ databaseUrl }) => {
    const url = await createRole(databaseUrl, ROLE_TIMEOUTS);
    await using other = await openDatabase(url);
    let opening;

    await other.runTransaction(async (transaction) => {
      await lockSchema(transaction);
      opening = openDatabase(url, { timeouts: { statementTimeoutMs: TIMEOUT_MS } });
      await waitForLockWait(databaseUrl, 3 * TIMEOUT_MS);
    });

    await using database = await opening;
    await expect.poll(() => selectEvents(database)).toEqual([]);
  });

  test('does not apply to rekey, nor do the role’s timeouts', async ({ databaseUrl }) => {
    const url = await createRole(databaseUrl, ROLE_TIMEOUTS);
    const [encryptionKey, newKey] = [randomBytes(32), randomBytes(32)];
    await using _database = await openDatabase(url, { encryptionKey });
    await using lock = await holdLock(databaseUrl, 'lock table endpoints');

    const rekeying = rekeyDatabase({
      PAYHOOK_DATABASE_URL: url,
      PAYHOOK_ENCRYPTION_KEY: encryptionKey.toBase64(),
      PAYHOOK_NEW_ENCRYPTION_KEY: newKey.toBase64(),
    });
    await waitForLockWait(databaseUrl, 3 * TIMEOUT_MS);
    await lock.release();

    expect(await rekeying).toContain('with the new key');
  });
});

test('300 attempts that wait for their records leave the API its connections', async ({
  databaseUrl,
  launch,
  receiver,
}) => {
  const env = { PAYHOOK_DATABASE_POOL_SIZE: `${POOL_SIZE}`, PAYHOOK_TIMEOUT: '60s', PAYHOOK_CONCURRENCY: '1000' };
  const payhook = await launch({ PAYHOOK_DATABASE_URL: databaseUrl, ...env });
  const [merchant, otherMerchant] = [await payhook.createMerchant(), await payhook.createMerchant()];
  for (let index = 0; index < 6; index++)
    await merchant.addEndpoint(`${receiver.url}/${index}`, { max_concurrency: 50 });
  const heldRequests = holdRequests(receiver);
  await publishMany(payhook, merchant, 50);
  await receiver.waitForRequest(300);
  await using lock = await holdLock(databaseUrl, 'lock table attempts in share mode');

  heldRequests.releaseAll(200);
  await waitForLockWait(databaseUrl, TIMEOUT_MS);

  await otherMerchant.publish();
  expect((await merchant.get('/v1/deliveries')).status).toBe(200);
  expect(await countBackends(databaseUrl)).toMatchObject({ waiting: 1 });
  await lock.release();
  const countSuccesses = () => query(databaseUrl, `select count(*)::int from deliveries where status = 'SUCCESS'`);
  await expect.poll(countSuccesses).toEqual([{ count: 300 }]);
  expect(receiver.requests).toHaveLength(300);
});

describe('a locked endpoint', () => {
  /** Creates an endpoint with a POST in flight. `respond` completes it, so that its record needs the endpoint's lock. */
  async function startAttempt(payhook, receiver) {
    const merchant = await payhook.createMerchant();
    receiver.respond('hang', 200);
    const { id, endpoint } = await createDelivery(merchant, receiver.url);
    const request = await receiver.waitForRequest();
    return {
      merchant,
      endpointId: endpoint.id,
      lockSql: `select from endpoints where id = '${endpoint.id}' for update`,
      respond: () => sendResponse(request, 200),
      waitForSuccess: () => merchant.waitForDelivery(id, 'SUCCESS'),
    };
  }

  test('delays no other endpoint, not even one that is locked briefly', async ({
    databaseUrl,
    launch,
    createReceiver,
  }) => {
    const payhook = await launch({ PAYHOOK_DATABASE_URL: databaseUrl, PAYHOOK_TIMEOUT: '60s' });
    const other = await startAttempt(payhook, await createReceiver());
    const blocked = await startAttempt(payhook, await createReceiver());
    await using longLock = await holdLock(databaseUrl, blocked.lockSql);
    blocked.respond();
    await waitForLockWait(databaseUrl);

    await using briefLock = await holdLock(databaseUrl, other.lockSql);
    other.respond();
    // Longer than the writer retries before it queues for a lock.
    await sleep(500);
    await briefLock.release();

    await other.waitForSuccess();
    await other.merchant.waitForDelivery((await other.merchant.publish()).deliveryId, 'SUCCESS');
    expect(payhook.output()).not.toContain('timed out');
    await longLock.release();
    expect(await blocked.waitForSuccess()).toMatchObject({ attempts: 1 });
  });

  test('resumes once the server ends the transaction of a worker that lost its network', async ({
    databaseUrl,
    launch,
    receiver,
  }) => {
    const payhook = await launch({ PAYHOOK_DATABASE_URL: databaseUrl, PAYHOOK_TIMEOUT: '60s' });
    const attempt = await startAttempt(payhook, receiver);
    using proxy = await startPostgresProxy(databaseUrl);
    await using otherWorker = await openDatabase(proxy.url, { timeouts: { idleTransactionTimeoutMs: 500 } });

    const interruptedTransaction = otherWorker.runTransaction(async (transaction) => {
      await lockEndpoints(transaction, [attempt.endpointId]);
      proxy.pauseTraffic();
      attempt.respond();
      const { deliveryId } = await attempt.merchant.publish();
      await Promise.all([attempt.waitForSuccess(), attempt.merchant.waitForDelivery(deliveryId, 'SUCCESS')]);
      proxy.resumeTraffic();
    });

    await expect(interruptedTransaction).rejects.toThrow(DatabaseUnavailableError);
    expect(receiver.requests).toHaveLength(2);
  });
});
