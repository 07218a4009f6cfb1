import { randomUUID } from 'node:crypto';
import type { Client } from '@temporalio/client';
import { test as base, inject } from 'vitest';
import { type Env, type Payhook, type PayhookOptions, startPayhook } from './payhook.ts';
import { createDatabase, query } from './postgres.ts';
import { type Receiver, startReceiver } from './receiver.ts';

declare module 'vitest' {
  interface ProvidedContext {
    database: 'sqlite' | 'postgres';
    firstAttempt: 'workflow' | 'direct';
    temporalAddress: string;
    postgresUrl: string | null;
    /** The name of a database on that server that has the current schema and no data. */
    postgresTemplate: string;
    missingPrograms: string[];
  }
}

export const isPostgres = inject('database') === 'postgres';

/** Returns the settings for an empty database of the kind under test. */
export const createDatabaseEnv = async (): Promise<Env> => ({
  PAYHOOK_DATABASE_URL: isPostgres ? await createDatabase(inject('postgresUrl')) : undefined,
});

/** As `createDatabaseEnv`, but on PostgreSQL it copies a migrated template, which is faster than a migration. */
async function createMigratedDatabaseEnv(): Promise<Env> {
  if (!isPostgres) return {};
  const name = `payhook_${randomUUID().replaceAll('-', '')}`;
  await query(inject('postgresUrl'), `create database ${name} template ${inject('postgresTemplate')}`);
  return { PAYHOOK_DATABASE_URL: new URL(name, inject('postgresUrl')).href };
}

const getTemporalEnv = (): Env => ({ TEMPORAL_ADDRESS: inject('temporalAddress') });

/** Returns the settings for the run's Temporal server and an empty database. */
export const createServiceEnv = async (): Promise<Env> => ({ ...getTemporalEnv(), ...(await createDatabaseEnv()) });

interface Fixtures {
  /** Shared by all tests of a file, and started by the first test that uses it. */
  payhook: Payhook;
  temporal: Client;
  /** Starts a separate Payhook, which is killed when the test finishes. */
  launch(env?: Env, options?: PayhookOptions): Promise<Payhook>;
  merchant: Awaited<ReturnType<Payhook['createMerchant']>>;
  receiver: Receiver;
  /** Starts another receiver, which is closed when the test finishes. */
  createReceiver: typeof startReceiver;
}

/** Returns a factory of `test` functions whose Payhook has `settings`. Each test has its own merchant on it. */
export const createPayhookTest =
  (startPayhook, getBaseEnv = (): Env => ({})) =>
  (settings: Env | (() => Promise<Env>) = {}, options?: PayhookOptions) => {
    async function buildEnv(overrides?: Env): Promise<Env> {
      const env = { ...(typeof settings === 'function' ? await settings() : settings), ...overrides };
      const databaseEnv = 'PAYHOOK_DATABASE_URL' in env ? {} : await createMigratedDatabaseEnv();
      // The polling helpers would exceed the default rate limit.
      return {
        PAYHOOK_API_RATE_LIMIT: '1000000',
        PAYHOOK_FIRST_ATTEMPT: inject('firstAttempt'),
        ...getBaseEnv(),
        ...databaseEnv,
        ...env,
      };
    }
    return base.extend<Fixtures>({
      payhook: [
        // biome-ignore lint/correctness/noEmptyPattern: Vitest parses a fixture's dependencies from this pattern
        async ({}, use) => {
          const payhook = await startPayhook(await buildEnv(), options);
          await use(payhook);
          await payhook.stop('SIGKILL');
        },
        { scope: 'file' },
      ],
      temporal: [
        // biome-ignore lint/correctness/noEmptyPattern: as above
        async ({}, use) => {
          // Imported on first use, because the integration tier needs no Temporal client.
          const { connectTemporal } = await import('./temporal.ts');
          const client = await connectTemporal(inject('temporalAddress'));
          await use(client);
          await client.connection.close();
        },
        { scope: 'file' },
      ],
      launch: ({ onTestFinished }, use) =>
        use(async (env, launchOptions = options) => {
          const payhook = await startPayhook(await buildEnv(env), launchOptions);
          onTestFinished(async () => void (await payhook.stop('SIGKILL')));
          return payhook;
        }),
      createReceiver: ({ onTestFinished }, use) =>
        use(async (receiverOptions) => {
          const receiver = await startReceiver(receiverOptions);
          onTestFinished(() => receiver.close());
          return receiver;
        }),
      merchant: async ({ payhook }, use) => use(await payhook.createMerchant()),
      receiver: async ({ createReceiver }, use) => use(await createReceiver()),
    });
  };

export const createTest = createPayhookTest(startPayhook, getTemporalEnv);

/** Uses the default settings, under which the first retry is due after a minute. */
export const test = createTest();
