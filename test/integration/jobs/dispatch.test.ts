import { expect, vi } from 'vitest';
import { expectSuccess } from '../../support/api.ts';
import { getDeliveryIds, publishMany, waitForDeliveries } from '../../support/deliveries.ts';
import { test } from '../../support/in-process.ts';

test.for([
  { max_concurrency: 1, isPermanent: false },
  { max_concurrency: 1, isPermanent: true },
  { max_concurrency: 16, isPermanent: false },
])(
  'a workflow start that always fails delays only its delivery (max_concurrency $max_concurrency, permanent $isPermanent)',
  async ({ max_concurrency, isPermanent }, { launch, receiver }) => {
    const payhook = await launch();
    const merchant = await payhook.createMerchant();
    await merchant.addEndpoint(receiver.url, { max_concurrency });
    const { engine } = payhook.workflows;
    const startWorkflow = engine.start;
    const failStart = vi.fn().mockRejectedValue(new Error('Internal error'));
    vi.spyOn(engine, 'isPermanentError').mockReturnValue(isPermanent);
    const startSpy = vi
      .spyOn(engine, 'start')
      .mockImplementation((labels) => (labels.eventId === 'evt_failing' ? failStart() : startWorkflow(labels)));
    // With a stopped clock the backoff never ends, so the other deliveries cannot depend on it.
    const clockSpy = vi.spyOn(payhook.clock, 'now').mockReturnValue(Date.now());

    const { deliveryId } = await merchant.publish({ id: 'evt_failing' });
    const otherIds = await publishMany(payhook, merchant, 3);
    await waitForDeliveries(merchant, otherIds, 'SUCCESS');
    expect(failStart).toHaveBeenCalledOnce();

    clockSpy.mockReturnValue(payhook.clock.now() + 30_000);
    await expect.poll(() => failStart).toHaveBeenCalledTimes(2);
    await merchant.waitForDelivery((await merchant.publish()).deliveryId, 'SUCCESS');
    expect(await merchant.getDelivery(deliveryId)).toMatchObject({ status: 'PENDING', attempts: 0 });

    startSpy.mockRestore();
    clockSpy.mockReturnValue(payhook.clock.now() + 30_000);
    await merchant.waitForDelivery(deliveryId, { status: 'SUCCESS', attempts: 1 });
    expect(getDeliveryIds(receiver).filter((id) => id === deliveryId)).toHaveLength(1);
  },
);

test('one merchant’s retries occupy at most half of PAYHOOK_CONCURRENCY', async ({
  launch,
  receiver,
  createReceiver,
}) => {
  const payhook = await launch({ PAYHOOK_TIMEOUT: '60s', PAYHOOK_RETRY_SCHEDULE: '1h', PAYHOOK_CONCURRENCY: '32' });
  const [slowMerchant, otherMerchant] = [await payhook.createMerchant(), await payhook.createMerchant()];
  await otherMerchant.addEndpoint((await createReceiver()).url);
  let hangingCount = 0;
  receiver.respond(({ headers }) => (headers['x-pgw-attempt'] === '1' ? 500 : void hangingCount++));
  for (let index = 0; index < 3; index++) await slowMerchant.addEndpoint(receiver.url, { max_concurrency: 128 });
  await waitForDeliveries(slowMerchant, await publishMany(payhook, slowMerchant, 12), 'RETRYING');
  payhook.clock.advance(2 * 3600_000);

  // Each of the 36 retries is either in flight or queued.
  const getBacklog = () => expectSuccess(payhook.operator.get('/v1/backlog'));
  await expect.poll(() => hangingCount).toBeGreaterThanOrEqual(16);
  await expect.poll(async () => (await getBacklog()).queued + hangingCount).toBeGreaterThanOrEqual(36);
  await otherMerchant.waitForDelivery((await otherMerchant.publish()).deliveryId, 'SUCCESS');
  expect(hangingCount).toBe(16);
});
