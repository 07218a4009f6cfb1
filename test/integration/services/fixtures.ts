import { Webhook } from 'standardwebhooks';
import { isNonTerminal } from '../../../src/domain/enums.ts';
import { expectSuccess } from '../../support/api.ts';
import { replayDelivery } from '../../support/deliveries.ts';
import { createTest } from '../../support/in-process.ts';
import { waitUntil } from '../../support/processes.ts';

export const [MINUTE_MS, HOUR_MS, DAY_MS] = [60_000, 3600_000, 24 * 3600_000];

/**
 * A retry cycle has three attempts, and a retry is due only after `payhook.clock.advance`. The tests of a file share
 * that clock, so they run in sequence, and each deletes its endpoints so that no later test makes their retries due.
 */
export const test = createTest({
  PAYHOOK_RETRY_SCHEDULE: '10min,10min',
  PAYHOOK_TIMEOUT: '60s',
  PAYHOOK_RETENTION: '3650d',
  PAYHOOK_API_RATE_LIMIT: '1000000',
}).extend({
  endpointCleanup: [
    async ({ payhook: { operator } }, use) => {
      await use(undefined);
      for (const { id, merchant_id } of (await expectSuccess(operator.get('/v1/webhook_endpoints?limit=250'))).data) {
        await expectSuccess(operator.asMerchant(merchant_id).delete(`/v1/webhook_endpoints/${id}`));
      }
    },
    { auto: true },
  ],

  /** Returns the alerts about an endpoint, oldest first, once the operator's receiver has verified each of them. */
  async listAlerts({ payhook, createReceiver }, use) {
    const operator = payhook.operator.asMerchant('operator');
    const receiver = await createReceiver();
    const { secret } = await expectSuccess(operator.post('/v1/webhook_endpoints', { url: receiver.url }));

    async function waitForAlert({ id }) {
      const findRequest = () => receiver.requests.find(({ headers }) => headers['webhook-id'] === id);
      const { body, headers } = await waitUntil(`alert ${id}`, findRequest);
      const { type, data } = new Webhook(secret).verify(body, headers);
      return { type, ...data };
    }
    await use(async (endpoint) => {
      const { data: events } = await expectSuccess(operator.get('/v1/events?limit=250'));
      const matchingEvents = events.filter(({ body }) => body.includes(endpoint.id));
      return Promise.all(matchingEvents.reverse().map(waitForAlert));
    });
  },
});

export const getEndpoint = (api, { id }) => expectSuccess(api.get(`/v1/webhook_endpoints/${id}`));
export const updateEndpoint = (api, { id }, changes) =>
  expectSuccess(api.patch(`/v1/webhook_endpoints/${id}`, changes));
export const deleteEndpoint = (api, { id }) => expectSuccess(api.delete(`/v1/webhook_endpoints/${id}`));
export const sendTestEvent = (api, { id }) => expectSuccess(api.post(`/v1/webhook_endpoints/${id}/test`));

export const advanceClockTo = ({ clock }, time: string) => clock.advance(Math.max(0, Date.parse(time) - clock.now()));

/** Runs a maintenance job once, without waiting for its interval. */
export const runJob = ({ application }, name: string) =>
  application.maintenanceJobs.find((job) => job.name === name).run(new AbortController().signal);

/** After the workflow `id` has completed, it sends nothing more. */
export const waitForCompletion = ({ workflows }, id: string) =>
  waitUntil(`workflow ${id} to complete`, () => !workflows.isRunning(id));

export const waitForEmptyOutbox = ({ application }, endpoint) =>
  waitUntil(`the outbox of ${endpoint.id} to be empty`, async () => {
    const query = application.context.database.kysely.selectFrom('outbox').select('delivery_id');
    return !(await query.where('endpoint_id', '=', endpoint.id).limit(1).executeTakeFirst());
  });

/** Advances the clock to each retry of the delivery `id`, and returns it once it is terminal. */
export const finishRetryCycle = (payhook, merchant, id: string) =>
  waitUntil(`the retry cycle of ${id} to end`, async () => {
    const delivery = await merchant.getDelivery(id);
    if (delivery.next_retry_at) advanceClockTo(payhook, delivery.next_retry_at);
    return !isNonTerminal(delivery) && delivery;
  });

/** Replays the delivery `id` once for each of `responses`, in sequence, and returns it after the last attempt. */
export async function replayWithResponses(merchant, receiver, id: string, responses) {
  let delivery = await merchant.getDelivery(id);
  for (const response of responses) {
    receiver.respond(response);
    await replayDelivery(merchant, id);
    delivery = await merchant.waitForDelivery(id, { attempts: delivery.attempts + 1 });
  }
  return delivery;
}
