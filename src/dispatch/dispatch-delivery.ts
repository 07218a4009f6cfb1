import type { WorkflowEngine } from '../domain/workflow-engine.ts';
import type { Claim } from '../services/claims.ts';
import { type DeliveryWriter, submitCommand } from '../services/delivery-writer.ts';
import { reconcileDelivery } from '../services/reconciliation.ts';
import type { Metrics } from '../telemetry/metrics.ts';

export interface DispatchDependencies {
  writer: DeliveryWriter;
  engine: WorkflowEngine;
  metrics: Metrics;
}

/** Where the activity will run: in this process, on any worker of the task queue, or nowhere. */
type DispatchRoute = 'eagerStart' | 'taskQueue' | 'noWorkflow';

/** Starts or signals the workflow of `claim`. Repeating it is harmless, since the database says what is due. */
export async function dispatchDelivery(
  { writer, engine, metrics }: DispatchDependencies,
  claim: Claim,
): Promise<DispatchRoute> {
  const { deliveryId, hasPendingAttempt, replayNumber } = claim;
  if (hasPendingAttempt && !claim.mayHaveWorkflow) {
    if (replayNumber !== null) {
      await engine.signalWithStart(claim, replayNumber);
      return 'taskQueue';
    }
    const start = await engine.start(claim);
    if (start !== 'duplicate') metrics.workflowStarts.inc();
    if (start === 'eager') return 'eagerStart';
    if (start === 'queued') {
      metrics.eagerFallbacks.inc();
      return 'taskQueue';
    }
  }

  if (await engine.signal(deliveryId, replayNumber)) return 'taskQueue';
  if (hasPendingAttempt && (await reconcileDelivery(writer, engine, claim, replayNumber)) === 'restarted')
    return 'taskQueue';
  await submitCommand(writer, deliveryId, { type: 'releaseClaim' });
  return 'noWorkflow';
}
