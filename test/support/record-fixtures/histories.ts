import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { historyToJSON } from '@temporalio/common/lib/proto-utils';
import { proxyAddress } from '../installation.ts';
import { startSquid } from '../network/squid.ts';
import { startPayhook } from '../payhook.ts';
import { waitUntil } from '../processes.ts';
import { startReceiver } from '../receiver.ts';
import { connectTemporal } from '../temporal.ts';
import { WORKFLOW_PATHS } from './workflow-paths.ts';

const TASK_QUEUE = 'payhook';

/** Returns `history` as JSON with one event per line, without process ids, host names and file paths. */
function serializeHistory(history) {
  function anonymizeField(name, value) {
    if (name === 'stackTrace') return undefined;
    if (name === 'identity') return 'worker';
    // The name of a sticky task queue starts with the worker's identity.
    return value?.kind === 'TASK_QUEUE_KIND_STICKY' ? { ...value, name: 'worker' } : value;
  }
  const { events } = JSON.parse(historyToJSON(history), anonymizeField);
  return `{"events":[\n${events.map((event) => JSON.stringify(event)).join(',\n')}\n]}\n`;
}

/** Writes the history of each of `WORKFLOW_PATHS` to `outputDirectory`. */
export async function recordHistories(outputDirectory: string, temporalAddress: string) {
  await using cleanup = new AsyncDisposableStack();
  const client = await connectTemporal(temporalAddress);
  cleanup.defer(() => client.connection.close());
  const squid = await startSquid();
  cleanup.defer(squid.stop);
  const egressProxy = await proxyAddress(squid.url.href, (close) => cleanup.defer(close));
  const payhook = await startPayhook({
    TEMPORAL_ADDRESS: temporalAddress,
    PAYHOOK_TASK_QUEUE: TASK_QUEUE,
    PAYHOOK_EGRESS_PROXY: egressProxy.address,
    PAYHOOK_RETRY_SCHEDULE: '1s,1s',
    PAYHOOK_TIMEOUT: '60s',
  });
  cleanup.defer(() => payhook.stop('SIGKILL'));
  mkdirSync(join(outputDirectory, 'histories'));

  for (const [name, runPath] of Object.entries(WORKFLOW_PATHS)) {
    const [merchant, receiver] = await Promise.all([payhook.createMerchant(), startReceiver()]);
    cleanup.defer(receiver.close);
    const endpoint = await merchant.addEndpoint(receiver.url);
    async function startDelivery(...responseSpecs) {
      receiver.respond(...responseSpecs);
      const { deliveryId } = await merchant.publish();
      const { runId } = await waitUntil('the workflow', () => client.workflow.getHandle(deliveryId).describe());
      return client.workflow.getHandle(deliveryId, runId);
    }

    const { operator } = payhook;
    const context = { client, taskQueue: TASK_QUEUE, egressProxy, operator, merchant, endpoint, receiver };
    const run = await runPath({ ...context, startDelivery });
    writeFileSync(join(outputDirectory, 'histories', `${name}.json`), serializeHistory(await run.fetchHistory()));
    console.log(`Recorded the history ${name}`);
  }
}
