import { expect } from 'vitest';
import { expectSuccess } from '../../support/api.ts';
import { holdRequests, publishMany, waitForControlDelivery } from '../../support/deliveries.ts';
import { waitForClose } from '../../support/temporal.ts';
import { test } from '../shared-server.ts';

test('an unresponsive endpoint with a large backlog delays no other endpoint', async ({
  payhook,
  temporal,
  merchant,
  createReceiver,
}) => {
  // A Temporal worker has 100 activity slots by default.
  const maxConcurrency = 110;
  const [unresponsive, healthy] = [await createReceiver(), await createReceiver()];
  const endpoint = await merchant.addEndpoint(unresponsive.url, {
    max_concurrency: maxConcurrency,
    events: ['payment.paid'],
  });
  await merchant.addEndpoint(healthy.url, { events: ['payment.succeeded'] });
  const held = holdRequests(unresponsive);
  const backlogIds = await publishMany(payhook, merchant, 1000);
  await held.waitForCount(maxConcurrency);

  await merchant.waitForDelivery((await merchant.publish()).deliveryId, 'SUCCESS');
  await waitForControlDelivery(payhook);
  expect([held.open.size, unresponsive.requests.length]).toEqual([maxConcurrency, maxConcurrency]);
  await expect(temporal.workflow.getHandle(backlogIds[maxConcurrency]).describe()).rejects.toThrow(/not found/);
  // Otherwise the backlog would be sent, and these workflows would load Temporal, during a later test.
  await expectSuccess(merchant.delete(`/v1/webhook_endpoints/${endpoint.id}`));
  held.releaseAll(200);
  for (const id of backlogIds.slice(0, maxConcurrency)) await waitForClose(temporal.workflow.getHandle(id));
});
