import { randomUUID } from 'node:crypto';
import { mock } from 'node:test';
import { activityInfo } from '@temporalio/activity';
import { Client } from '@temporalio/client';
import { NativeConnection, Worker } from '@temporalio/worker';
import { test as base, describe, expect, inject } from 'vitest';
import { waitUntil } from '../support/processes.ts';
import { fetchHistoryEvents, waitForClose, waitForPendingActivity, waitForTimer } from '../support/temporal.ts';
import { installSilentRuntime, workflowBundle } from '../support/worker-runtime.ts';

const HOUR_MS = 3600_000;
const PENDING = { status: 'PENDING', stop_reason: null, attempts: 0, response_code: null, next_retry_at: null };
const RETRYING = { ...PENDING, status: 'RETRYING', attempts: 1, response_code: 500, next_retry_at: '2030-01-01' };
const SUCCESS = { ...PENDING, status: 'SUCCESS', attempts: 2, response_code: 200 };
const CANCELLED = { ...RETRYING, status: 'CANCELLED', next_retry_at: null };

// Implementations of the `attempt` activity.
const returnSuccess = () => ({ state: SUCCESS, wakeAt: null });
const returnNoDelivery = () => null;
const scheduleRetry =
  (delayMs = HOUR_MS) =>
  ({ now }) => ({ state: RETRYING, wakeAt: now + delayMs });
const throwError = () => Promise.reject(new Error('The database is unavailable.'));

function createBlockedAttempt() {
  const [start, result] = [Promise.withResolvers(), Promise.withResolvers()];
  function run() {
    start.resolve();
    return result.promise;
  }
  return { run, started: start.promise, resolve: result.resolve };
}

const test = base.extend({
  /** Starts `deliverWebhook` with one mock implementation for each `attempt` call. The last one is repeated. */
  startWorkflow: [
    // biome-ignore lint/correctness/noEmptyPattern: Vitest parses a fixture's dependencies from this pattern
    async ({}, use) => {
      await installSilentRuntime();
      const mocksByWorkflowId = new Map();
      const getMocks = () => mocksByWorkflowId.get(activityInfo().workflowExecution.workflowId);
      const activities = {
        attempt: async (input) => getMocks().attempt(input),
        cancel: async () => getMocks().cancel(),
      };
      const connection = await NativeConnection.connect({ address: inject('temporalAddress') });
      const client = new Client({ connection });
      const taskQueue = randomUUID();
      const worker = await Worker.create({ connection, taskQueue, workflowBundle, activities });

      async function startWorkflow(...implementations) {
        const calls = [];
        function attempt(input) {
          const callCount = calls.push({ ...input, isLocal: activityInfo().isLocal });
          return (implementations[callCount - 1] ?? implementations.at(-1))(input);
        }
        // Not `vi.fn`, whose calls Vitest clears whenever a concurrent test starts.
        const cancel = mock.fn(async () => CANCELLED);
        const workflowId = `dlv_${randomUUID()}`;
        mocksByWorkflowId.set(workflowId, { attempt, cancel });
        return { workflow: await client.workflow.start('deliverWebhook', { workflowId, taskQueue }), calls, cancel };
      }
      await worker.runUntil(() => use(startWorkflow));
      await connection.close();
    },
    { scope: 'file' },
  ],
});

describe.concurrent('attempts', () => {
  test('a first attempt that succeeds is a local activity in one workflow task', async ({ startWorkflow }) => {
    const { workflow, calls } = await startWorkflow(returnSuccess);

    expect(await workflow.result()).toEqual(SUCCESS);
    expect(calls).toEqual([{ now: expect.any(Number), bareReplays: 0, isLocal: true }]);
    const events = await fetchHistoryEvents(workflow);
    expect(events.filter((event) => event.workflowTaskCompletedEventAttributes)).toHaveLength(1);
  });

  test.for([300, -HOUR_MS])('a retry with wakeAt in %i ms is a remote activity', async (delayMs, { startWorkflow }) => {
    const { workflow, calls } = await startWorkflow(scheduleRetry(delayMs), returnSuccess);

    expect(await workflow.result()).toEqual(SUCCESS);
    expect(calls).toMatchObject([{ isLocal: true }, { isLocal: false }]);
    expect(calls[1].now).toBeGreaterThanOrEqual(calls[0].now + delayMs);
  });

  test('a failed local activity falls back to a remote one, whose retries add no event', async ({ startWorkflow }) => {
    const blocked = createBlockedAttempt();
    const { workflow, calls } = await startWorkflow(throwError, throwError, throwError, blocked.run);
    await waitForPendingActivity(workflow, Boolean);
    const eventsBeforeRetries = await fetchHistoryEvents(workflow);

    await blocked.started;
    expect(await fetchHistoryEvents(workflow)).toHaveLength(eventsBeforeRetries.length);
    blocked.resolve(returnSuccess());
    expect(await workflow.result()).toEqual(SUCCESS);
    expect(calls.map(({ isLocal }) => isLocal)).toEqual([true, false, false, false]);
  });

  test.for([
    ['local', [returnNoDelivery]],
    ['remote', [throwError, returnNoDelivery]],
  ])('an unknown id in the first %s activity fails the workflow', async ([, implementations], { startWorkflow }) => {
    const { workflow } = await startWorkflow(...implementations);

    await expect(workflow.result()).rejects.toMatchObject({
      cause: { type: 'UnknownDelivery', message: expect.stringContaining(`with the id "${workflow.workflowId}"`) },
    });
  });

  test('a delivery that is erased during a timer completes as CANCELLED', async ({ startWorkflow }) => {
    const { workflow, cancel } = await startWorkflow(scheduleRetry(1), returnNoDelivery);

    expect(await workflow.result()).toEqual(CANCELLED);
    expect(cancel.mock.callCount()).toBe(0);
  });
});

