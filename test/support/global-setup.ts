import { execFile } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { TestProject } from 'vitest/node';
import { createDatabase } from '../../src/store/database.ts';
import { lockSchema, migrateSchema } from '../../src/store/migrate.ts';
import { POSTGRES, TEMPORAL_CLI } from './missing-programs.ts';
import { findPostgres, query, startPostgres } from './postgres.ts';
import { createTempDirectory } from './processes.ts';
import { findTemporalCli, startInMemoryTemporal } from './temporal.ts';

const TEMPLATE_NAME = 'migrated_template';
/** Tests of durability start their own server. */
const POSTGRES_SETTINGS = ['fsync = off', 'synchronous_commit = off', 'full_page_writes = off', 'autovacuum = off'];
const SERVER_MODULES = ['cli/program', 'main/dev/dev', 'main/server', 'main/settings/index'];

/** Starts the servers that the selected tests need. Each Payhook gets its own task queue and database on them. */
export default async function setUpServers(project: TestProject) {
  const paths = project.vitest.state.getPaths();
  const hasTier = (...tiers: string[]) => tiers.some((tier) => paths.some((path) => path.includes(`/test/${tier}/`)));
  const missingPrograms: string[] = [];

  await using cleanup = new AsyncDisposableStack();
  const tempDirectory = createTempDirectory('payhook-tests');
  process.env.PAYHOOK_TEST_TMPDIR = tempDirectory;
  cleanup.defer(() => rmSync(tempDirectory, { recursive: true, force: true }));

  async function setUpPostgres() {
    project.provide('postgresUrl', null);
    if (!findPostgres()) return missingPrograms.push(POSTGRES);
    const { url, remove } = await startPostgres();
    cleanup.defer(remove);
    for (const setting of POSTGRES_SETTINGS) await query(url, `alter system set ${setting}`);
    await query(url, 'select pg_reload_conf()');
    await query(url, `create database ${TEMPLATE_NAME}`);
    await using template = createDatabase({ kind: 'postgres', url: new URL(TEMPLATE_NAME, url).href }, 1);
    await template.runTransaction(async (transaction) => migrateSchema(transaction, await lockSchema(transaction)));
    project.provide('postgresUrl', url);
    project.provide('postgresTemplate', TEMPLATE_NAME);
  }

  async function setUpTemporal() {
    // This installs the CLI if it is missing, which requires network access.
    const cliPath = await findTemporalCli().catch((error) => console.error(error.message));
    if (!cliPath) return missingPrograms.push(TEMPORAL_CLI);
    project.provide('temporalAddress', cleanup.use(await startInMemoryTemporal()).address);
  }

  const results = await Promise.allSettled([
    hasTier('workflow', 'e2e') && setUpTemporal(),
    hasTier('e2e') && fillCompileCache(join(tempDirectory, 'compile-cache')),
    hasTier('integration', 'e2e') && setUpPostgres(),
  ]);
  // Thrown only now, so that `cleanup` includes every server that has started.
  for (const result of results) if (result.status === 'rejected') throw result.reason;
  project.provide('missingPrograms', missingPrograms);

  const servers = cleanup.move();
  return () => servers.disposeAsync();
}

/** Node.js writes its compile cache at exit, so a process that ends with SIGKILL can read it but never fills it. */
async function fillCompileCache(directory: string) {
  process.env.NODE_COMPILE_CACHE = directory;
  const imports = SERVER_MODULES.map((path) => `import '${new URL(`../../dist/src/${path}.js`, import.meta.url)}';`);
  await promisify(execFile)(process.execPath, ['--input-type=module', '--eval', imports.join('')]);
}
