import { setTimeout as sleep } from 'node:timers/promises';
import { beforeAll, expect, inject } from 'vitest';
import { expectSuccess } from '../../support/api.ts';
import { startFaultProxy } from '../../support/fault-proxy.ts';
import { createTest } from '../../support/fixtures.ts';
import { waitUntil } from '../../support/processes.ts';

let temporalProxy;
beforeAll(async () => {
  temporalProxy = await startFaultProxy(Number(inject('temporalAddress').split(':')[1]));
  return temporalProxy.close;
});

const test = createTest(async () => ({
  TEMPORAL_ADDRESS: `127.0.0.1:${temporalProxy.port}`,
  PAYHOOK_RETRY_SCHEDULE: '1h',
  PAYHOOK_TIMEOUT: '2s',
}));

// The tests share one process and its proxy, which are restored if a previous test failed.
test.beforeEach(async ({ payhook }) => {
  temporalProxy.restoreConnections();
  if (!payhook.isRunning()) await payhook.start();
});

const getAttemptNumbers = (receiver, deliveryId) =>
  receiver.requests
    .filter(({ headers }) => headers['x-pgw-delivery-id'] === deliveryId)
    .map(({ headers }) => Number(headers['x-pgw-attempt']));

test('a workflow start whose response is lost is repeated, and causes one POST', async ({
  merchant,
  receiver,
  temporal,
}) => {
  await merchant.addEndpoint(receiver.url);

  temporalProxy.dropResponses();
  const { deliveryId } = await merchant.publish();
  const workflow = temporal.workflow.getHandle(deliveryId);
  await waitUntil('Temporal to have the workflow', () => workflow.describe());
  temporalProxy.restoreConnections();

  expect(await workflow.result()).toMatchObject({ status: 'SUCCESS', attempts: 1 });
  expect(getAttemptNumbers(receiver, deliveryId)).toEqual([1]);
});

test('a response that arrives while the process is suspended is not a timeout', async ({
  payhook,
  merchant,
  receiver,
}) => {
  await merchant.addEndpoint(receiver.url);
  receiver.respond(async ({ response }) => {
    process.kill(payhook.pid(), 'SIGSTOP');
    await sleep(100);
    response.end();
    await sleep(2100);
    process.kill(payhook.pid(), 'SIGCONT');
  });

  const { deliveryId } = await merchant.publish();
  expect(await merchant.waitForDelivery(deliveryId, { attempts: 1 })).toMatchObject({ status: 'SUCCESS' });
});

test('after a SIGKILL, the API works during a Temporal outage at startup or later, and a POST that was in flight is repeated', async ({
  payhook,
  merchant,
  receiver,
  createReceiver,
}) => {
  const [interruptedMerchant, interruptedReceiver] = [await payhook.createMerchant(), await createReceiver()];
  await interruptedMerchant.addEndpoint(interruptedReceiver.url);
  interruptedReceiver.respond(() => payhook.stop('SIGKILL').then(() => 200), 200);
  const interrupted = await interruptedMerchant.publish();
  await waitUntil('the process to exit', () => !payhook.isRunning());

  // The lease of the interrupted POST expires during the outages.
  temporalProxy.dropConnections();
  await payhook.start({}, 'listening');
  await merchant.addEndpoint(receiver.url);
  const first = await merchant.publish();
  expect((await merchant.get('/readyz')).status).toBe(503);
  temporalProxy.restoreConnections();
  await merchant.waitForDelivery(first.deliveryId, 'SUCCESS');

  const outputOffset = payhook.output().length;
  temporalProxy.dropConnections();
  const second = await merchant.publish();
  await expectSuccess(merchant.post(`/v1/deliveries/${first.deliveryId}/replay`));
  await waitUntil('the dispatcher to log the outage', () =>
    payhook.output().includes('dispatching failed', outputOffset),
  );
  expect((await merchant.get('/readyz')).status).toBe(200);
  expect((await expectSuccess(merchant.get('/v1/deliveries'))).data).toMatchObject([
    { status: 'PENDING', attempts: 0 },
    { status: 'SUCCESS', attempts: 1 },
  ]);
  temporalProxy.restoreConnections();

  await merchant.waitForDelivery(second.deliveryId, 'SUCCESS');
  await merchant.waitForDelivery(first.deliveryId, { status: 'SUCCESS', attempts: 2 });
  expect([getAttemptNumbers(receiver, first.deliveryId), getAttemptNumbers(receiver, second.deliveryId)]).toEqual([
    [1, 2],
    [1],
  ]);

  // The interrupted POST keeps its attempt number, and consumes no attempt.
  expect(await interruptedMerchant.waitForDelivery(interrupted.deliveryId, 'SUCCESS')).toMatchObject({ attempts: 1 });
  expect(getAttemptNumbers(interruptedReceiver, interrupted.deliveryId)).toEqual([1, 1]);
});
