import { expectSuccess } from '../api.ts';
import { waitUntil } from '../processes.ts';
import { fetchHistoryEvents, waitForClose, waitForPendingActivity, waitForTimer } from '../temporal.ts';

/** Makes the workflow sleep for an hour. */
const respondWithRetryAfter = ({ response }) => void response.writeHead(503, { 'Retry-After': '3600' }).end();

const postDeliveryAction = (merchant, { workflowId }, action) =>
  expectSuccess(merchant.post(`/v1/deliveries/${workflowId}/${action}`));

async function runUntilClosed(run) {
  await waitForClose(run);
  return run;
}

async function runUntilSleeping(run) {
  await waitForTimer(run);
  return run;
}

/** Returns a path that calls `interrupt` on a sleeping workflow, which then closes. */
const interruptTimer = (interrupt) => async (context) => {
  const run = await runUntilSleeping(await context.startDelivery(respondWithRetryAfter, 200));
  await interrupt(run, context);
  return runUntilClosed(run);
};

/** Returns a path that calls `interrupt` while attempt `attemptNumber` is in flight, and then responds with `status`. */
const interruptAttempt =
  (attemptNumber, interrupt, status = 200) =>
  async ({ startDelivery, receiver }) => {
    const run = await startDelivery(...Array(attemptNumber - 1).fill(500), 'hang', 200);
    const { response } = await receiver.waitForRequest(attemptNumber);
    await interrupt(run);
    response.writeHead(status).end();
    return runUntilClosed(run);
  };

/** One function for each code path of `deliverWebhook`, which returns a run that took it. Add one for each new branch. */
export const WORKFLOW_PATHS = {
  'delivered-on-the-first-attempt': async ({ startDelivery }) => runUntilClosed(await startDelivery(200)),
  'delivered-on-a-retry': async ({ startDelivery }) => runUntilClosed(await startDelivery(500, 200)),
  exhausted: async ({ startDelivery }) => runUntilClosed(await startDelivery(500)),
  sleeping: async ({ startDelivery }) => runUntilSleeping(await startDelivery(respondWithRetryAfter)),

  'replayed-while-sleeping': interruptTimer((run, { merchant }) => postDeliveryAction(merchant, run, 'replay')),
  'signalled-while-sleeping': interruptTimer((run) => run.signal('replay')),
  'cancelled-by-the-api': interruptTimer((run, { merchant }) => postDeliveryAction(merchant, run, 'cancel')),
  'cancelled-while-sleeping': interruptTimer((run) => run.cancel()),
  'erased-while-sleeping': interruptTimer(async (run, { operator, merchant }) =>
    expectSuccess(operator.delete(`/v1/events/${(await merchant.getDelivery(run.workflowId)).event_id}`)),
  ),

  'signalled-during-the-first-attempt': interruptAttempt(1, (run) => run.signal('replay')),
  'signalled-during-a-retry': interruptAttempt(2, (run) => run.signal('replay')),
  'cancelled-during-the-first-attempt': interruptAttempt(1, (run) => run.cancel(), 500),
  'cancelled-during-a-retry': interruptAttempt(2, (run) => run.cancel(), 500),

  async 'fell-back-to-a-remote-activity'({ startDelivery, egressProxy }) {
    egressProxy.dropConnections();
    const run = await startDelivery(200);
    await waitForPendingActivity(run, ({ attempt }) => attempt > 1);
    egressProxy.restoreConnections();
    return runUntilClosed(run);
  },

  async 'replayed-after-completion'({ startDelivery, merchant, client }) {
    const { workflowId } = await runUntilClosed(await startDelivery(200));
    await postDeliveryAction(merchant, { workflowId }, 'replay');
    await merchant.waitForDelivery(workflowId, { status: 'SUCCESS', attempts: 2 });
    return runUntilClosed(client.workflow.getHandle(workflowId));
  },

  async 'waited-for-capacity'({ startDelivery, merchant, endpoint, receiver }) {
    await expectSuccess(merchant.patch(`/v1/webhook_endpoints/${endpoint.id}`, { max_concurrency: 1 }));
    const run = await runUntilSleeping(await startDelivery(respondWithRetryAfter, 'hang', 200));
    await merchant.publish();
    const { response } = await receiver.waitForRequest(2);
    await run.signal('replay');
    await waitForTimer(run);
    response.end();
    return runUntilClosed(run);
  },

  async 'continued-as-new'({ startDelivery }) {
    const run = await startDelivery(respondWithRetryAfter);
    await waitUntil('the run to continue as new', async () => {
      const lastEvent = (await fetchHistoryEvents(run)).at(-1);
      if (lastEvent.timerStartedEventAttributes) await run.signal('wake');
      return lastEvent.workflowExecutionContinuedAsNewEventAttributes;
    });
    return run;
  },

  'unknown-delivery': async ({ client, taskQueue }) =>
    runUntilClosed(await client.workflow.start('deliverWebhook', { workflowId: 'dlv_mistyped', taskQueue })),
};