describe.concurrent('signals', () => {
  test.for([
    { signal: 'wake', args: [], bareReplays: 0 },
    { signal: 'replay', args: [{ number: 1 }], bareReplays: 0 },
    { signal: 'replay', args: [], bareReplays: 1 },
    { signal: 'replay', args: [null], bareReplays: 1 },
  ])('$signal with $args interrupts the timer', async ({ signal, args, bareReplays }, { startWorkflow }) => {
    const { workflow, calls } = await startWorkflow(scheduleRetry(), returnSuccess);
    await waitForTimer(workflow);

    await workflow.signal(signal, ...args);

    expect(await workflow.result()).toEqual(SUCCESS);
    expect(calls).toMatchObject([{ bareReplays: 0 }, { bareReplays }]);
  });

  test.for([1, 2])('signals during call %i cause exactly one more call', async (callNumber, { startWorkflow }) => {
    const blocked = createBlockedAttempt();
    const earlierCalls = Array(callNumber - 1).fill(scheduleRetry(1));
    const { workflow, calls } = await startWorkflow(...earlierCalls, blocked.run, returnSuccess);
    await blocked.started;

    await workflow.signal('replay');
    await workflow.signal('replay');
    blocked.resolve(returnSuccess());

    expect(await workflow.result()).toEqual(SUCCESS);
    expect(calls.at(-1).bareReplays).toBe(2);
    expect(calls).toHaveLength(callNumber + 1);
  });
});

describe.concurrent('the status query', () => {
  test('returns PENDING before the first result, and then the latest result', async ({ startWorkflow }) => {
    const blocked = createBlockedAttempt();
    const { workflow } = await startWorkflow(throwError, blocked.run, returnSuccess);
    await blocked.started;
    expect(await workflow.query('status')).toEqual(PENDING);

    blocked.resolve({ state: RETRYING, wakeAt: Date.now() + HOUR_MS });
    await waitForTimer(workflow);
    expect(await workflow.query('status')).toEqual(RETRYING);

    await workflow.signal('wake');
    await workflow.result();
    expect(await workflow.query('status')).toEqual(SUCCESS);
  });
});

describe.concurrent('cancellation', () => {
  test.for([
    ['CANCELLED', CANCELLED, CANCELLED],
    ['SUCCESS', SUCCESS, SUCCESS],
    ['null', null, CANCELLED],
  ])('during a timer reports the cancel activity’s result %s', async ([, result, expected], { startWorkflow }) => {
    const { workflow, calls, cancel } = await startWorkflow(scheduleRetry());
    cancel.mock.mockImplementationOnce(throwError, 0);
    cancel.mock.mockImplementationOnce(() => result, 1);
    await waitForTimer(workflow);

    await workflow.cancel();

    expect(await waitForClose(workflow)).toBe('CANCELLED');
    expect(await workflow.query('status')).toEqual(expected);
    expect([calls.length, cancel.mock.callCount()]).toEqual([1, 2]);
  });

  test('during the retries of a failing activity runs the cancel activity', async ({ startWorkflow }) => {
    const { workflow, cancel } = await startWorkflow(throwError);
    await waitForPendingActivity(workflow, ({ attempt }) => attempt > 1);

    await workflow.cancel();

    expect(await waitForClose(workflow)).toBe('CANCELLED');
    expect(cancel.mock.callCount()).toBe(1);
  });
});

test.concurrent('a large history continues as new, and loses no signal', async ({ startWorkflow }) => {
  const blocked = createBlockedAttempt();
  const retry = scheduleRetry();
  const { workflow, calls } = await startWorkflow(scheduleRetry(1), blocked.run, retry, retry, returnSuccess);
  await blocked.started;

  // Temporal suggests continue-as-new from 4 MiB of history.
  for (let index = 0; index < 3; index++) await workflow.signal('wake', 'x'.repeat(1_500_000));
  await workflow.signal('replay');
  blocked.resolve({ state: RETRYING, wakeAt: Date.now() + HOUR_MS });
  await waitUntil('the first call of the next run', () => calls.length === 4);

  expect((await waitForTimer(workflow)).runId).not.toBe(workflow.firstExecutionRunId);
  expect(calls.slice(2)).toMatchObject([
    { bareReplays: 1, isLocal: false },
    { bareReplays: 0, isLocal: true },
  ]);
  expect(await workflow.query('status')).toEqual(RETRYING);
  await workflow.signal('wake');
  expect(await workflow.result()).toEqual(SUCCESS);
});
