import { execFile, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync } from 'node:fs';
import { basename, delimiter, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import Database from 'better-sqlite3';
import { createTempDirectory } from '../../support/processes.ts';

const canRun = (program, ...args) => spawnSync(program, args).status === 0;

/** Checks every python3 on PATH, because a version manager's often comes first and lacks the system's packages. */
function findPythonWithFlask() {
  const { PYTHON, PATH } = process.env;
  const candidates = PYTHON ? [PYTHON] : PATH.split(delimiter).map((directory) => join(directory, 'python3'));
  return candidates.find((candidate) => canRun(candidate, '-c', 'import flask'));
}

function selectIds(databasePath, table) {
  const database = new Database(databasePath, { readonly: true });
  const ids = database.prepare(`SELECT id FROM ${table}`).pluck().all();
  database.close();
  return ids;
}

/** `findRuntime` returns the program that runs or builds the example, or a falsy value if it is not installed. */
export const EXAMPLES = {
  node: {
    requirement: 'Node.js',
    findRuntime: () => process.execPath,
    serveArgs: ['server.ts'],
    readStoredIds: (storePath) => selectIds(storePath, 'handled_events'),
  },
  python: {
    requirement: 'python3 with Flask',
    findRuntime: findPythonWithFlask,
    serveArgs: ['-B', '-m', 'flask', 'run', '--port', '0'],
    vectorCheckArgs: ['-B', 'check_vectors.py'],
    readStoredIds: (storePath) => selectIds(storePath, 'inbox'),
  },
  php: {
    requirement: 'php with pdo_sqlite',
    findRuntime: () => canRun('php', '--ri', 'pdo_sqlite') && 'php',
    // Without a php.ini, display_errors is enabled and an uncaught error responds with 200.
    serveArgs: ['-d', 'display_errors=1', '-S', '127.0.0.1:0', 'webhooks.php'],
    vectorCheckArgs: ['check-vectors.php'],
    readStoredIds: (storePath) => selectIds(storePath, 'inbox'),
  },
  go: {
    requirement: 'go',
    findRuntime: () => canRun('go', 'version') && 'go',
    getBuildArgs: (outputPath) => ['build', '-buildvcs=false', '-o', outputPath, './cmd/receiver'],
    serveArgs: [],
    vectorCheckArgs: ['test', '-count=1', '-vet=off', '-v', '.'],
    readStoredIds: (storePath) => readdirSync(storePath).map((fileName) => basename(fileName, '.json')),
  },
};

/** Builds the example in `examples/<name>` if it is compiled. Returns undefined if its runtime is not installed. */
export async function prepareExample(name) {
  const { findRuntime, getBuildArgs, serveArgs, vectorCheckArgs, readStoredIds } = EXAMPLES[name];
  const runtime = findRuntime();
  if (!runtime) return undefined;
  const cwd = resolve('examples', name);
  const execRuntime = (args) => promisify(execFile)(runtime, args, { cwd });
  const program = getBuildArgs ? join(createTempDirectory(name), 'receiver') : runtime;
  if (getBuildArgs) await execRuntime(getBuildArgs(program));

  return {
    checkVectors: () => execRuntime(vectorCheckArgs),
    async startReceiver(env) {
      const storePath = join(createTempDirectory('store'), 'events');
      const defaults = { PORT: '0', WEBHOOK_SECRET: '', WEBHOOK_OLD_SECRET: '', WEBHOOK_STORE: storePath };
      const server = await spawnServer(program, serveArgs, { cwd, env: { ...process.env, ...defaults, ...env } });
      return { ...server, storePath, readStoredIds: () => (existsSync(storePath) ? readStoredIds(storePath) : []) };
    },
  };
}

/** Spawns `program` and resolves when it prints its address. Disposing of the result terminates the process. */
function spawnServer(program, args, options) {
  const child = spawn(program, args, options);
  const closed = once(child, 'close');
  const stopServer = async () => void (await Promise.all([closed, child.kill()]));

  const { promise, resolve, reject } = Promise.withResolvers();
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.on('data', (chunk) => {
      output += chunk;
      const origin = /http:\/\/127\.0\.0\.1:\d+(?=\D)/.exec(output)?.[0];
      if (origin) resolve({ url: `${origin}/webhooks`, [Symbol.asyncDispose]: stopServer });
    });
  }
  closed.then(() => reject(new Error(`${program} exited before listening:\n${output}`)), reject);
  return promise;
}
