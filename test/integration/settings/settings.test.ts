import { randomBytes } from 'node:crypto';
import { globSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { runDev } from '../../../src/main/dev/dev.ts';
import { readSettings } from '../../../src/main/settings/index.ts';
import { getProjectPath, readProjectFile, writeTempFile } from '../../support/operations.ts';
import { createIsolatedEnv } from '../../support/payhook.ts';
import { createTempDirectory } from '../../support/processes.ts';

const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];
const validEnv = createIsolatedEnv();
const readLiveSettings = (env) => readSettings({ ...validEnv, ...env }, 'live');

const INVALID_VALUES = {
  PAYHOOK_HOST: ['http://localhost', 'localhost:8080'],
  PAYHOOK_PORT: ['http', '65536', '-1', '80.5'],
  PAYHOOK_PUBLIC_URL: ['hooks.example.com', 'https://example.com/?a=1'],
  PAYHOOK_DATABASE_URL: ['mysql://me:s3cret@db/payhook', 'postgres://me:s3cret#1@db/payhook', 'payhook.db'],
  PAYHOOK_OPERATOR_KEY: ['s3cret', `${'k'.repeat(32)},s3cret`, ','],
  PAYHOOK_ENCRYPTION_KEY: ['s3cret', randomBytes(16).toString('base64'), randomBytes(32).toString('hex')],
  PAYHOOK_LOG_LEVEL: ['loud'],
  PAYHOOK_TEMPORAL_UI_URL: ['localhost:8233'],
  PAYHOOK_DISPATCH_PACE: ['0'],
  PAYHOOK_CONCURRENCY: ['1', 'many'],
  PAYHOOK_RETRY_SCHEDULE: ['1m,soon', '60,300', '1m,-5m', '1m,1M', ','],
  PAYHOOK_RETRY_WINDOW: ['72', '0h', '1m'],
  PAYHOOK_CLIENT_ERROR_LIMIT: ['three', '0'],
  PAYHOOK_TIMEOUT: ['5', '2m', '1.2.3s'],
  PAYHOOK_USER_AGENT: ['Shop\nX-Other: 1', '商店/1.0'],
  PAYHOOK_EVENT_TYPES: ['/no/such/file.json', createTempDirectory(), writeTempFile('[{'), writeTempFile('[]')],
  PAYHOOK_ALLOW_NETWORKS: ['10.0.0.0/33', 'internal.example.com', '10/8'],
  PAYHOOK_DNS_SERVERS: ['dns.example.com', '127.0.0.1:0'],
  PAYHOOK_EGRESS_PROXY: ['socks5://me:s3cret@proxy:1080', 'proxy:3128'],
  PAYHOOK_EGRESS_IPS: ['203.0.113'],
  PAYHOOK_RETENTION: ['6m', '6M', '90', 'forever'],
  PAYHOOK_AUDIT_RETENTION: ['12m', '0'],
  PAYHOOK_API_RATE_LIMIT: ['0', '100/s'],
  PAYHOOK_DATABASE_POOL_SIZE: ['3'],
  PAYHOOK_DISABLE_AFTER: ['never', '1m'],
  PAYHOOK_SECRET_MAX_AGE: ['3 months', '3m'],
  PAYHOOK_SWEEP_INTERVAL: ['2d'],
  PAYHOOK_RETENSION: ['30d'],
  TEMPORAL_ADDRESS: ['https://temporal.example.com:7233', 'temporal:port'],
  TEMPORAL_ADRESS: ['temporal:7233'],
  TEMPORAL_API_KEY: ['s3cret\nkey'],
  TEMPORAL_TLS: ['maybe'],
  TEMPORAL_TLS_SERVER_NAME: ['temporal:7233'],
  TEMPORAL_TLS_SERVER_CA_CERT_PATH: ['/no/such/ca.pem', writeTempFile('not PEM')],
  TEMPORAL_TLS_SERVER_CA_CERT_DATA: ['s3cret'],
  TEMPORAL_CONFIG_FILE: ['/no/such/temporal.toml'],
};

describe('an invalid setting', () => {
  test.for(Object.entries(INVALID_VALUES))(
    '%s is rejected by name, without revealing a secret',
    async ([name, values]) => {
      for (const value of values) {
        const { message } = await readLiveSettings({ [name]: value }).catch((error) => error);
        expect(message, value).toMatch(new RegExp(`^${name}\\b.*$`));
        expect(message).not.toContain('s3cret');
      }
    },
  );

  test('is reported with all the others, one on each line', async () => {
    const env = Object.fromEntries(Object.entries(INVALID_VALUES).map(([name, [value]]) => [name, value]));
    const { message } = await readLiveSettings(env).catch((error) => error);
    expect(message.match(/^\w+/gm).sort()).toEqual(Object.keys(INVALID_VALUES).sort());
  });

  test.for([
    ['PAYHOOK_RETENTION', '6m', 'ambiguous unit "m" in "6m": write 180d for months or 6min for minutes'],
    ['PAYHOOK_DATABASE_URL', 'postgres://me@db1:5432,db2:5432/payhook', 'must have one host'],
    ['PAYHOOK_DATABASE_URL', 'postgres://db1,db2/payhook', 'must have one host'],
  ])('%s=%s gets an error that says what to write', async ([name, value, expectedText]) => {
    await expect(readLiveSettings({ [name]: value })).rejects.toThrow(expectedText);
  });

  test('TEMPORAL_PROFILE is rejected if the file has no such profile', async () => {
    const env = { TEMPORAL_CONFIG_FILE: writeTempFile(''), TEMPORAL_PROFILE: 'missing' };
    await expect(readLiveSettings(env)).rejects.toThrow(/^TEMPORAL_PROFILE/);
  });

  test.for([
    ['PAYHOOK_TEMPORAL_PORT', 'any'],
    ['PAYHOOK_TEMPORAL_UI_PORT', '0'],
    ['PAYHOOK_DATA_DIR', writeTempFile('')],
  ])('%s stops payhook dev', async ([name, value]) => {
    const env = { ...createIsolatedEnv(), [name]: value };
    await expect(runDev(env, AbortSignal.abort())).rejects.toThrow(new RegExp(`^${name} `));
  });
});

