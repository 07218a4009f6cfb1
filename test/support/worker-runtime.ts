import { join } from 'node:path';
import { DefaultLogger, Runtime } from '@temporalio/worker';

export const workflowBundle = { codePath: join(import.meta.dirname, '../../dist/workflow-bundle.js') };

/** Silences the SDK. `Runtime.install` throws once a runtime exists, and test files share a process. */
export async function installSilentRuntime() {
  await Runtime._instance?.shutdown();
  Runtime.install({
    shutdownSignals: [],
    logger: new DefaultLogger('ERROR', () => {}),
    telemetryOptions: { logging: { filter: 'off' } },
  });
}
