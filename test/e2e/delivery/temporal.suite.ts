import { randomUUID } from 'node:crypto';
import { describe, expect, inject } from 'vitest';
import { expectSuccess } from '../../support/api.ts';
import {
  createDelivery,
  createRetryingDelivery,
  getAttemptNumbers,
  getTriggers,
  replayDelivery,
  sendResponse,
  waitForWorkflowClose,
} from '../../support/deliveries.ts';
import { runTemporalCli } from '../../support/operations.ts';
import { waitUntil } from '../../support/processes.ts';
import { test } from '../shared-server.ts';

/** Runs `temporal workflow` with `args`, as an operator does. Returns its parsed JSON output. */
const runWorkflowCommand = (...args: string[]) =>
  runTemporalCli({ TEMPORAL_ADDRESS: inject('temporalAddress') }, 'workflow', ...args);

const signalWithStart = ({ env }, id: string) =>
  runWorkflowCommand(
    ...['signal-with-start', '-w', id, '--type', 'deliverWebhook'],
    ...['--task-queue', env.PAYHOOK_TASK_QUEUE, '--signal-name', 'replay'],
  );

describe.concurrent('with Temporal’s CLI and client', () => {
  test('each replay signal makes one extra attempt', async ({ payhook, merchant, receiver }) => {
    const { id, next_retry_at } = await createRetryingDelivery(merchant, receiver);
    receiver.respond(500, 200);

    await runWorkflowCommand('signal', '-w', id, '--name', 'replay');
    expect(await merchant.waitForDelivery(id, { attempts: 2 })).toMatchObject({ status: 'RETRYING', next_retry_at });
    await signalWithStart(payhook, id);
    expect(getTriggers(await merchant.waitForDelivery(id, 'SUCCESS'))).toEqual(['scheduled', 'replay', 'replay']);
  });

  test('signal-with-start replays a terminal delivery, repeatedly', async ({
    temporal,
    payhook,
    merchant,
    receiver,
  }) => {
    const { id } = await createDelivery(merchant, receiver.url);

    for (const attempts of [2, 3]) {
      await waitForWorkflowClose(temporal, id);
      await signalWithStart(payhook, id);
      await merchant.waitForDelivery(id, { status: 'SUCCESS', attempts });
    }
    await waitForWorkflowClose(temporal, id);
    expect(getAttemptNumbers(receiver)).toEqual([1, 2, 3]);
  });

  test('a delivery that has no workflow can be replayed', async ({ payhook, merchant, receiver }) => {
    const { id, endpointPath } = await createDelivery(merchant, receiver.url, { enabled: false });
    await expectSuccess(merchant.patch(endpointPath, { enabled: true }));
    await signalWithStart(payhook, id);

    expect(getTriggers(await merchant.waitForDelivery(id, 'SUCCESS'))).toEqual(['replay']);
  });

  test('a signal sends nothing to a disabled endpoint', async ({ temporal, payhook, merchant, receiver }) => {
    const { id } = await createDelivery(merchant, receiver.url, { enabled: false });
    await signalWithStart(payhook, id);

    await waitForWorkflowClose(temporal, id);
    expect(await merchant.getDelivery(id)).toMatchObject({ status: 'SKIPPED', attempts: 0 });
  });

  test('a signal during the first POST repeats no attempt and is not lost', async ({
    temporal,
    merchant,
    receiver,
  }) => {
    receiver.respond('hang', 200);
    const { id } = await createDelivery(merchant, receiver.url);
    const first = await receiver.waitForRequest();
    await temporal.workflow.getHandle(id).signal('replay');
    sendResponse(first, 200);

    await merchant.waitForDelivery(id, { status: 'SUCCESS', attempts: 2 });
    await waitForWorkflowClose(temporal, id);
    expect(getAttemptNumbers(receiver)).toEqual([1, 2]);
  });

  test('signals that race with the workflow’s close each cause one attempt', async ({
    temporal,
    payhook,
    merchant,
    receiver,
  }) => {
    const { id } = await createDelivery(merchant, receiver.url);
    const options = { workflowId: id, taskQueue: payhook.env.PAYHOOK_TASK_QUEUE, signal: 'replay' };

    for (let count = 1; count <= 10; count++) {
      await receiver.waitForRequest(count);
      await temporal.workflow.signalWithStart('deliverWebhook', options);
    }
    await merchant.waitForDelivery(id, { status: 'SUCCESS', attempts: 11 });
    await waitForWorkflowClose(temporal, id);
    expect(getAttemptNumbers(receiver)).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]);
  });

  test('a mistyped id fails its workflow with a message that names it', async ({ temporal, payhook }) => {
    const id = `dlv_${randomUUID()}`;
    await signalWithStart(payhook, id);

    const failure = await temporal.workflow
      .getHandle(id)
      .result()
      .catch((error) => error.cause);
    expect(failure.message).toContain(`There is no delivery with the id "${id}"`);
  });

  test.for(['cancel', 'terminate'])(
    '%s cancels a delivery, which can be replayed',
    async (command, { temporal, merchant, receiver }) => {
      const { id } = await createRetryingDelivery(merchant, receiver);
      await runWorkflowCommand(command, '-w', id);

      expect(await merchant.waitForDelivery(id, 'CANCELLED')).toMatchObject({ attempts: 1, next_retry_at: null });
      expect(await waitForWorkflowClose(temporal, id)).toMatch(/CANCELLED|TERMINATED/);
      await replayDelivery(merchant, id);
      expect(await merchant.waitForDelivery(id, 'SUCCESS')).toMatchObject({ attempts: 2 });
      expect(getAttemptNumbers(receiver)).toEqual([1, 2]);
    },
  );

  test.for([
    ['cancel', 1],
    ['cancel', 2],
    ['terminate', 1],
    ['terminate', 2],
  ])(
    '%s during attempt %i does not overwrite its 2xx',
    async ([command, attempts], { temporal, merchant, receiver }) => {
      receiver.respond(...Array(attempts - 1).fill(500), 'hang');
      const { id } = await createDelivery(merchant, receiver.url);
      const request = await receiver.waitForRequest(attempts);
      const handle = temporal.workflow.getHandle(id);
      await handle[command]();
      sendResponse(request, 200);

      await waitForWorkflowClose(temporal, id);
      expect(await merchant.waitForDelivery(id, { attempts })).toMatchObject({ status: 'SUCCESS' });
      if (command === 'cancel') expect(await handle.query('status')).toMatchObject({ status: 'SUCCESS', attempts });
    },
  );

  test('the status query returns the state of a retrying delivery, and of a cancelled one', async ({
    temporal,
    merchant,
    receiver,
  }) => {
    const { id, next_retry_at } = await createRetryingDelivery(merchant, receiver);
    const handle = temporal.workflow.getHandle(id);
    await waitUntil('the workflow to receive the result', async () => (await handle.query('status')).attempts === 1);

    const { queryResult } = await runWorkflowCommand('query', '-w', id, '--name', 'status');
    expect(queryResult).toEqual([
      { status: 'RETRYING', stop_reason: null, attempts: 1, response_code: 503, next_retry_at },
    ]);
    await handle.cancel();
    expect(await waitForWorkflowClose(temporal, id)).toBe('CANCELLED');
    expect(await handle.query('status')).toMatchObject({ status: 'CANCELLED', attempts: 1, next_retry_at: null });
  });

  test('a workflow is found by its event, merchant and endpoint', async ({ temporal, merchant, receiver }) => {
    const { id, eventId, endpoint } = await createDelivery(merchant, receiver.url);
    const query = `PayhookEventId='${eventId}' AND PayhookMerchantId='${merchant.id}' AND PayhookEndpointId='${endpoint.id}'`;
    await waitUntil('the workflow to be indexed', async () => (await temporal.workflow.count(query)).count === 1);

    expect(await runWorkflowCommand('list', '--query', query)).toMatchObject([{ execution: { workflowId: id } }]);
  });
});
