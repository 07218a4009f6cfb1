import { cpSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { expect, test } from 'vitest';
import { getProjectPath, runProgram } from '../../support/operations.ts';
import { createTempDirectory } from '../../support/processes.ts';

const ADAPTERS = ['store', 'http-client', 'temporal', 'notifications', 'telemetry', 'contract'];
const APPLICATION_IMPORTS = ['domain', 'signing', ...ADAPTERS, 'workflows', 'services'];
const CLIENT_IMPORTS = ['domain', 'signing', 'contract', 'client'];

/** The modules that each module may import. `main` may import all of them. */
const ALLOWED_IMPORTS = {
  domain: [],
  signing: [],
  ...Object.fromEntries([...ADAPTERS, 'workflows'].map((name) => [name, ['domain']])),
  temporal: ['domain', 'telemetry', 'workflows'],
  relay: ['domain', 'contract', 'client', 'telemetry'],
  services: ['domain', 'signing', 'store', 'telemetry'],
  ...Object.fromEntries(['api', 'activities', 'dispatch', 'jobs'].map((name) => [name, APPLICATION_IMPORTS])),
  ...Object.fromEntries(['client', 'cli', 'console'].map((name) => [name, CLIENT_IMPORTS])),
};
const MODULES = [...Object.keys(ALLOWED_IMPORTS), 'main'];

const getModuleDirectory = (name) => (['workflows', 'activities'].includes(name) ? name : `src/${name}`);

/** Lints `sourceByPath` with the project's configuration, and returns the paths that violate an import rule. */
async function findViolations(sourceByPath) {
  const cwd = createTempDirectory('lint');
  for (const path of ['biome.json', '.gitignore', 'scripts']) {
    cpSync(getProjectPath(path), join(cwd, path), { recursive: true });
  }
  for (const [path, source] of Object.entries(sourceByPath)) {
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    writeFileSync(join(cwd, path), source);
  }
  const args = ['lint', '--reporter=json', '--max-diagnostics=none', ...Object.keys(sourceByPath)];
  const { code, stdout } = await runProgram(getProjectPath('node_modules/.bin/biome'), args, {}, { cwd });
  expect(code).toBe(1);
  return JSON.parse(stdout)
    .diagnostics.filter(({ category }) => /noRestrictedImports|plugin/.test(category))
    .map(({ location }) => location.path)
    .sort();
}

test('every directory in src has an import rule', () => {
  expect(MODULES).toEqual(expect.arrayContaining(readdirSync(getProjectPath('src'))));
});

test('the linter rejects exactly the imports between modules that the table forbids', async () => {
  const sourceByPath = {};
  const forbiddenPaths = [];
  for (const importer of MODULES) {
    for (const imported of MODULES.filter((name) => name !== importer)) {
      const path = `${getModuleDirectory(importer)}/imports-${imported}.ts`;
      const specifier = posix.relative(posix.dirname(path), `${getModuleDirectory(imported)}/contract.ts`);
      sourceByPath[path] = `import '${specifier}';`;
      if (importer !== 'main' && !ALLOWED_IMPORTS[importer].includes(imported)) forbiddenPaths.push(path);
    }
  }
  expect(await findViolations(sourceByPath)).toEqual(forbiddenPaths.sort());
});

test('the rules apply to every form of import, and cli may load main only with import()', async () => {
  const forbidden = {
    'src/api/routes/nested.ts': "import '../../../activities/index.ts';",
    'src/cli/static.ts': "import '../main/server.ts';",
    'src/domain/dynamic.ts': "await import('../store/open.ts');",
    'src/domain/reexport.ts': "export { open } from '../store/open.ts';",
    'src/temporal/type-only.ts': "import type { Settings } from '../main/settings/index.ts';",
    'src/temporal/workflow.ts': "import '../../workflows/deliver-webhook.ts';",
  };
  const allowed = {
    'src/api/routes/parent.ts': "import '../router.ts';",
    'src/cli/lazy.ts': "await import('../main/server.ts');",
  };
  expect(await findViolations({ ...forbidden, ...allowed })).toEqual(Object.keys(forbidden));
});
