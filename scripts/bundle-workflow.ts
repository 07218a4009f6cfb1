// Bundles the compiled workflow at build time, so that Payhook does not run webpack at startup.
import { chmodSync, writeFileSync } from 'node:fs';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { getBuildPath } from '../src/contract/package.ts';

const workflowsPath = getBuildPath('workflows/index.js');
const { code } = await bundleWorkflowCode({
  workflowsPath,
  // Loaded once instead of once per workflow, which is safe because the modules have no mutable state.
  preloadModules: [workflowsPath],
  logger: new DefaultLogger('WARN'),
});
writeFileSync(getBuildPath('workflow-bundle.js'), code);
chmodSync(getBuildPath('src/cli/main.js'), 0o755);
