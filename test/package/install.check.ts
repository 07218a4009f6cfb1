import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { getCleanEnv } from '../support/payhook.ts';
import { createTempDirectory, findFreePort, waitUntil } from '../support/processes.ts';

const CHECKOUT_DIRECTORY = fileURLToPath(new URL('../..', import.meta.url));
// Both tests install into one project, so that the second reuses its dependencies.
const projectDirectory = createTempDirectory('payhook-user');
const packageDirectory = join(projectDirectory, 'node_modules/payhook');

const runProgram = async (cwd, program, ...args) =>
  (
    await promisify(execFile)(program, args, { cwd, env: getCleanEnv() }).catch((error) => {
      throw new Error(`${error.message}\n${error.stdout}`);
    })
  ).stdout;
const installPackages = (...specs) =>
  runProgram(projectDirectory, 'npm', 'install', '--no-audit', '--prefer-offline', ...specs);
const getBinPath = (name) => join(projectDirectory, 'node_modules/.bin', name);

beforeAll(async () => {
  await runProgram(projectDirectory, 'npm', 'init', '--yes');
  await runProgram(projectDirectory, 'npm', 'pkg', 'set', 'type=module');
  const scriptPolicies = ['protobufjs=false', '@swc/core=false'];
  await runProgram(
    projectDirectory,
    'npm',
    'pkg',
    'set',
    '--json',
    ...scriptPolicies.map((policy) => `allowScripts.${policy}`),
  );
  await installPackages('typescript@7', '@types/node@26');
  cpSync(new URL('consumer.ts', import.meta.url), join(projectDirectory, 'consumer.ts'));
});

afterAll(() => rmSync(projectDirectory, { recursive: true, force: true }));

/** Starts the installed `payhook dev` with its own Temporal server, and returns its URL. */
async function startDevServer() {
  const env = { ...getCleanEnv() };
  for (const name of ['PORT', 'TEMPORAL_PORT', 'TEMPORAL_UI_PORT'])
    env[`PAYHOOK_${name}`] = String(await findFreePort());
  const child = spawn(getBinPath('payhook'), ['dev'], {
    cwd: projectDirectory,
    env,
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  const closed = once(child, 'close');
  onTestFinished(async () => void (await Promise.all([closed, child.kill()])));

  const url = `http://127.0.0.1:${env.PAYHOOK_PORT}`;
  await waitUntil('payhook dev', async () => child.exitCode !== null || (await fetch(`${url}/readyz`)).ok, 180_000);
  expect(child.exitCode).toBeNull();
  return url;
}

async function verifyInstallation() {
  expect(readdirSync(packageDirectory)).not.toContain('src');
  const url = await startDevServer();

  for (const path of ['/', '/docs']) {
    const page = await fetch(url + path);
    const [, scriptPath] = /<script[^>]* src="([^"]+)"/.exec(await page.text());
    expect((await fetch(new URL(scriptPath, page.url))).headers.get('Content-Type')).toContain('javascript');
  }

  const strictFlags = ['--strict', '--skipLibCheck', 'false', '--module', 'nodenext', '--types', 'node'];
  await runProgram(projectDirectory, getBinPath('tsc'), ...strictFlags, 'consumer.ts');
  const { operatorKey } = JSON.parse(readFileSync(join(projectDirectory, '.payhook/dev.json'), 'utf8'));
  expect(await runProgram(projectDirectory, process.execPath, 'consumer.js', url, operatorKey)).toBe(
    'payment.paid 1.50\n',
  );
  expect(await runProgram(projectDirectory, getBinPath('payhook'), 'events', 'list')).toContain('payment.paid');
}

test('a tarball install delivers an event, serves the console and has type declarations', async () => {
  await runProgram(CHECKOUT_DIRECTORY, 'npm', 'pack', '--pack-destination', projectDirectory);
  await installPackages(`./${readdirSync(projectDirectory).find((name) => name.endsWith('.tgz'))}`);
  await verifyInstallation();
});

test('a git URL install passes the same checks', async () => {
  // The repository is a snapshot of the working tree, including uncommitted files.
  const repository = join(projectDirectory, 'repository');
  const files = await runProgram(
    CHECKOUT_DIRECTORY,
    'git',
    'ls-files',
    '-z',
    '--cached',
    '--others',
    '--exclude-standard',
  );
  for (const file of files.split('\0').filter((name) => name && existsSync(join(CHECKOUT_DIRECTORY, name)))) {
    cpSync(join(CHECKOUT_DIRECTORY, file), join(repository, file));
  }
  const runGit = (...args) =>
    runProgram(repository, 'git', '-c', 'user.name=Test', '-c', 'user.email=test@localhost', ...args);
  await runGit('init');
  await runGit('add', '.');
  await runGit('commit', '--no-gpg-sign', '--message', 'Snapshot');
  for (const path of [packageDirectory, join(projectDirectory, '.payhook')])
    rmSync(path, { recursive: true, force: true });

  await installPackages(`payhook@git+${pathToFileURL(repository)}`);

  expect(readFileSync(join(projectDirectory, 'package-lock.json'), 'utf8')).toContain('"resolved": "git+file:');
  await verifyInstallation();
});
