import { expect, vi } from 'vitest';
import { createReconciliationJobs } from '../../../src/jobs/reconciliation.ts';
import { publishMany } from '../../support/deliveries.ts';
import { createTest } from '../../support/in-process.ts';
import { runSql } from '../../support/installation.ts';

const HOUR_MS = 3600_000;
const PAGE_SIZE = 200;
const DELIVERY_COUNT = 3 * PAGE_SIZE;

// The tests run their own jobs against a mock engine. Payhook's jobs run once, before the deliveries exist.
const test = createTest({ PAYHOOK_SWEEP_INTERVAL: '1d' }).extend({
  /** The sorted ids of `DELIVERY_COUNT` retrying deliveries. Only the last one is overdue. */
  deliveryIds: [
    async ({ payhook }, use) => {
      const merchant = await payhook.createMerchant();
      await merchant.addEndpoint('https://shop.example/hooks', { enabled: false });
      const ids = (await publishMany(payhook, merchant, DELIVERY_COUNT)).sort();
      const nextRetryAt = `case id when '${ids.at(-1)}' then ${Date.now() - HOUR_MS} else ${Date.now() + HOUR_MS} end`;
      // A disabled endpoint's deliveries are created as SKIPPED, without a workflow.
      await runSql(payhook.env, 'update endpoints set disabled_reason = null, skip_cursor = null');
      await runSql(
        payhook.env,
        `update deliveries set status = 'RETRYING', stop_reason = null, next_retry_at = ${nextRetryAt}`,
      );
      await use(ids);
    },
    { scope: 'file' },
  ],

  async reconciler({ payhook, deliveryIds }, use) {
    const runningIds = new Set(deliveryIds);
    const engine = {
      getStatus: vi.fn(async (id) => ({ kind: runningIds.has(id) ? 'running' : 'absent' })),
      signalWithStart: vi.fn(async ({ deliveryId }) => runningIds.add(deliveryId)),
      listTerminatedIds: async () => [],
    };
    const jobs = createReconciliationJobs(payhook.application.attemptDependencies.writer, engine, 30_000);
    async function runJobs(runCount = 1) {
      for (const job of Array(runCount).fill(jobs).flat()) await job.run(new AbortController().signal);
    }
    await use({ runningIds, engine, runJobs });
  },
});

test('after a restore, one run gives every delivery a workflow', async ({ reconciler: { runningIds, runJobs } }) => {
  runningIds.clear();

  await runJobs();

  expect(runningIds.size).toBe(DELIVERY_COUNT);
});

test('one run finds an overdue retry without checking all other deliveries', async ({ reconciler, deliveryIds }) => {
  const { runningIds, engine, runJobs } = reconciler;
  runningIds.delete(deliveryIds.at(-1));

  await runJobs();

  expect(runningIds.size).toBe(DELIVERY_COUNT);
  expect(engine.getStatus).toHaveBeenCalledTimes(PAGE_SIZE + 1);
});

test('successive runs scan all deliveries', async ({ reconciler: { runningIds, runJobs }, deliveryIds }) => {
  runningIds.delete(deliveryIds.at(-2));

  await runJobs(DELIVERY_COUNT / PAGE_SIZE);

  expect(runningIds.size).toBe(DELIVERY_COUNT);
});

test('the scan moves past a delivery whose start always fails, and retries it', async ({ reconciler, deliveryIds }) => {
  const { runningIds, engine, runJobs } = reconciler;
  const failingId = deliveryIds[0];
  for (const id of [failingId, deliveryIds[1], deliveryIds.at(-2)]) runningIds.delete(id);
  const startWorkflow = engine.signalWithStart.getMockImplementation();
  engine.signalWithStart.mockImplementation((labels) =>
    labels.deliveryId === failingId ? Promise.reject(new Error('Internal error')) : startWorkflow(labels),
  );

  await runJobs(DELIVERY_COUNT / PAGE_SIZE);
  expect(deliveryIds.filter((id) => !runningIds.has(id))).toEqual([failingId]);

  engine.signalWithStart.mockImplementation(startWorkflow);
  await runJobs(DELIVERY_COUNT / PAGE_SIZE + 1);
  expect(runningIds.size).toBe(DELIVERY_COUNT);
});
