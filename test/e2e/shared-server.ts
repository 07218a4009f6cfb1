// A start costs seconds of CPU, so one test file imports all the `*.suite.ts` files that can share a process.
// Their fixtures are all defined here, because each `test.extend` would start another process.
import { createDelivery, createRetryingDelivery } from '../support/deliveries.ts';
import { createTest } from '../support/fixtures.ts';
import { waitForTimer } from '../support/temporal.ts';

/** Has a `payhook dev`. A delivery stays RETRYING only if its receiver responds with `Retry-After`. */
export const test = createTest({
  PAYHOOK_RETRY_SCHEDULE: '20ms,20ms',
  PAYHOOK_TIMEOUT: '60s',
  PAYHOOK_SWEEP_INTERVAL: '500ms',
  PAYHOOK_LOG_LEVEL: 'debug',
}).extend({
  /** A delivery whose first attempt has failed and whose workflow sleeps. The receiver now responds with 200. */
  async retrying({ merchant, receiver, temporal }, use) {
    const delivery = await createRetryingDelivery(merchant, receiver);
    const workflow = temporal.workflow.getHandle(delivery.id);
    await use({ ...delivery, workflow, runId: (await waitForTimer(workflow)).runId });
  },
  async succeeded({ merchant, receiver, temporal }, use) {
    const delivery = await createDelivery(merchant, receiver.url);
    const workflow = temporal.workflow.getHandle(delivery.id);
    await receiver.waitForRequest();
    await workflow.result();
    await use({ ...delivery, workflow });
  },
});
