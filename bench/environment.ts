import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Env } from '../test/support/payhook.ts';
import { createDatabase, startPostgres } from '../test/support/postgres.ts';
import { connectTemporal, startTemporal } from '../test/support/temporal.ts';
import { type PayhookProcess, startPayhookProcess } from './payhook-process.ts';
import { readProcessTreeCpuTime, waitForIdle } from './process-stats.ts';
import { type SinkOptions, startSink } from './sink.ts';

export const DATABASES = ['SQLite', 'PostgreSQL'] as const;
export type DatabaseName = (typeof DATABASES)[number];

interface BenchOptions {
  databases: DatabaseName[];
  cliPath: string;
  isQuick: boolean;
}

/** Starts an empty Temporal server for one section. Disposal stops every server that the section has started. */
export async function createBenchEnvironment({ databases, cliPath, isQuick }: BenchOptions) {
  await using setupResources = new AsyncDisposableStack();
  const tempDirectory = setupResources.use(mkdtempDisposableSync(join(tmpdir(), 'payhook-bench-')));
  process.env.PAYHOOK_TEST_TMPDIR = tempDirectory.path;
  const temporal = setupResources.adopt(await startTemporal(), (server) => server.stop());
  const temporalClient = setupResources.adopt(await connectTemporal(temporal.address), (client) =>
    client.connection.close(),
  );
  const resources = setupResources.move();
  let postgres: Awaited<ReturnType<typeof startPostgres>> | undefined;

  /** Creates an empty database and returns its URL. The first call starts the PostgreSQL server. */
  async function createPostgresDatabase(): Promise<string> {
    postgres ??= resources.adopt(await startPostgres(), (server) => server.remove());
    return createDatabase(postgres.url);
  }

  const selectSize = <T>(fullSize: T, quickSize: T): T => (isQuick ? quickSize : fullSize);

  return {
    databases,
    cliPath,
    temporal,
    temporalClient,
    selectSize,
    /** V8 keeps optimizing a worker's code for about 2,000 workflows. */
    warmUpCount: selectSize(2000, 20),
    createPostgresDatabase,
    waitForTemporalIdle: () => waitForIdle(temporal.pid),
    readPostgresCpuTime: () => readProcessTreeCpuTime(postgres?.pid() as number),
    startSink: async (options?: SinkOptions) => resources.use(await startSink(options)),

    /** Starts Payhook on an empty database, unless `settings` has a `PAYHOOK_DATABASE_URL`. */
    async startPayhook(database: DatabaseName, settings: Env = {}): Promise<PayhookProcess> {
      const env = { TEMPORAL_ADDRESS: temporal.address, ...settings } as Env;
      if (database === 'PostgreSQL') env.PAYHOOK_DATABASE_URL ??= await createPostgresDatabase();
      return resources.use(await startPayhookProcess(cliPath, env));
    },

    /** Runs `baselines/<name>.ts` in a child process. */
    async startBaseline(name: string, ...args: string[]) {
      const child = fork(new URL(`baselines/${name}.ts`, import.meta.url), args);
      const killChild = () => void child.kill('SIGKILL');
      resources.defer(killChild);
      const [url] = await Promise.race([once(child, 'message'), once(child, 'exit').then(() => [])]);
      if (!url) throw new Error(`Baseline "${name}" exited with code ${child.exitCode} before listening.`);
      return { url: String(url), getPid: () => child.pid as number, [Symbol.dispose]: killChild };
    },

    [Symbol.asyncDispose]: () => resources.disposeAsync(),
  };
}

export type BenchEnvironment = Awaited<ReturnType<typeof createBenchEnvironment>>;