describe('an accepted format', () => {
  const key = Buffer.alloc(32, 0xfb);
  const [firstKey, secondKey] = ['a'.repeat(32), 'b'.repeat(32)];

  test.for([
    ['PAYHOOK_PORT', ' 9000\r', { port: 9000 }],
    ['PAYHOOK_PORT', '"9000"', { port: 9000 }],
    ['PAYHOOK_PORT', '', { port: 8080 }],
    ['PAYHOOK_PORT', 'tcp://10.0.0.7:80', { port: 8080 }],
    ['PAYHOOK_HOST', '[::]', { host: '::' }],
    ['PAYHOOK_LOG_LEVEL', 'WARN', { logLevel: 'warn' }],
    ['PAYHOOK_PUBLIC_URL', 'HTTPS://Hooks.example.com/', { publicUrl: 'https://hooks.example.com' }],
    ['PAYHOOK_DATA_DIR', '~/payhook', { database: { file: join(homedir(), 'payhook', 'payhook.db') } }],
    ['PAYHOOK_DATABASE_URL', 'postgresql://me@/payhook?host=/run/postgresql', { database: { kind: 'postgres' } }],
    ['PAYHOOK_OPERATOR_KEY', `${firstKey}, ${secondKey},`, { operatorKeys: [firstKey, secondKey] }],
    ['PAYHOOK_ENCRYPTION_KEY', `${key.toString('base64')}\n`, { encryptionKey: key }],
    ['PAYHOOK_ENCRYPTION_KEY', key.toString('base64url'), { encryptionKey: key }],
    ['PAYHOOK_TIMEOUT', '2.5 S', { timeoutMs: 2500 }],
    ['PAYHOOK_RETENTION', '6min', { retentionMs: 6 * MINUTE }],
    ['PAYHOOK_AUDIT_RETENTION', '', { auditRetentionMs: undefined }],
    ['PAYHOOK_AUDIT_RETENTION', '400d', { auditRetentionMs: 400 * DAY }],
    ['PAYHOOK_DATABASE_URL', 'postgres://me:a,b@db/payhook?options=a,b', { database: { kind: 'postgres' } }],
    ['PAYHOOK_RETENTION', '30 days', { retentionMs: 30 * DAY }],
    ['PAYHOOK_RETRY_SCHEDULE', '10 s, 5min; 1H', { policy: { scheduleMs: [10 * SECOND, 5 * MINUTE, HOUR] } }],
    ['PAYHOOK_EGRESS_IPS', '203.0.113.7 2001:db8::/64', { egressIps: ['203.0.113.7', '2001:db8::/64'] }],
    ['PAYHOOK_DNS_SERVERS', '::1, [::1]:5353', { dnsServers: ['::1', '[::1]:5353'] }],
    ['PAYHOOK_SERVICE_HOST', '10.0.0.7', { unknownNames: [] }],
    ['TEMPORAL_TLS', 'True', { temporal: { connection: { tls: expect.toSatisfy(Boolean) } } }],
    ['TEMPORAL_API_KEY', ' key ', { temporal: { connection: { apiKey: 'key', tls: expect.toSatisfy(Boolean) } } }],
    [
      'TEMPORAL_GRPC_META_X_TEAM',
      'pay',
      { temporal: { connection: { metadata: { 'x-team': 'pay' } } }, unknownNames: [] },
    ],
  ])('%s=%j is parsed', async ([name, value, expected]) => {
    expect(await readLiveSettings({ [name]: value })).toMatchObject(expected);
  });
});

describe('docs/configuration.md', () => {
  const SETTING_NAME = /\b(PAYHOOK|TEMPORAL)_[A-Z_]*[A-Z]\b/g;
  const rows = [...readProjectFile('docs/configuration.md').matchAll(/^\| (`[A-Z].*?) +\| (.*?) +\|/gm)];

  test('has a row for each setting in the source, and for no other', () => {
    const source = globSync('src/{main,temporal,cli}/**/*.ts', { cwd: getProjectPath('.') }).map(readProjectFile);
    expect(new Set(rows.flatMap(([, names]) => names.match(SETTING_NAME) ?? []))).toEqual(
      new Set(source.join('').match(SETTING_NAME)),
    );
  });

  test('states the actual defaults', async () => {
    const defaults = Object.fromEntries(
      rows.flatMap(([, name, value]) => (/^`[^`]+`$/.test(value) ? [[name.slice(1, -1), value.slice(1, -1)]] : [])),
    );
    const unsetEnv = Object.fromEntries(Object.keys(defaults).map((name) => [name, undefined]));
    expect(defaults).toHaveProperty('PAYHOOK_RETRY_SCHEDULE');
    expect(await readLiveSettings(defaults)).toEqual(await readLiveSettings(unsetEnv));
  });
});
