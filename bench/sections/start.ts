import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expectSuccess } from '../../test/support/api.ts';
import { getCleanEnv } from '../../test/support/payhook.ts';
import { createTempDirectory, findFreePort, waitUntil } from '../../test/support/processes.ts';
import { connectTemporal, findTemporalCli } from '../../test/support/temporal.ts';
import type { BenchEnvironment } from '../environment.ts';
import { computeMedian, measureDuration, measureInterleaved, repeatOperation } from '../measure.ts';
import { type PayhookProcess, startPayhookProcess } from '../payhook-process.ts';
import { printComparison } from '../report.ts';

const CLI_COMMANDS = [
  '--help',
  'trigger payment.succeeded',
  'merchants list',
  'endpoints list',
  'events list',
  'deliveries list',
];

/** Returns the median time until Temporal's dev server responds, over `restartCount` starts on an existing database. */
async function measureTemporalRestart(restartCount: number): Promise<number> {
  const temporalCli = await findTemporalCli();
  const databasePath = join(createTempDirectory(), 'temporal.db');
  const [port, uiPort] = [await findFreePort(), await findFreePort()];
  const args = ['server', 'start-dev', '--ip', '127.0.0.1', '-p', port, '--ui-port', uiPort, '-f', databasePath];
  const [_firstStartMs, ...durations] = await repeatOperation(1 + restartCount, 1, async () => {
    await using resources = new AsyncDisposableStack();
    const server = spawn(temporalCli, args.map(String), { stdio: 'ignore' });
    const exited = once(server, 'exit');
    resources.defer(async () => void (await Promise.all([exited, server.kill('SIGINT')])));
    return await measureDuration(async () => {
      const client = await connectTemporal(`127.0.0.1:${port}`);
      await waitUntil('the default namespace', () => client.workflow.count());
      await client.connection.close();
    });
  });
  return computeMedian(durations);
}

async function compareCliStartTimes(environment: BenchEnvironment, payhook: PayhookProcess): Promise<void> {
  const sink = await environment.startSink();
  await expectSuccess(payhook.operator.asMerchant('demo').post('/v1/webhook_endpoints', { url: sink.url }));
  const env = { ...getCleanEnv(), PAYHOOK_DATA_DIR: payhook.env.PAYHOOK_DATA_DIR };
  const runNode = (...args: string[]) => promisify(execFile)(process.execPath, args, { env });
  const [emptyScriptMs, ...durations] = await measureInterleaved(environment.selectSize(9, 1), [
    () => runNode('-e', ''),
    ...CLI_COMMANDS.map((command) => () => runNode(environment.cliPath, ...command.split(' '))),
  ]);
  const baseline = { label: 'empty Node.js script', value: emptyScriptMs };
  for (const [index, command] of CLI_COMMANDS.entries()) {
    printComparison({ label: `\`payhook ${command}\``, value: durations[index], unit: 'ms', baseline });
  }
}

/** Measures the startup time of `payhook dev` with its own Temporal server, and the duration of CLI commands. */
export async function benchmarkStart(environment: BenchEnvironment): Promise<void> {
  const restartCount = environment.selectSize(5, 1);
  await using resources = new AsyncDisposableStack();
  const payhook = await startPayhookProcess(environment.cliPath, {
    PAYHOOK_TEMPORAL_PORT: String(await findFreePort()),
    PAYHOOK_TEMPORAL_UI_PORT: String(await findFreePort()),
  });
  // After SIGTERM, Payhook exits only when its Temporal server has.
  const stopGracefully = () => payhook.stopProcess('SIGTERM');
  resources.defer(stopGracefully);

  const durations = await repeatOperation(restartCount, 1, async () => {
    await stopGracefully();
    return measureDuration(payhook.startProcess);
  });
  printComparison({
    label: '`payhook dev` until ready, on an existing data directory',
    value: computeMedian(durations),
    unit: 'ms',
    baseline: { label: 'Temporal’s dev server', value: await measureTemporalRestart(restartCount) },
    target: { max: 2 },
  });
  await compareCliStartTimes(environment, payhook);
}
