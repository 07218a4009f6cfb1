import { ApplicationFailure, activityInfo, heartbeat } from '@temporalio/activity';
import type { Activities } from '../workflows/contract.ts';
import { toActivityFailure } from './activity-errors.ts';
import { type AttemptDependencies, attemptDelivery } from './attempt-delivery.ts';
import { cancelDelivery } from './cancel-delivery.ts';

const HEARTBEAT_INTERVAL_MS = 4000;

function getCallingWorkflow(): { workflowId: string; runId: string } {
  const { workflowExecution } = activityInfo();
  if (!workflowExecution) throw ApplicationFailure.nonRetryable('Only deliverWebhook can run this activity.');
  return workflowExecution;
}

/** `waitForActivities` resolves once the activities that are running have finished, and so recorded their POSTs. */
export function createActivities(dependencies: AttemptDependencies): {
  activities: Activities;
  waitForActivities(): Promise<unknown>;
} {
  const { writer } = dependencies;
  const runningActivities = new Map<string, Promise<unknown>>();

  async function runActivity<Result>(deliveryId: string, work: () => Promise<Result>): Promise<Result> {
    // Heartbeats let Temporal tell a slow receiver from a crashed worker.
    using _heartbeats = activityInfo().isLocal ? undefined : setInterval(heartbeat, HEARTBEAT_INTERVAL_MS);
    const result = work();
    runningActivities.set(deliveryId, result);
    try {
      return await result;
    } catch (error) {
      writer.context.log.error({ err: error, delivery_id: deliveryId }, 'activity failed and will be retried');
      throw toActivityFailure(error);
    } finally {
      if (runningActivities.get(deliveryId) === result) runningActivities.delete(deliveryId);
    }
  }

  const activities: Activities = {
    async attempt({ now, bareReplays }) {
      const { workflowId: deliveryId, runId } = getCallingWorkflow();
      // Temporal can rerun an activity that is still running. A rerun that waited for it would occupy a slot.
      if (runningActivities.has(deliveryId)) {
        throw ApplicationFailure.retryable('An earlier run of this activity has not finished.', 'AttemptInFlight');
      }
      const workflow = { time: now, externalReplays: { runId, count: bareReplays } };
      return runActivity(deliveryId, () => attemptDelivery(dependencies, deliveryId, workflow));
    },

    async cancel() {
      const { workflowId: deliveryId } = getCallingWorkflow();
      // The record of a POST in flight comes first, so that the workflow's final status includes its 2xx.
      const runningAttempt = Promise.allSettled([runningActivities.get(deliveryId)]);
      return runActivity(deliveryId, () => runningAttempt.then(() => cancelDelivery(writer, deliveryId)));
    },
  };

  return { activities, waitForActivities: () => Promise.allSettled(runningActivities.values()) };
}
