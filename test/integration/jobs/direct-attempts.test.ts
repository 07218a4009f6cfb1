import { expect, vi } from 'vitest';
import {
  createDelivery,
  createInFlightDelivery,
  getAttemptNumbers,
  publishMany,
  replayDelivery,
  sendResponse,
  waitForDeliveries,
} from '../../support/deliveries.ts';
import { createTest } from '../../support/in-process.ts';
import { advanceClockTo, HOUR_MS } from '../services/fixtures.ts';

const test = createTest({
  PAYHOOK_FIRST_ATTEMPT: 'direct',
  PAYHOOK_RETRY_SCHEDULE: '10min',
  PAYHOOK_TIMEOUT: '60s',
  PAYHOOK_DISPATCH_PACE: '2',
});

test.for([
  [200, 'SUCCESS'],
  [410, 'FAILED'],
])(
  'a delivery that ends with %i on its first attempt has no workflow',
  async ([code, status], { payhook, merchant, receiver }) => {
    receiver.respond(code);
    const { id } = await createDelivery(merchant, receiver.url);

    expect(await merchant.waitForDelivery(id, status)).toMatchObject({ attempts: 1, has_workflow: false });
    expect(payhook.workflows.startedIds).not.toContain(id);
  },
);

test('a failed first attempt starts a workflow, which sends the retry when it is due', async ({
  payhook,
  merchant,
  receiver,
}) => {
  receiver.respond(500, 200);
  const { id } = await createDelivery(merchant, receiver.url);

  const retrying = await merchant.waitForDelivery(id, { has_workflow: true });
  expect([retrying.status, retrying.attempts, payhook.workflows.isRunning(id)]).toEqual(['RETRYING', 1, true]);
  advanceClockTo(payhook, retrying.next_retry_at);

  await merchant.waitForDelivery(id, 'SUCCESS');
  expect(getAttemptNumbers(receiver)).toEqual([1, 2]);
});

test('a replay during a direct attempt follows it, in a workflow', async ({ merchant, receiver }) => {
  const { id, request } = await createInFlightDelivery(merchant, receiver);
  await replayDelivery(merchant, id);

  sendResponse(request, 200);

  expect(await merchant.waitForDelivery(id, { attempts: 2 })).toMatchObject({ status: 'SUCCESS', has_workflow: true });
});

test('a stop between a failed first attempt and its workflow’s start loses nothing', async ({ launch, receiver }) => {
  const first = await launch();
  using _outage = vi.spyOn(first.workflows.engine, 'start').mockRejectedValue(new Error('Temporal is unavailable.'));
  const merchant = await first.createMerchant();
  receiver.respond(500, 200);
  const { id } = await createDelivery(merchant, receiver.url);
  expect(await merchant.waitForDelivery(id, 'RETRYING')).toMatchObject({ has_workflow: false });
  await first.stop();

  const second = await launch({ ...first.env, PAYHOOK_FIRST_ATTEMPT: 'workflow' });
  second.clock.advance(HOUR_MS);

  await receiver.waitForRequest(2);
  expect(getAttemptNumbers(receiver)).toEqual([1, 2]);
});

test('workflow starts are paced, and do not delay a healthy endpoint', async ({ launch, receiver, createReceiver }) => {
  const payhook = await launch();
  const { engine } = payhook.workflows;
  const [startWorkflow, gate] = [engine.start, Promise.withResolvers<void>()];
  using startSpy = vi
    .spyOn(engine, 'start')
    .mockImplementation((labels) => gate.promise.then(() => startWorkflow(labels)));
  const [failing, healthy] = [await payhook.createMerchant(), await payhook.createMerchant()];
  const failingReceiver = await createReceiver();
  failingReceiver.respond(500);
  await failing.addEndpoint(failingReceiver.url);
  await healthy.addEndpoint(receiver.url);
  const failingIds = await publishMany(payhook, failing, 40);
  await expect.poll(() => startSpy.mock.calls.length).toBeGreaterThan(0);

  await waitForDeliveries(healthy, await publishMany(payhook, healthy, 40), 'SUCCESS');

  expect(startSpy.mock.calls.length).toBeLessThanOrEqual(2);
  gate.resolve();
  await waitForDeliveries(failing, failingIds, { status: 'RETRYING', attempts: 1, has_workflow: true });
});
