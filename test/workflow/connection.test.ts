import { TransportError } from '@temporalio/worker';
import { pino } from 'pino';
import { expect, inject, test, vi } from 'vitest';
import { readSettings } from '../../src/main/settings/index.ts';
import { connectWithRetry } from '../../src/temporal/connection.ts';
import { skipUnlessInstalled } from '../support/operations.ts';
import { createIsolatedEnv } from '../support/payhook.ts';
import { GRPC_STATUS, startTemporalGateway } from '../support/temporal-gateway.ts';

skipUnlessInstalled('openssl');

const startGateway = (getErrorStatus?) => startTemporalGateway(inject('temporalAddress'), getErrorStatus);

async function connect(env, setUp = (connection) => connection.close(), signal = AbortSignal.timeout(20_000)) {
  const { temporal } = await readSettings({ ...createIsolatedEnv(), ...env }, 'live');
  return connectWithRetry(temporal, pino({ level: 'silent' }), signal, setUp);
}

test.for([
  ['TEMPORAL_NAMESPACE', () => ({ TEMPORAL_NAMESPACE: 'misspelt' })],
  ['TEMPORAL_API_KEY', () => ({ TEMPORAL_API_KEY: 'another-key' })],
  ['TEMPORAL_TLS_SERVER_NAME', () => ({ TEMPORAL_TLS_SERVER_NAME: 'other.test' })],
  ['TEMPORAL_TLS_SERVER_CA_CERT_PATH', ({ clientTls }) => ({ TEMPORAL_TLS_SERVER_CA_CERT_PATH: clientTls.certFile })],
  ['TEMPORAL_TLS is enabled', () => ({ TEMPORAL_ADDRESS: inject('temporalAddress') })],
  [
    'TEMPORAL_TLS_CLIENT_KEY_PATH',
    ({ clientTls, serverTls }) => ({
      TEMPORAL_TLS_CLIENT_CERT_PATH: clientTls.certFile,
      TEMPORAL_TLS_CLIENT_KEY_PATH: serverTls.keyFile,
    }),
  ],
])('a misconfiguration rejects with an error that says %s', async ([expectedText, getOverrides]) => {
  using gateway = await startGateway();
  await expect(connect({ ...gateway.env, ...getOverrides(gateway) })).rejects.toThrow(expectedText);
});

test.for(['GetSystemInfo', 'DescribeNamespace'])('PERMISSION_DENIED from %s names the API key', async (method) => {
  using gateway = await startGateway((path) => path.endsWith(method) && GRPC_STATUS.PERMISSION_DENIED);
  await expect(connect(gateway.env)).rejects.toThrow(/^TEMPORAL_API_KEY .* no permission for TEMPORAL_NAMESPACE/);
});

test('a transient error is retried', async () => {
  const statuses = [GRPC_STATUS.DEADLINE_EXCEEDED, GRPC_STATUS.DEADLINE_EXCEEDED];
  using gateway = await startGateway(() => statuses.shift());
  await connect(gateway.env);
  expect(statuses).toEqual([]);
});

test('setUp is retried after a transport error, and not after any other error', async () => {
  using gateway = await startGateway();
  const setUp = vi.fn(async (connection) => {
    await connection.close();
    throw new Error('invalid bundle');
  });
  setUp.mockRejectedValueOnce(new TransportError('connection reset'));

  await expect(connect(gateway.env, setUp)).rejects.toThrow('invalid bundle');
  expect(setUp).toHaveBeenCalledTimes(2);
});

test('aborting the signal stops the retries', async () => {
  const controller = new AbortController();
  using gateway = await startGateway(() => {
    controller.abort();
    return GRPC_STATUS.DEADLINE_EXCEEDED;
  });
  await expect(connect(gateway.env, undefined, controller.signal)).rejects.toMatchObject({ name: 'AbortError' });
});
