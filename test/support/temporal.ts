import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect } from 'node:net';
import { Client, Connection } from '@temporalio/client';
import { SEARCH_ATTRIBUTES } from '../../src/domain/enums.ts';
import { findTemporalCli } from '../../src/main/dev/temporal-cli.ts';
import { startTemporalServer } from '../../src/main/dev/temporal-server.ts';
import { createTempDirectory, findFreePort, waitUntil } from './processes.ts';

export { findTemporalCli };

const DYNAMIC_CONFIG = {
  // By default no timer is shorter than a second.
  'history.timerProcessorMaxTimeShift': '10ms',
  // The rest reduces the server's background work.
  'matching.numTaskqueueReadPartitions': 1,
  'matching.numTaskqueueWritePartitions': 1,
  'worker.taskQueueScannerEnabled': false,
  'worker.historyScannerEnabled': false,
  'worker.perNamespaceWorkerCount': 0,
};

export async function connectTemporal(address: string, namespace = 'default') {
  // After a failed connection, gRPC would back off for a second.
  await waitUntil('Temporal to listen', async () => {
    const probe = connect(Number(address.split(':')[1]), '127.0.0.1');
    await once(probe, 'connect');
    return probe.destroy();
  });
  return new Client({ connection: await Connection.connect({ address }), namespace });
}

async function waitForNamespace(address: string) {
  const client = await connectTemporal(address);
  await waitUntil('the default namespace', () => client.workflow.count());
  await client.connection.close();
}

/** Starts a durable Temporal server, as `payhook dev` does. Pass a stopped server's `dataDir` and `port` to resume it. */
export async function startTemporal(options: { dataDir?: string; port?: number } = {}) {
  const { dataDir = createTempDirectory('temporal'), port = await findFreePort() } = options;
  const server = await startTemporalServer({ dataDir, port });
  await waitForNamespace(server.address);
  return { ...server, dataDir, port };
}

/** Starts a Temporal server that writes nothing to disk. `dynamicConfig` overrides the server's settings by key. */
export async function startInMemoryTemporal(dynamicConfig = {}) {
  const port = await findFreePort();
  const configValues = Object.entries({ ...DYNAMIC_CONFIG, ...dynamicConfig });
  const args = [
    ...['server', 'start-dev', '--headless', '--ip', '127.0.0.1', '--port', String(port), '--log-level', 'never'],
    ...configValues.flatMap(([key, value]) => ['--dynamic-config-value', `${key}=${JSON.stringify(value)}`]),
    ...Object.values(SEARCH_ATTRIBUTES).flatMap((name) => ['--search-attribute', `${name}=Keyword`]),
  ];
  const server = spawn(await findTemporalCli(), args, { stdio: 'ignore', env: { GOGC: '400', ...process.env } });
  const exited = once(server, 'exit');
  const stop = async () => void (server.kill('SIGKILL') && (await exited));

  const address = `127.0.0.1:${port}`;
  await waitForNamespace(address).catch(async (error) => {
    await stop();
    throw error;
  });
  return { address, [Symbol.asyncDispose]: stop };
}

export const fetchHistoryEvents = async (workflow) => (await workflow.fetchHistory()).events;

/** Waits until the last event of `workflow`, a handle, is the start of a timer. Returns the workflow's description. */
export async function waitForTimer(workflow) {
  await waitUntil(
    `a timer of ${workflow.workflowId}`,
    async () => (await fetchHistoryEvents(workflow)).at(-1).timerStartedEventAttributes,
  );
  return workflow.describe();
}

/** Waits until `workflow`, a handle, has closed. Returns the name of its status. */
export const waitForClose = (workflow) =>
  waitUntil(`${workflow.workflowId} to close`, async () => {
    const { status } = await workflow.describe();
    return status.name !== 'RUNNING' && status.name;
  });

/** Waits until `workflow`, a handle, has a pending activity that satisfies `predicate`. Returns that activity. */
export const waitForPendingActivity = (workflow, predicate) =>
  waitUntil(`a pending activity of ${workflow.workflowId}`, async () =>
    (await workflow.describe()).raw.pendingActivities.find(predicate),
  );
