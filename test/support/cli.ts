import { spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { expect, onTestFinished } from 'vitest';
import { runCli } from '../../src/cli/program.ts';
import { CLI_PATH, getCleanEnv } from './payhook.ts';
import { createTempDirectory, waitUntil } from './processes.ts';

/** Runs the built CLI in a child process. */
function spawnCommand(args, env) {
  const child = spawn(process.execPath, [CLI_PATH, ...args], {
    env: { ...getCleanEnv(), WEBHOOK_SECRET: undefined, ...env },
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  return { child, exitCode: once(child, 'close').then(([code]) => code) };
}

/** Runs a client command in this process, and returns an object with the same interface as a child process. */
function runCommandInProcess(args, env) {
  const streams = { stdin: new PassThrough(), stdout: new PassThrough(), stderr: new PassThrough() };
  const cliProcess = Object.assign(new EventEmitter(), streams, {
    env,
    exitCode: 0,
    exit(code) {
      cliProcess.exitCode = code;
    },
    kill: (signal) => cliProcess.emit(signal),
  });
  const exitCode = runCli(args, cliProcess).then(async () => {
    await Promise.all([streams.stdout, streams.stderr].map((stream) => once(stream.end(), 'end')));
    return cliProcess.exitCode;
  });
  onTestFinished(async () => void (cliProcess.kill('SIGTERM') && (await exitCode)));
  return { child: cliProcess, exitCode };
}

function createCliRunner(launchCommand, env) {
  function start(...args) {
    // An empty data directory hides any `payhook dev` of the developer.
    const { child, exitCode } = launchCommand(args, { PAYHOOK_DATA_DIR: createTempDirectory('empty'), ...env });
    const output = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr']) {
      child[name].setEncoding('utf8').on('data', (text) => {
        output[name] += text;
      });
    }
    const result = exitCode.then((code) => ({ code, ...output }));
    return {
      child,
      result,
      /** Waits until stdout or stderr matches `pattern`, and returns the match. */
      waitForOutput: (pattern) =>
        waitUntil(`the output ${pattern}`, () => (output.stdout + output.stderr).match(pattern)),
      getJsonLines: () =>
        output.stdout
          .split('\n')
          .slice(0, -1)
          .map((line) => JSON.parse(line)),
      stop(signal = 'SIGINT') {
        child.kill(signal);
        return result;
      },
    };
  }

  function run(...args) {
    const { child, result } = start(...args);
    child.stdin.end();
    return result;
  }

  /** Runs a command with `--json`, asserts the exit code 0, and returns the parsed output. */
  async function runJson(...args) {
    const { code, stdout, stderr } = await run(...args, '--json');
    expect(code, stderr + stdout).toBe(0);
    return JSON.parse(stdout);
  }

  return { start, run, runJson };
}

/** Returns a runner that spawns the built CLI with the variables in `env`. */
export const createSpawnedCli = (env = {}) => createCliRunner(spawnCommand, env);

/** Returns a runner that executes client commands in this process, with only the variables in `env`. */
export const createCli = (env = {}) => createCliRunner(runCommandInProcess, env);

/** Returns an in-process runner that is connected to `payhook` with `apiKey`. */
export const createConnectedCli = (payhook, apiKey = payhook.operatorKey) =>
  createCli({ PAYHOOK_URL: payhook.url, PAYHOOK_API_KEY: apiKey });

export function writeTempFile(content) {
  const path = join(createTempDirectory('file'), 'input');
  writeFileSync(path, content);
  return path;
}
