import { statSync } from 'node:fs';
import { Webhook } from 'standardwebhooks';
import { expect } from 'vitest';
import { rekeyDatabase } from '../../../src/main/admin-commands.ts';
import { expectSuccess } from '../../support/api.ts';
import { createSpawnedCli } from '../../support/cli.ts';
import { isPostgres } from '../../support/fixtures.ts';
import { test } from '../../support/in-process.ts';
import { getSqlitePath, runSql } from '../../support/installation.ts';
import { createIsolatedEnv } from '../../support/payhook.ts';
import { waitUntil } from '../../support/processes.ts';

const generateKey = () => createIsolatedEnv().PAYHOOK_ENCRYPTION_KEY;

/** Triggers that block a rekey on its last table, after it has encrypted the endpoints with the new key. */
const BLOCKING_TRIGGERS = {
  postgres: {
    createStatements: [
      'create function block_rekey() returns trigger language plpgsql as $$ begin perform pg_sleep(600); end $$',
      'create trigger block_rekey after update on idempotency_keys for each row execute function block_rekey()',
      // Otherwise the server detects a killed client only after the sleep.
      `do $$ begin execute format('alter database %I set client_connection_check_interval = 50', current_database()); end $$`,
    ],
    isBlocking: async (env) =>
      (await runSql(env, `select from pg_stat_activity where datname = current_database() and wait_event = 'PgSleep'`))
        .length,
    dropStatement: 'drop function block_rekey cascade',
  },
  sqlite: {
    createStatements: [
      'create table padding (bytes)',
      // The blob exceeds SQLite's page cache, so the uncommitted transaction is written to the WAL.
      `create trigger block_rekey after update on idempotency_keys begin
         insert into padding values (zeroblob(30000000));
         select count(*) from (with recursive infinite (n) as (select 1 union all select n from infinite) select n from infinite);
       end`,
    ],
    isBlocking: (env) => statSync(`${getSqlitePath(env)}-wal`).size > 10_000_000,
    dropStatement: 'drop trigger block_rekey',
  },
};

test('`payhook rekey` encrypts every secret with the new key, also after a SIGKILL', async ({ launch, receiver }) => {
  const payhook = await launch();
  const merchant = await payhook.createMerchant();
  const endpoint = { url: receiver.url.replace('//', '//shop:password@'), headers: { 'X-Token': 'token' } };
  const createEndpoint = (api) =>
    expectSuccess(api.post('/v1/webhook_endpoints', endpoint, { 'Idempotency-Key': 'create' }));
  const created = await createEndpoint(merchant);
  const rotated = await expectSuccess(merchant.post(`/v1/webhook_endpoints/${created.id}/rotate_secret`));
  const { env } = payhook;
  const newKey = generateKey();
  const rekeyEnv = { ...env, PAYHOOK_NEW_ENCRYPTION_KEY: newKey };
  const cli = createSpawnedCli(rekeyEnv);

  const trigger = BLOCKING_TRIGGERS[isPostgres ? 'postgres' : 'sqlite'];
  for (const statement of trigger.createStatements) await runSql(env, statement);
  const interruptedRekey = cli.start('rekey');
  await waitUntil('the trigger to block the rekey', () => trigger.isBlocking(env));
  await interruptedRekey.stop('SIGKILL');
  await runSql(env, trigger.dropStatement);
  expect(await createEndpoint(merchant)).toEqual(created);
  receiver.respond(500, 200);
  const { deliveryId } = await merchant.publish();
  await merchant.waitForDelivery(deliveryId, 'RETRYING');

  expect(await cli.run('rekey')).toMatchObject({ code: 0, stdout: expect.stringMatching(/^Encrypted \d+ values/) });
  expect(await rekeyDatabase(rekeyEnv)).toContain('new key already');

  // A process that still has the old key stores nothing under it, and consumes no attempt.
  payhook.clock.advance(120_000);
  expect((await merchant.post('/v1/webhook_endpoints', endpoint)).status).toBe(503);
  await waitUntil('the log to name the cause', () => payhook.output().includes('PAYHOOK_ENCRYPTION_KEY'));
  await payhook.stop();
  const restarted = await launch({ ...env, PAYHOOK_ENCRYPTION_KEY: newKey });
  restarted.clock.advance(240_000);

  const api = restarted.operator.withKey(merchant.key);
  await expect
    .poll(() => expectSuccess(api.get(`/v1/deliveries/${deliveryId}`)))
    .toMatchObject({ status: 'SUCCESS', attempts: 2 });
  const { body, headers } = await receiver.waitForRequest(2);
  for (const { secret } of [created, rotated]) expect(new Webhook(secret).verify(body, headers)).toBeDefined();
  expect(headers).toMatchObject({ 'x-token': 'token', authorization: `Basic ${btoa('shop:password')}` });
  expect(await createEndpoint(api)).toEqual(created);

  const wrongKeys = { PAYHOOK_ENCRYPTION_KEY: generateKey(), PAYHOOK_NEW_ENCRYPTION_KEY: generateKey() };
  expect(await createSpawnedCli({ ...env, ...wrongKeys }).run('rekey')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('is not the key'),
  });
});
