import { configDefaults, defineConfig } from 'vitest/config';
import { MissingProgramReporter } from './test/support/missing-programs.ts';
import { TierSequencer } from './test/support/sequencer.ts';

/** Each project starts its own workers, which load the libraries again, so there are few. */
const defineProject = (name: 'sqlite' | 'postgres' | 'direct', include: string[], exclude: string[] = []) => ({
  extends: true as const,
  test: {
    name,
    include,
    exclude,
    globalSetup: [],
    provide: { database: name === 'postgres' ? name : 'sqlite', firstAttempt: name === 'direct' ? name : 'workflow' },
  },
});

/** A custom sequencer would replace the one that shuffles the files. */
const isShuffled = process.argv.some((argument) => argument.startsWith('--sequence.shuffle'));

export default defineConfig({
  test: {
    globalSetup: 'test/support/global-setup.ts',
    runner: 'test/support/runner.ts',
    reporters: [...configDefaults.reporters, new MissingProgramReporter()],
    // Most of an end-to-end test's duration is spent waiting for another process.
    maxWorkers: 3,
    // Files share a worker and its loaded libraries, so no module may hold state that a test changes.
    isolate: false,
    // V8's helper threads only compete with the other workers.
    execArgv: ['--single-threaded-gc', '--min-semi-space-size=64'],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 30_000, interval: 25 } },
    sequence: isShuffled ? {} : { sequencer: TierSequencer },
    projects: [
      defineProject('sqlite', ['test/{unit,integration,workflow,e2e}/**/*.test.ts'], ['test/e2e/postgres/**']),
      // Only the tests whose subject is the database, or several processes that share one.
      defineProject('postgres', [
        'test/integration/{api,services,store,jobs}/**/*.test.ts',
        'test/e2e/{server,postgres}/*.test.ts',
      ]),
      // The rules of a delivery again, with PAYHOOK_FIRST_ATTEMPT=direct.
      defineProject('direct', [
        'test/integration/services/{endpoint-changes,health,infrastructure-failures,limits,ordering,pause,recovery,replay,retries}.test.ts',
      ]),
    ],
  },
});
