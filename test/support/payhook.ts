import { type ChildProcess, spawn } from 'node:child_process';
import { randomBytes, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { createApiClient, createMerchant } from './api.ts';
import { createTempDirectory, findFreePort, waitUntil } from './processes.ts';

export const CLI_PATH = fileURLToPath(new URL('../../dist/src/cli/main.js', import.meta.url));

export type Env = Record<string, string | undefined>;

/** Returns `process.env` without the developer's Payhook and Temporal settings. */
export const getCleanEnv = (): Env =>
  Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(PAYHOOK|TEMPORAL)_/.test(name)));

/** Returns a unique data directory, task queue and keys. Processes that share one `env` form a cluster. */
export const createIsolatedEnv = (): Env => ({
  PAYHOOK_DATA_DIR: createTempDirectory('data'),
  PAYHOOK_TASK_QUEUE: `payhook-${randomUUID()}`,
  PAYHOOK_OPERATOR_KEY: randomBytes(24).toString('hex'),
  PAYHOOK_ENCRYPTION_KEY: randomBytes(32).toString('base64'),
});

export interface PayhookOptions {
  command?: 'dev' | 'serve' | 'worker';
  /** The state to wait for, by default `ready`. While Temporal is unreachable, Payhook stays in `listening`. */
  waitFor?: 'listening' | 'ready';
}

/** Runs the built product in a child process, on the same port across restarts. */
export async function startPayhook(settings: Env, { command = 'dev', waitFor = 'ready' }: PayhookOptions = {}) {
  const env: Env = { ...createIsolatedEnv(), ...settings, PAYHOOK_PORT: String(await findFreePort()) };
  const url = `http://127.0.0.1:${env.PAYHOOK_PORT}`;
  const operatorKey = env.PAYHOOK_OPERATOR_KEY?.split(',')[0];
  const operator = createApiClient(() => url, operatorKey);
  const outputLines: string[] = [];
  let child: ChildProcess;
  const isRunning = () => child.exitCode === null && child.signalCode === null;

  /** Restarts the process after `stop`, with `overrides` merged into `env`. */
  async function start(overrides: Env = {}, state = waitFor) {
    const firstLineIndex = outputLines.length;
    child = spawn(process.execPath, [CLI_PATH, command], {
      env: { ...getCleanEnv(), ...Object.assign(env, overrides) },
    });
    for (const input of [child.stdout, child.stderr]) {
      if (input) createInterface({ input }).on('line', (line) => outputLines.push(line));
    }
    const closed = once(child, 'close');
    const probeUrl = `${url}/${state === 'ready' ? 'readyz' : 'healthz'}`;
    await waitUntil(
      `Payhook to be ${state}`,
      async () => !isRunning() || (await fetch(probeUrl, { method: 'HEAD' })).ok,
      50_000,
    ).catch(() => child.kill('SIGKILL') && closed);
    if (isRunning()) return;
    await closed;
    throw new Error(`Payhook did not start:\n${outputLines.slice(firstLineIndex).join('\n')}`);
  }

  /** Returns the exit code, or null if `signal` killed the process. */
  async function stop(signal: NodeJS.Signals = 'SIGTERM') {
    if (isRunning()) await Promise.all([once(child, 'close'), child.kill(signal)]);
    return child.exitCode;
  }

  await start();
  return {
    url,
    env,
    operatorKey,
    operator,
    start,
    stop,
    isRunning,
    pid: () => child.pid,
    createMerchant: (fields = {}) => createMerchant(operator, fields),
    /** Returns stdout and stderr, across all restarts. */
    output: () => outputLines.join('\n'),
    logs: () => outputLines.filter((line) => line.startsWith('{')).map((line) => JSON.parse(line)),
  };
}

export type Payhook = Awaited<ReturnType<typeof startPayhook>>;
