import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { copyFile, mkdir, mkdtempDisposable, readdir, rename } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';

const CLI_VERSION = '1.7.0';
const EXECUTABLE_SUFFIX = process.platform === 'win32' ? '.exe' : '';

const runProgram = promisify(execFile);

const findOnPath = (program: string) =>
  process.env.PATH?.split(delimiter)
    .map((directory) => join(directory, program + EXECUTABLE_SUFFIX))
    .find(existsSync);

async function installFromCondaForge(micromamba: string, directory: string): Promise<string> {
  const prefix = join(directory, 'env');
  const channelArgs = ['--override-channels', '-c', 'conda-forge'];
  await runProgram(micromamba, ['create', '-y', '-q', '-p', prefix, ...channelArgs, `temporalio-cli=${CLI_VERSION}`]);
  return join(prefix, 'bin', `temporal${EXECUTABLE_SUFFIX}`);
}

/** The SDK has no download function, so this starts and stops a test server, which downloads the executable. */
async function downloadWithSdk(directory: string): Promise<string> {
  const executable = { type: 'cached-download', downloadDir: directory, version: `v${CLI_VERSION}` };
  const script = `
    require(process.argv[1]).TestWorkflowEnvironment.createLocal({ server: { executable: JSON.parse(process.argv[2]) } })
      .then((environment) => environment.teardown(), (error) => { console.error(error.message); process.exit(1); });`;
  const testingModule = createRequire(import.meta.url).resolve('@temporalio/testing');
  // In a child process, because it installs the SDK's runtime, which a process can do only once.
  await runProgram(process.execPath, ['-e', script, testingModule, JSON.stringify(executable)]);
  const [fileName = ''] = await readdir(directory);
  return join(directory, fileName);
}

/** Returns the path of the `temporal` executable. If it is not on PATH, installs it once into the user's cache. */
export async function findTemporalCli(): Promise<string> {
  const cacheDirectory = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'payhook');
  const cliPath = findOnPath('temporal') ?? join(cacheDirectory, `temporal-${CLI_VERSION}${EXECUTABLE_SUFFIX}`);
  if (existsSync(cliPath)) return cliPath;

  process.stderr.write(`Installing the Temporal CLI ${CLI_VERSION} into ${cacheDirectory}\n`);
  await mkdir(cacheDirectory, { recursive: true });
  await using temporaryDirectory = await mkdtempDisposable(join(cacheDirectory, 'install-'));
  const { path } = temporaryDirectory;
  try {
    const micromamba = findOnPath('micromamba');
    const stagedPath = join(path, 'staged');
    await copyFile(await (micromamba ? installFromCondaForge(micromamba, path) : downloadWithSdk(path)), stagedPath);
    // The rename is atomic, so a concurrent or interrupted installation never leaves a partial executable.
    await rename(stagedPath, cliPath);
    return cliPath;
  } catch (cause) {
    const reason = (cause as { stderr?: string }).stderr?.trim() || (cause as Error).message;
    throw new Error(
      `Could not install the Temporal CLI. Put \`temporal\` on PATH, or set TEMPORAL_ADDRESS.\n${reason}`,
      { cause },
    );
  }
}
