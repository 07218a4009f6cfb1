// Runs the first build, which an install from a git URL requires. set-up.ts rebuilds after later changes.
import { execSync } from 'node:child_process';
import { existsSync } from 'node:fs';

// npm also runs this for `npx payhook`, possibly while a server is running, and for an install without devDependencies.
const isBuilt = existsSync('dist/workflow-bundle.js');
if (!isBuilt && existsSync('node_modules/typescript')) execSync('npm run build', { stdio: 'inherit' });
