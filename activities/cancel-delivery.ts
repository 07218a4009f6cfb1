import { type DeliveryWriter, submitCommand } from '../src/services/delivery-writer.ts';
import type { DeliverySummary } from '../workflows/contract.ts';
import { toDeliverySummary } from './attempt-delivery.ts';

/** Cancels the delivery of a workflow that a person has cancelled in Temporal. */
export async function cancelDelivery(writer: DeliveryWriter, deliveryId: string): Promise<DeliverySummary | null> {
  const { delivery } = await submitCommand(writer, deliveryId, { type: 'cancel', source: 'workflow' });
  return delivery && toDeliverySummary(delivery);
}
