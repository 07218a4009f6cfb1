import { randomUUID } from 'node:crypto';
import { describe, expect } from 'vitest';
import { expectSuccess } from '../../support/api.ts';
import {
  createDelivery,
  getAttemptNumbers,
  replayDelivery,
  respondWithRetryAfter,
  sendResponse,
} from '../../support/deliveries.ts';
import { runSql } from '../../support/installation.ts';
import { waitUntil } from '../../support/processes.ts';
import { fetchHistoryEvents, waitForPendingActivity, waitForTimer } from '../../support/temporal.ts';
import { test } from '../shared-server.ts';

/** Reruns `workflow` from its start, as `temporal workflow reset --type FirstWorkflowTask` does. */
async function resetWorkflow(temporal, workflow) {
  const events = await fetchHistoryEvents(workflow);
  await temporal.workflowService.resetWorkflowExecution({
    namespace: 'default',
    workflowExecution: { workflowId: workflow.workflowId },
    workflowTaskFinishEventId: events.find((event) => event.workflowTaskCompletedEventAttributes).eventId,
    requestId: randomUUID(),
  });
}

/** Occupies the only slot of the endpoint with another delivery. Returns its request, which is in flight. */
async function saturateEndpoint(merchant, receiver, endpointPath) {
  await expectSuccess(merchant.patch(endpointPath, { max_concurrency: 1 }));
  receiver.respond('hang', 200);
  await merchant.publish();
  return receiver.waitForRequest(2);
}

describe.concurrent('a workflow', () => {
  test('that is reset keeps its retry time, and repeats no POST', async ({
    merchant,
    receiver,
    temporal,
    retrying,
  }) => {
    const { id, workflow, runId, next_retry_at } = retrying;
    const before = await merchant.getDelivery(id);

    await resetWorkflow(temporal, workflow);

    expect((await waitForTimer(workflow)).runId).not.toBe(runId);
    expect(await workflow.query('status')).toMatchObject({ attempts: 1, next_retry_at });
    expect(await merchant.getDelivery(id)).toEqual(before);
    await replayDelivery(merchant, id);
    await merchant.waitForDelivery(id, 'SUCCESS');
    expect(getAttemptNumbers(receiver)).toEqual([1, 2]);
  });

  test('that is deleted is restarted with the same retry time', async ({ receiver, temporal, retrying }) => {
    const { id: workflowId, workflow, runId, next_retry_at } = retrying;

    await temporal.workflowService.deleteWorkflowExecution({ namespace: 'default', workflowExecution: { workflowId } });

    await waitUntil('a new run', async () => (await workflow.describe()).runId !== runId);
    await waitForTimer(workflow);
    expect(await workflow.query('status')).toMatchObject({ attempts: 1, next_retry_at });
    expect(getAttemptNumbers(receiver)).toEqual([1]);
  });

  test('completes without a POST when its event is erased', async ({ payhook, receiver, retrying }) => {
    await expectSuccess(payhook.operator.delete(`/v1/events/${retrying.eventId}`));

    expect(await retrying.workflow.result()).toMatchObject({ status: 'CANCELLED' });
    expect(getAttemptNumbers(receiver)).toEqual([1]);
  });

  test('completes without a POST when a restored database lacks it', async ({ payhook, receiver, retrying }) => {
    await runSql(payhook.env, `delete from deliveries where id = '${retrying.id}'`);
    await retrying.workflow.signal('replay');

    expect(await retrying.workflow.result()).toMatchObject({ status: 'CANCELLED' });
    expect(getAttemptNumbers(receiver)).toEqual([1]);
  });
});

