import Database from 'better-sqlite3';
import { expect } from 'vitest';
import { expectSuccess } from '../../support/api.ts';
import { expectReadsToSucceed, expectRecoveryFromOutage } from '../../support/database-outage.ts';
import { createDatabaseEnv, isPostgres } from '../../support/fixtures.ts';
import { createTest } from '../../support/in-process.ts';
import { getSqlitePath, proxyAddress, runSql } from '../../support/installation.ts';

const test = createTest({ PAYHOOK_TIMEOUT: '60s' });

const RAISE_DISK_FULL_SQL = `
  create function raise_disk_full() returns trigger language plpgsql as $$ begin raise disk_full; end $$;
  create trigger disk_full before insert on events execute function raise_disk_full();
  create trigger disk_full before insert on attempts execute function raise_disk_full();
  create trigger disk_full before insert on endpoints execute function raise_disk_full();`;

if (isPostgres) {
  test('with a full disk, writes get 503, reads succeed, and a 200 is recorded later', async ({ launch, receiver }) => {
    const payhook = await launch();

    await expectRecoveryFromOutage(payhook, receiver, {
      startOutage: () => runSql(payhook.env, RAISE_DISK_FULL_SQL),
      endOutage: () => runSql(payhook.env, 'drop function raise_disk_full cascade'),
      assertDuringOutage: expectReadsToSucceed,
    });
  });

  test('with PostgreSQL unreachable, requests get 503, and Payhook recovers without a restart', async ({
    launch,
    receiver,
    onTestFinished,
  }) => {
    const proxy = await proxyAddress((await createDatabaseEnv()).PAYHOOK_DATABASE_URL, onTestFinished);
    const payhook = await launch({ PAYHOOK_DATABASE_URL: proxy.address });

    await expectRecoveryFromOutage(payhook, receiver, {
      startOutage: proxy.dropConnections,
      endOutage: proxy.restoreConnections,
      async assertDuringOutage(merchant) {
        expect((await merchant.get('/v1/deliveries')).status).toBe(503);
        expect((await merchant.get('/readyz')).status).toBe(503);
      },
    });
    expect((await payhook.operator.get('/readyz')).status).toBe(200);
  });
} else {
  test('an erasure that waits for a backup’s read lock blocks no other request', async ({ payhook, merchant }) => {
    const event = await merchant.publish();
    const backupConnection = new Database(getSqlitePath(payhook.env));
    backupConnection.exec('begin; select count(*) from events');

    let hasResponded = false;
    const erasure = payhook.operator.delete(`/v1/events/${event.id}`).finally(() => {
      hasResponded = true;
    });
    await expect.poll(async () => (await merchant.get(`/v1/events/${event.id}`)).status).toBe(404);
    await expectSuccess(merchant.get('/v1/me'));
    expect(hasResponded).toBe(false);
    backupConnection.close();
    expect((await erasure).status).toBe(204);
  });
}
