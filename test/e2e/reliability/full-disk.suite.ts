import { execFileSync } from 'node:child_process';
import { expectReadsToSucceed, expectRecoveryFromOutage } from '../../support/database-outage.ts';
import { findProgram } from '../../support/processes.ts';
import { test } from '../shared-server.ts';

test('with a full disk, writes get 503, reads succeed, and a 200 is recorded later', async ({
  payhook,
  onTestFinished,
  receiver,
  skip,
}) => {
  skip(!findProgram('prlimit'), 'prlimit is not installed');
  const setMaxFileSize = (bytes) => execFileSync('prlimit', ['--pid', String(payhook.pid()), `--fsize=${bytes}:`]);
  onTestFinished(() => void setMaxFileSize('unlimited'));

  await expectRecoveryFromOutage(payhook, receiver, {
    startOutage: () => setMaxFileSize(0),
    endOutage: () => setMaxFileSize('unlimited'),
    assertDuringOutage: expectReadsToSucceed,
  });
});
