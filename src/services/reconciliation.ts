import { hasPendingAttempt } from '../domain/delivery.ts';
import type { WorkflowEngine, WorkflowLabels } from '../domain/workflow-engine.ts';
import { findDelivery } from '../store/deliveries.ts';
import { type DeliveryWriter, submitCommand } from './delivery-writer.ts';

export type ReconcileResult = 'unchanged' | 'cancelled' | 'restarted';

/**
 * Repairs a delivery whose workflow is not running although an attempt is pending. A person's termination cancels the
 * delivery. After any other end, such as Temporal's own termination at a history limit, it gets a new workflow.
 */
export async function reconcileDelivery(
  writer: DeliveryWriter,
  engine: WorkflowEngine,
  labels: WorkflowLabels,
  replayNumber: number | null = null,
): Promise<ReconcileResult> {
  const { deliveryId } = labels;
  const status = await engine.getStatus(deliveryId);
  if (status.kind === 'running') return 'unchanged';

  if (status.kind === 'terminated') {
    const { delivery } = await submitCommand(writer, deliveryId, {
      type: 'terminate',
      terminatedAt: status.terminatedAt,
    });
    if (!hasPendingAttempt(delivery)) return 'cancelled';
  } else {
    // The workflow may have completed normally since the caller read the delivery.
    const delivery = await findDelivery(writer.context.database, null, deliveryId);
    if (!delivery || !hasPendingAttempt(delivery) || delivery.is_blocked) return 'unchanged';
  }
  await engine.signalWithStart(labels, replayNumber);
  return 'restarted';
}
