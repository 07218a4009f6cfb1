// Installs dependencies and builds if either is missing or stale, so that `npm start` and `npm test` work in a fresh clone.
import { execSync } from 'node:child_process';
import { globSync, statSync } from 'node:fs';

const getModifiedTime = (path: string): number => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (getModifiedTime('node_modules/.package-lock.json') < getModifiedTime('package-lock.json')) {
  execSync('npm install --include=dev', { stdio: 'inherit' });
}

// The pattern also matches directories, whose modification time changes when a file is deleted.
const buildInputs = globSync(['package-lock.json', 'tsconfig.json', '{src,workflows,activities}/**']);
// The bundle is the last output of a build.
const builtAt = getModifiedTime('dist/workflow-bundle.js');
if (buildInputs.some((path) => getModifiedTime(path) > builtAt)) execSync('npm run build', { stdio: 'inherit' });
