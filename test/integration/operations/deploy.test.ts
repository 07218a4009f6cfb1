import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { readSettings } from '../../../src/main/settings/index.ts';
import { getProjectPath, readProjectFile, runProgram, skipUnlessInstalled } from '../../support/operations.ts';
import { createIsolatedEnv } from '../../support/payhook.ts';
import { createTempDirectory, findProgram } from '../../support/processes.ts';

const hasPlugin = (await runProgram('docker', ['compose', 'version'])).code === 0;
const [program, ...prefixArgs] = hasPlugin ? ['docker', 'compose'] : ['docker-compose'];

describe('docker-compose.yml', () => {
  skipUnlessInstalled('Docker Compose', hasPlugin || Boolean(findProgram(program)));

  const { PAYHOOK_OPERATOR_KEY, PAYHOOK_ENCRYPTION_KEY } = createIsolatedEnv();
  const secrets = { PAYHOOK_OPERATOR_KEY, PAYHOOK_ENCRYPTION_KEY, POSTGRES_PASSWORD: 'the/password+' };

  /** Runs `compose config` on a copy of the file, so that the developer's .env has no effect. */
  function renderConfig(env) {
    const cwd = createTempDirectory('compose');
    cpSync(getProjectPath('docker-compose.yml'), join(cwd, 'docker-compose.yml'));
    const lines = Object.entries(env).map(([name, value]) => `${name}=${value}\n`);
    writeFileSync(join(cwd, '.env'), lines.join(''));
    return runProgram(
      program,
      [...prefixArgs, 'config', '--format', 'json'],
      { POSTGRES_PASSWORD: undefined },
      { cwd },
    );
  }
  const renderServices = async (env = {}) => JSON.parse((await renderConfig({ ...secrets, ...env })).stdout).services;
  const listPublishedPorts = (services) =>
    Object.entries(services).flatMap(([name, { ports = [] }]) =>
      ports.map((port) => `${name} ${port.host_ip}:${port.published}`),
    );

  test.for(Object.keys(secrets))('has no default for %s', async (name) => {
    const { code, stderr } = await renderConfig({ ...secrets, [name]: '' });
    expect([code, stderr]).toEqual([1, expect.stringContaining(name)]);
  });

  test('publishes on loopback only, and PAYHOOK_HOST exposes only Payhook', async () => {
    const temporalPorts = ['temporal 127.0.0.1:7233', 'temporal-ui 127.0.0.1:8233'];
    expect(listPublishedPorts(await renderServices())).toEqual(['payhook 127.0.0.1:8080', ...temporalPorts]);
    const exposedServices = await renderServices({ PAYHOOK_HOST: '0.0.0.0', PAYHOOK_PORT: '80' });
    expect(listPublishedPorts(exposedServices)).toEqual(['payhook 0.0.0.0:80', ...temporalPorts]);
  });

  test('passes valid settings to Payhook, including those in .env', async () => {
    const { payhook } = await renderServices({ PAYHOOK_TIMEOUT: '9s', PAYHOOK_PORT: '80' });
    expect(await readSettings(payhook.environment, 'live')).toMatchObject({
      host: '0.0.0.0',
      port: payhook.ports[0].target,
      timeoutMs: 9000,
      database: { kind: 'postgres' },
      temporal: { connection: { address: 'temporal:7233' } },
      unknownNames: [],
    });
  });

  test('lets Temporal’s Web UI set its CSRF cookie over plain HTTP, which Safari requires', async () => {
    expect((await renderServices())['temporal-ui'].environment.TEMPORAL_CSRF_COOKIE_INSECURE).toBe('true');
  });

  test('stores the database in a volume, and has a health check for each long-running service', async () => {
    const services = await renderServices();
    expect(services.postgres.volumes).toMatchObject([{ type: 'volume', target: '/var/lib/postgresql/data' }]);
    const servicesWithoutHealthcheck = Object.keys(services).filter(
      (name) => services[name].restart === 'unless-stopped' && !services[name].healthcheck,
    );
    expect(servicesWithoutHealthcheck).toEqual(['payhook']);
    expect(readProjectFile('Dockerfile')).toMatch(/^HEALTHCHECK /m);
  });
});

describe('the alert rules', () => {
  skipUnlessInstalled('promtool');

  const runPromtool = (...args) => runProgram('promtool', args, {}, { cwd: getProjectPath('.') });
  const RULE_TESTS = 'deploy/prometheus/alerts.test.yml';

  test('are valid, as is the sample configuration', async () => {
    const rules = await runPromtool('check', 'rules', '--lint-fatal', 'deploy/prometheus/alerts.yml');
    expect(rules).toMatchObject({ code: 0, stderr: '' });
    const sample = await runPromtool('check', 'config', '--syntax-only', 'deploy/prometheus/prometheus.yml');
    expect(sample).toMatchObject({ code: 0, stderr: '' });
  });

  test('fire in their failure scenarios and in no other', async () => {
    expect(await runPromtool('test', 'rules', RULE_TESTS)).toMatchObject({ code: 0, stderr: '' });
  });

  test.for([RULE_TESTS, 'docs/operating.md'])('are each in %s', (file) => {
    const readAlertNames = (path) => new Set(readProjectFile(path).match(/\bPayhook[A-Z]\w+(?<!Id)\b/g));
    expect(readAlertNames(file)).toEqual(readAlertNames('deploy/prometheus/alerts.yml'));
  });
});

describe('a checkout with core.autocrlf', () => {
  skipUnlessInstalled('git');

  test('has LF line endings in shell scripts and fixtures', async () => {
    const directory = createTempDirectory('checkout');
    const paths = [
      '.ci/run',
      'deploy/temporal/schema.sh',
      'deploy/temporal/namespace.sh',
      'test/fixtures/0.1.0/postgres.sql',
    ];
    const runGit = (...args) => runProgram('git', ['-c', 'core.autocrlf=true', ...args], {}, { cwd: directory });
    for (const path of ['.gitattributes', ...paths]) cpSync(getProjectPath(path), join(directory, path));
    await runGit('init');
    await runGit('add', '.');
    await runGit('checkout-index', '--all', '--prefix=copy/');

    for (const path of paths) expect(readFileSync(join(directory, 'copy', path), 'utf8'), path).not.toContain('\r');
  });
});
