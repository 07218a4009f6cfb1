import { describe, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { readSettings } from '../../../src/main/settings/index.ts';
import { getProjectPath, runProgram, skipUnlessInstalled, writeTempFile } from '../../support/operations.ts';
import { createIsolatedEnv } from '../../support/payhook.ts';

const CHART = getProjectPath('deploy/helm/payhook');
const REQUIRED = { image: { repository: 'registry.example/payhook' }, existingSecret: 'payhook-keys' };

const runHelm = (command, values) =>
  runProgram('helm', [...command, CHART, '--values', writeTempFile(JSON.stringify(values))]);

async function renderContainers(values) {
  const { stdout } = await runHelm(['template', 'hooks'], { ...REQUIRED, ...values });
  const deployments = parseAllDocuments(stdout)
    .map((document) => document.toJS())
    .filter((resource) => resource?.kind === 'Deployment');
  return deployments.map(({ spec }) => {
    const { containers, volumes } = spec.template.spec;
    return {
      ...containers[0],
      secretName: volumes[0].secret.secretName,
      env: Object.fromEntries(containers[0].env.map(({ name, value }) => [name, value])),
    };
  });
}

describe('the Helm chart', () => {
  skipUnlessInstalled('helm');

  test('passes helm lint, and names a missing value', async () => {
    expect(await runHelm(['lint', '--strict'], REQUIRED)).toMatchObject({ code: 0 });
    expect(await runHelm(['template'], { ...REQUIRED, existingSecret: '' })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('existingSecret is required'),
    });
  });

  test('runs the API and workers with probes and valid settings', async () => {
    const containers = await renderContainers({
      env: { PAYHOOK_API_RATE_LIMIT: 1_000_000, PAYHOOK_BRAND_NAME: 'Pay "&" Co' },
    });
    const probes = {
      livenessProbe: { httpGet: { path: '/healthz' } },
      readinessProbe: { httpGet: { path: '/readyz' } },
    };
    expect(containers).toMatchObject([
      { args: ['api'], secretName: 'payhook-keys', ...probes },
      { args: ['worker'], ...probes },
    ]);

    const secrets = { ...createIsolatedEnv(), PAYHOOK_DATABASE_URL: 'postgres://db.example/payhook' };
    const env = Object.entries(containers[0].env).map(([name, value]) => [
      name,
      name.endsWith('_FILE') ? writeTempFile(secrets[value.replace('/secrets/', '')]) : value,
    ]);
    expect(await readSettings(Object.fromEntries(env))).toMatchObject({
      unknownNames: [],
      apiRateLimit: 1_000_000,
      brand: { name: 'Pay "&" Co' },
      database: { kind: 'postgres' },
    });
  });

  test('gives the relay only its own secret', async () => {
    const relay = (await renderContainers({ relay: { replicas: 1, existingSecret: 'relay-keys' } })).at(-1);
    expect(relay).toMatchObject({
      args: ['relay'],
      secretName: 'relay-keys',
      env: { PAYHOOK_URL: 'http://hooks-api:8080', PAYHOOK_API_KEY_FILE: '/secrets/PAYHOOK_API_KEY' },
    });
  });
});
