import { type TestContext, TestRunner } from 'vitest';
import { POSTGRES, TEMPORAL_CLI } from './missing-programs.ts';

/** Replaying a history needs no Temporal server. */
const TEMPORAL_TEST_PATTERN = /^test\/(e2e\/|workflow\/(?!histories\.))/;

/** Skips every test of a file if the global setup did not find a program that its tier or database requires. */
export default class RequiredProgramsRunner extends TestRunner {
  /** Vitest calls this during collection. A suite whose tests are all skipped by then runs no hook or fixture. */
  override extendTaskContext(context: TestContext) {
    const isRequired = {
      [TEMPORAL_CLI]: TEMPORAL_TEST_PATTERN.test(context.task.file.name),
      [POSTGRES]: this.injectValue('database') === 'postgres',
    };
    const program = this.injectValue('missingPrograms').find((name) => isRequired[name]);
    if (program)
      Object.assign(context.task, { mode: 'skip', result: { state: 'skip', note: `${program} is not installed` } });
    return super.extendTaskContext(context);
  }
}
