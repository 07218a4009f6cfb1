// Helpers for the tests of settings, deployment files and operator tools.
import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { beforeEach } from 'vitest';
import { CLI_PATH, getCleanEnv } from './payhook.ts';
import { createTempDirectory, findProgram } from './processes.ts';
import { findTemporalCli } from './temporal.ts';

export const getProjectPath = (path) => resolve(import.meta.dirname, '../..', path);
export const readProjectFile = (path) => readFileSync(getProjectPath(path), 'utf8');

export function writeTempFile(content) {
  const path = join(createTempDirectory(), 'file');
  writeFileSync(path, content);
  return path;
}

/** Outside CI, skips each test of the enclosing suite if `program` is missing. Returns whether the tests will run. */
export function skipUnlessInstalled(program, isInstalled = Boolean(findProgram(program))) {
  const shouldRun = isInstalled || Boolean(process.env.CI);
  beforeEach(({ skip }) => skip(!shouldRun, `${program} is not installed`));
  return shouldRun;
}

/** Runs `program` until it exits, and resolves for any exit code. `options.input` is its standard input. */
export function runProgram(program, args, env = {}, options = {}) {
  return new Promise((resolve) => {
    const execOptions = { env: { ...getCleanEnv(), ...env }, timeout: 50_000, ...options };
    const child = execFile(program, args, execOptions, (_, stdout, stderr) =>
      resolve({ code: child.exitCode, stdout, stderr }),
    );
    child.stdin.on('error', () => {}).end(options.input);
  });
}

export const runPayhook = (command, env) => runProgram(process.execPath, [CLI_PATH, command], env);

/** Runs the `temporal` CLI and returns its parsed JSON output. */
export async function runTemporalCli(env, ...args) {
  const { code, stdout, stderr } = await runProgram(await findTemporalCli(), [...args, '--output', 'json'], env);
  if (code !== 0) throw new Error(stderr);
  return stdout && JSON.parse(stdout);
}

export async function listWorkflowIds(env, query) {
  const workflows = await runTemporalCli(env, 'workflow', 'list', '--query', query);
  return workflows.map(({ execution }) => execution.workflowId).sort();
}

export async function getNamespaceRetentionDays(env, namespace) {
  const { config } = await runTemporalCli(env, 'operator', 'namespace', 'describe', '--namespace', namespace);
  return Number.parseInt(config.workflowExecutionRetentionTtl, 10) / 86_400;
}

/** Returns the value of each series, keyed by its name and labels. */
export async function scrapeMetrics(payhook) {
  const { text } = await payhook.operator.get('/metrics');
  return Object.fromEntries(text.matchAll(/^([^#\s].*) (\S+)$/gm).map(([, series, value]) => [series, Number(value)]));
}
