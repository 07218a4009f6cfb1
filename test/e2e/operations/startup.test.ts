import { describe, inject } from 'vitest';
import { test } from '../../support/fixtures.ts';
import { runPayhook, writeTempFile } from '../../support/operations.ts';
import { createIsolatedEnv } from '../../support/payhook.ts';
import { createTempDirectory } from '../../support/processes.ts';

const createLiveEnv = () => ({
  ...createIsolatedEnv(),
  TEMPORAL_ADDRESS: inject('temporalAddress'),
  PAYHOOK_PORT: '0',
});
const listReportedSettings = (stderr) => [...stderr.matchAll(/^payhook: (\w+)/gm)].map(([, name]) => name).sort();

describe.concurrent('startup exits with 1', () => {
  test('and prints a line for each missing or invalid setting', async ({ expect }) => {
    const env = { PAYHOOK_DATA_DIR: createTempDirectory(), PAYHOOK_RETENTION: '6m', TEMPORAL_TLS: 'maybe' };
    const expectedSettings = ['PAYHOOK_ENCRYPTION_KEY', 'PAYHOOK_OPERATOR_KEY', 'PAYHOOK_RETENTION', 'TEMPORAL_TLS'];
    for (const command of ['serve', 'worker']) {
      const { code, stderr } = await runPayhook(command, env);
      expect([code, listReportedSettings(stderr)]).toEqual([1, expectedSettings]);
      expect(stderr.match(/openssl rand/g)).toHaveLength(2);
    }
  });

  test('if PAYHOOK_DATA_DIR is a file', async ({ expect }) => {
    const { code, stderr } = await runPayhook('serve', { ...createLiveEnv(), PAYHOOK_DATA_DIR: writeTempFile('') });
    expect([code, listReportedSettings(stderr)]).toEqual([1, ['PAYHOOK_DATA_DIR']]);
  });

  test('if PAYHOOK_PORT is in use', async ({ receiver, expect }) => {
    const { code, stderr } = await runPayhook('serve', { ...createLiveEnv(), PAYHOOK_PORT: String(receiver.port) });
    expect([code, stderr]).toEqual([1, expect.stringMatching(/PAYHOOK_PORT.*already in use/)]);
  });
});