describe.concurrent('a person’s termination', () => {
  test('during the first POST cancels the delivery', async ({ merchant, receiver, temporal }) => {
    receiver.respond('hang');
    const { id } = await createDelivery(merchant, receiver.url);
    const request = await receiver.waitForRequest();

    await temporal.workflow.getHandle(id).terminate();
    respondWithRetryAfter(request);

    await merchant.waitForDelivery(id, { status: 'CANCELLED', attempts: 1 });
    expect(getAttemptNumbers(receiver)).toEqual([1]);
  });

  test('drops a pending replay', async ({ payhook, merchant, receiver, retrying }) => {
    const blockingRequest = await saturateEndpoint(merchant, receiver, retrying.endpointPath);
    await replayDelivery(merchant, retrying.id);

    await retrying.workflow.terminate();
    sendResponse(blockingRequest, 200);

    await merchant.waitForDelivery(retrying.id, 'CANCELLED');
    expect(await runSql(payhook.env, `select 1 from outbox where delivery_id = '${retrying.id}'`)).toEqual([]);
    expect((await retrying.workflow.describe()).runId).toBe(retrying.runId);
    expect(getAttemptNumbers(receiver)).toEqual([1, 1]);
  });

  test('does not drop a replay that is requested after it', async ({ merchant, receiver, retrying }) => {
    await retrying.workflow.terminate();
    await replayDelivery(merchant, retrying.id);

    await merchant.waitForDelivery(retrying.id, 'SUCCESS');
    expect(getAttemptNumbers(receiver)).toEqual([1, 2]);
  });
});

describe.concurrent('a delivery that has succeeded is not sent again', () => {
  test('when its workflow is reset', async ({ receiver, temporal, succeeded }) => {
    await resetWorkflow(temporal, succeeded.workflow);

    expect(await succeeded.workflow.result()).toMatchObject({ status: 'SUCCESS', attempts: 1 });
    expect(getAttemptNumbers(receiver)).toEqual([1]);
  });

  test('when its outbox entry is dispatched again', async ({ expect, payhook, merchant, receiver, succeeded }) => {
    const { id, endpoint } = succeeded;
    await runSql(
      payhook.env,
      `insert into outbox (delivery_id, endpoint_id, priority, may_have_workflow, queued_at)
       values ('${id}', '${endpoint.id}', 1, 0, 0)`,
    );

    await expect.poll(() => runSql(payhook.env, `select 1 from outbox where delivery_id = '${id}'`)).toEqual([]);
    expect(await merchant.getDelivery(id)).toMatchObject({ status: 'SUCCESS', attempts: 1 });
    expect(getAttemptNumbers(receiver)).toEqual([1]);
  });

  test('when a second workflow is started', async ({ payhook, receiver, temporal, succeeded }) => {
    const options = { workflowId: succeeded.id, taskQueue: payhook.env.PAYHOOK_TASK_QUEUE };

    expect(await temporal.workflow.execute('deliverWebhook', options)).toMatchObject({ status: 'SUCCESS' });
    expect(getAttemptNumbers(receiver)).toEqual([1]);
  });
});

test.concurrent('a slow POST sends heartbeats, and a rerun of its activity fails without waiting for it', async ({
  merchant,
  receiver,
  temporal,
  retrying: { id, workflow },
}) => {
  receiver.respond('hang');
  await replayDelivery(merchant, id);
  const request = await receiver.waitForRequest(2);

  // A heartbeat, and not the activity's start, sets this time to a later one.
  const { activityId, activityOptions } = await waitForPendingActivity(
    workflow,
    (activity) => Number(activity.lastHeartbeatTime?.seconds) > Number(activity.lastStartedTime.seconds),
  );
  expect(Number(activityOptions.startToCloseTimeout.seconds)).toBeGreaterThan(60);
  // Temporal reruns a failed activity, as it does after a timeout.
  await temporal.activity.fail({ workflowId: id, activityId }, new Error('Simulated timeout'));
  await waitForPendingActivity(
    workflow,
    (activity) => activity.lastFailure?.applicationFailureInfo?.type === 'AttemptInFlight',
  );

  sendResponse(request, 200);
  expect(await workflow.result()).toMatchObject({ status: 'SUCCESS', attempts: 2 });
  expect(getAttemptNumbers(receiver)).toEqual([1, 2]);
});
