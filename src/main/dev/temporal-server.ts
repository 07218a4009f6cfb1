import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { getBuildPath } from '../../contract/package.ts';
import { SEARCH_ATTRIBUTES } from '../../domain/enums.ts';
import type { SupervisorOptions } from './supervisor.ts';
import { findTemporalCli } from './temporal-cli.ts';

interface TemporalServerOptions {
  dataDir: string;
  port: number;
  /** If undefined, the Web UI is disabled. */
  uiPort?: number;
  namespace?: string;
}

export interface TemporalServer {
  address: string;
  pid: number;
  /** Resolves when the server has exited, with the tail of its stderr. */
  exited: Promise<string>;
  stop(): Promise<void>;
}

const STDERR_TAIL_LENGTH = 2000;

const SERVER_FLAGS = [
  // Every commit is synced, as in Payhook's SQLite database.
  ['--sqlite-pragma', 'journal_mode=WAL'],
  ['--sqlite-pragma', 'synchronous=2'],
  // Without this no timer is shorter than a second.
  ['--dynamic-config-value', 'history.timerProcessorMaxTimeShift="10ms"'],
  ...Object.values(SEARCH_ATTRIBUTES).map((name) => ['--search-attribute', `${name}=Keyword`]),
].flat();

/** Starts a persistent Temporal dev server on loopback, which exits with this process. Resolves before it listens. */
export async function startTemporalServer({
  dataDir,
  port,
  uiPort,
  namespace,
}: TemporalServerOptions): Promise<TemporalServer> {
  const supervisorOptions: SupervisorOptions = {
    command: await findTemporalCli(),
    args: [
      ...['server', 'start-dev', '--ip', '127.0.0.1', '--port', String(port), '--log-level', 'error'],
      ...['--db-filename', join(dataDir, 'temporal.db'), ...SERVER_FLAGS],
      ...(uiPort ? ['--ui-port', String(uiPort)] : ['--headless']),
      ...(namespace ? ['--namespace', namespace] : []),
    ],
    lockFile: join(dataDir, 'temporal.lock'),
    portsBySetting: { PAYHOOK_TEMPORAL_PORT: port, ...(uiPort && { PAYHOOK_TEMPORAL_UI_PORT: uiPort }) },
  };
  // Detached, or Ctrl-C would stop Temporal before the worker has finished its attempts.
  const supervisor = fork(getBuildPath('src/main/dev/supervisor.js'), [JSON.stringify(supervisorOptions)], {
    detached: true,
    execArgv: [],
    stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
  });

  let stderrTail = '';
  const stderr = supervisor.stderr?.setEncoding('utf8').on('data', (chunk) => {
    stderrTail = (stderrTail + chunk).slice(-STDERR_TAIL_LENGTH);
  });
  const exited = Promise.all([once(supervisor, 'exit'), stderr && once(stderr, 'end')]).then(() => stderrTail.trim());
  const startResult = await Promise.race([once(supervisor, 'message'), exited]);
  if (typeof startResult === 'string') throw new Error(`Temporal did not start. ${startResult}`);

  async function stopServer(): Promise<void> {
    if (supervisor.connected) supervisor.disconnect();
    await exited;
  }
  return { address: `127.0.0.1:${port}`, pid: startResult[0].pid, exited, stop: stopServer };
}
