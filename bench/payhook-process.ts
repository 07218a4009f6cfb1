import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { open, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { createApiClient, expectSuccess } from '../test/support/api.ts';
import { createIsolatedEnv, type Env, getCleanEnv } from '../test/support/payhook.ts';
import { createTempDirectory, findFreePort, waitUntil } from '../test/support/processes.ts';

/** The default `max_concurrency` of an endpoint. */
export const DEFAULT_MAX_CONCURRENCY = 16;
const LOG_TAIL_LENGTH = 2000;
const MAX_OUTPUT_BYTES = 64 * 1024 * 1024;

/**
 * Runs `payhook dev` from the build at `cliPath`, with the default settings except for `settings`. The log goes to a
 * file, so that reading it costs the load generator no CPU.
 */
export async function startPayhookProcess(cliPath: string, settings: Env) {
  const env: Env = { ...createIsolatedEnv(), ...settings, PAYHOOK_PORT: String(await findFreePort()) };
  const url = `http://127.0.0.1:${env.PAYHOOK_PORT}`;
  const operator = createApiClient(() => url, env.PAYHOOK_OPERATOR_KEY);
  const logPath = join(createTempDirectory('log'), 'payhook.log');
  const cliEnv = { ...getCleanEnv(), PAYHOOK_URL: url, PAYHOOK_API_KEY: env.PAYHOOK_OPERATOR_KEY };
  let child: ChildProcess;
  const hasExited = () => child.exitCode !== null || child.signalCode !== null;

  async function stopProcess(signal: NodeJS.Signals = 'SIGKILL') {
    if (!hasExited()) await Promise.all([once(child, 'exit'), child.kill(signal)]);
  }

  /** Starts the process with `overrides` added to its settings, and waits until it is ready. */
  async function startProcess(overrides: Env = {}) {
    await using log = await open(logPath, 'w');
    child = spawn(process.execPath, [cliPath, 'dev'], {
      env: { ...getCleanEnv(), ...env, ...overrides },
      stdio: ['ignore', log.fd, log.fd],
    });
    const isReady = async () => (await operator.get('/readyz')).status === 200;
    await waitUntil('Payhook to be ready', async () => hasExited() || isReady()).catch(() => stopProcess());
    if (!hasExited()) return;
    throw new Error(`${cliPath} did not become ready:\n${(await readFile(logPath, 'utf8')).slice(-LOG_TAIL_LENGTH)}`);
  }

  /** Creates a merchant with one endpoint. Its `api` uses the operator key, which is exempt from the rate limit. */
  async function createMerchant(endpointUrl: string, endpointSettings = {}) {
    const { id, api_key: apiKey } = await expectSuccess(operator.post('/v1/merchants', { name: 'Benchmark' }));
    const api = operator.asMerchant(id);
    const addEndpoint = async (fields = {}): Promise<string> =>
      (await expectSuccess(api.post('/v1/webhook_endpoints', { url: endpointUrl, ...fields }))).id;
    const endpointId = await addEndpoint(endpointSettings);
    const endpointPath = `/v1/webhook_endpoints/${endpointId}`;
    return {
      id,
      apiKey,
      api,
      endpointId,
      endpointPath,
      addEndpoint,
      listDeliveries: async (query: string) => (await expectSuccess(api.get(`/v1/deliveries?${query}`))).data,
      async startRecovery() {
        await expectSuccess(api.patch(endpointPath, { enabled: true }));
        await expectSuccess(api.post(`${endpointPath}/recover`, { since: new Date(0) }));
      },
    };
  }

  await startProcess();
  return {
    url,
    env,
    operator,
    operatorKey: env.PAYHOOK_OPERATOR_KEY,
    getPid: () => child.pid as number,
    startProcess,
    stopProcess,
    restartProcess: (overrides?: Env) => stopProcess().then(() => startProcess(overrides)),
    createMerchant,
    /** The environment in which the CLI acts as the operator of this process. */
    cliEnv,
    runCommand: (...args: string[]) =>
      promisify(execFile)(process.execPath, [cliPath, ...args], { env: cliEnv, maxBuffer: MAX_OUTPUT_BYTES }),
    [Symbol.asyncDispose]: () => stopProcess(),
  };
}

export type PayhookProcess = Awaited<ReturnType<typeof startPayhookProcess>>;
export type Merchant = Awaited<ReturnType<PayhookProcess['createMerchant']>>;
