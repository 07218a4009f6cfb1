import { expect } from 'vitest';
import { createDelivery, createRetryingDelivery, replayDelivery } from '../../support/deliveries.ts';
import { test } from '../../support/fixtures.ts';
import { proxyAddress } from '../../support/installation.ts';
import { shouldSkipSquid, startSquid } from '../../support/network/squid.ts';
import { waitUntil } from '../../support/processes.ts';
import {
  connectTemporal,
  fetchHistoryEvents,
  startInMemoryTemporal,
  waitForPendingActivity,
  waitForTimer,
} from '../../support/temporal.ts';

test('neither an egress proxy outage nor Temporal’s history limit cancels a delivery', async ({
  launch,
  receiver,
  onTestFinished,
  skip,
}) => {
  skip(shouldSkipSquid(), 'squid is not installed');
  const squid = await startSquid();
  onTestFinished(squid.stop);
  const egressProxy = await proxyAddress(squid.url.href, onTestFinished);
  await using server = await startInMemoryTemporal({ 'limit.historyCount.error': 24 });
  const temporal = await connectTemporal(server.address);
  onTestFinished(() => temporal.connection.close());
  const payhook = await launch({
    TEMPORAL_ADDRESS: server.address,
    PAYHOOK_EGRESS_PROXY: egressProxy.address,
    PAYHOOK_SWEEP_INTERVAL: '200ms',
  });

  // During the outage the activity is retried, and the history does not grow.
  egressProxy.dropConnections();
  const merchant = await payhook.createMerchant();
  const { id } = await createDelivery(merchant, receiver.url);
  const workflow = temporal.workflow.getHandle(id);
  await waitForPendingActivity(workflow, Boolean);
  const eventCount = (await fetchHistoryEvents(workflow)).length;
  await waitForPendingActivity(workflow, ({ attempt }) => attempt >= 3);
  expect(await fetchHistoryEvents(workflow)).toHaveLength(eventCount);
  expect(await merchant.getDelivery(id)).toMatchObject({ status: 'PENDING', attempts: 0 });
  egressProxy.restoreConnections();
  expect(await merchant.waitForDelivery(id, 'SUCCESS')).toMatchObject({ attempts: 1 });

  // Signals make a history exceed the limit. Temporal terminates that run, and Payhook starts another.
  const otherMerchant = await payhook.createMerchant();
  const retrying = await createRetryingDelivery(otherMerchant, receiver);
  const latestRun = temporal.workflow.getHandle(retrying.id);
  const firstRun = temporal.workflow.getHandle(retrying.id, (await waitForTimer(latestRun)).runId);
  const termination = await waitUntil('the termination', async () => {
    const lastEvent = (await fetchHistoryEvents(firstRun)).at(-1);
    if (lastEvent.timerStartedEventAttributes) await firstRun.signal('wake');
    return lastEvent.workflowExecutionTerminatedEventAttributes;
  });
  expect(termination).toMatchObject({ identity: 'history-service', reason: expect.stringContaining('exceeds limit') });
  expect((await waitForTimer(latestRun)).status.name).toBe('RUNNING');
  const { next_retry_at } = retrying;
  expect(await otherMerchant.getDelivery(retrying.id)).toMatchObject({ status: 'RETRYING', next_retry_at });
  await replayDelivery(otherMerchant, retrying.id);
  expect(await otherMerchant.waitForDelivery(retrying.id, 'SUCCESS')).toMatchObject({ attempts: 2 });
});
