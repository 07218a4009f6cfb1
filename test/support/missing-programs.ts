import type { Reporter, TestModule } from 'vitest/node';

export const POSTGRES = 'PostgreSQL';
export const TEMPORAL_CLI = 'the Temporal CLI';

const SKIP_NOTE_PATTERN = / is not installed$/;

/** Lists the tests that were skipped with the note "<program> is not installed". If `CI` is set, they fail the run. */
export class MissingProgramReporter implements Reporter {
  onTestRunEnd(testModules: readonly TestModule[]) {
    const skippedTests = testModules
      .flatMap((testModule) => [...testModule.children.allTests('skipped')])
      .filter((test) => SKIP_NOTE_PATTERN.test(test.result().note ?? ''));
    if (skippedTests.length === 0) return;

    for (const [note, tests] of Map.groupBy(skippedTests, (test) => test.result().note)) {
      console.log(`Skipped ${tests.length} tests because ${note}:`);
      const testsByFile = Map.groupBy(tests, ({ module }) => module.relativeModuleId);
      for (const path of [...testsByFile.keys()].sort()) {
        const fileTests = testsByFile.get(path);
        console.log(`  ${path}: ${fileTests.length === 1 ? fileTests[0].name : `${fileTests.length} tests`}`);
      }
    }
    if (!process.env.CI) return;
    console.error('CI is set, so a test that is skipped for a missing program fails the run.');
    process.exitCode = 1;
  }
}
