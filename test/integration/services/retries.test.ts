import { describe, expect } from 'vitest';
import { expectSuccess } from '../../support/api.ts';
import {
  createDelivery,
  createInFlightDelivery,
  createRetryingDelivery,
  getAttemptNumbers,
  respondWith,
  sendResponse,
  waitForControlDelivery,
} from '../../support/deliveries.ts';
import { findFreePort } from '../../support/processes.ts';
import {
  advanceClockTo,
  DAY_MS,
  finishRetryCycle,
  getEndpoint,
  HOUR_MS,
  MINUTE_MS,
  replayWithResponses,
  sendTestEvent,
  test,
  updateEndpoint,
  waitForCompletion,
} from './fixtures.ts';

const getAttemptTimes = ({ attempt_log }) => attempt_log.map(({ at }) => Date.parse(at));
const getRetryDelayMs = ({ next_retry_at, last_attempt_at }) => Date.parse(next_retry_at) - Date.parse(last_attempt_at);

describe('a retry cycle', () => {
  test.for([
    [[204], 'SUCCESS', null],
    [[408, 429, 201], 'SUCCESS', null],
    [[301, 304, 299], 'SUCCESS', null],
    [[400, 404, 200], 'SUCCESS', null],
    [[500, 503, 599], 'FAILED', 'exhausted'],
    [[400, 401, 499], 'FAILED', 'client_errors'],
    [[500, 410], 'FAILED', 'gone'],
  ])('with the responses %j ends in %s (%s)', async ([codes, status, stop_reason], { payhook, merchant, receiver }) => {
    receiver.respond(...codes);
    const { id } = await createDelivery(merchant, receiver.url);

    const delivery = await finishRetryCycle(payhook, merchant, id);
    expect(delivery).toMatchObject({ status, stop_reason, next_retry_at: null, response_code: codes.at(-1) });
    expect(delivery.attempt_log.map((attempt) => attempt.response_code)).toEqual(codes);
    await waitForCompletion(payhook, id);
    expect(getAttemptNumbers(receiver)).toEqual(codes.map((_, index) => index + 1));
  });

  test('retries a refused connection until the schedule is exhausted', async ({ payhook, merchant }) => {
    const { id } = await createDelivery(merchant, `http://127.0.0.1:${await findFreePort()}/`);

    const error = { code: 'connection', message: expect.stringContaining('refused') };
    expect(await finishRetryCycle(payhook, merchant, id)).toMatchObject({
      status: 'FAILED',
      stop_reason: 'exhausted',
      attempt_log: Array(3).fill({ response_code: null, response_body: null, error }),
    });
  });

  test('keeps its policy after a restart, and a new cycle gets the new settings', async ({
    launch,
    createReceiver,
  }) => {
    const [oldReceiver, newReceiver] = [await createReceiver(), await createReceiver()];
    const stopped = await launch();
    const oldMerchant = await stopped.createMerchant();
    const oldDelivery = await createRetryingDelivery(oldMerchant, oldReceiver);
    await stopped.stop();
    for (const receiver of [oldReceiver, newReceiver]) receiver.respond(500);

    const settings = { PAYHOOK_RETRY_SCHEDULE: '9d,9d,9d', PAYHOOK_RETRY_WINDOW: '2h', PAYHOOK_USER_AGENT: 'Acme/2' };
    const payhook = await launch({ ...stopped.env, ...settings });
    const getDelivery = (id) => expectSuccess(payhook.operator.get(`/v1/deliveries/${id}`));
    expect(await finishRetryCycle(payhook, { getDelivery }, oldDelivery.id)).toMatchObject({
      stop_reason: 'exhausted',
      attempts: 3,
    });

    const merchant = await payhook.createMerchant();
    const delivery = await finishRetryCycle(payhook, merchant, (await createDelivery(merchant, newReceiver.url)).id);
    const [firstAt, lastAt] = getAttemptTimes(delivery);
    expect(delivery).toMatchObject({ stop_reason: 'exhausted', attempts: 2 });
    expect(Math.floor((lastAt - firstAt) / HOUR_MS)).toBe(2);
    expect(newReceiver.requests[0].headers['user-agent']).toBe('Acme/2');
  });
});

describe('a 410', () => {
  test('disables the endpoint, whose later deliveries are SKIPPED', async ({ merchant, receiver }) => {
    receiver.respond(410);
    const { id, endpoint } = await createDelivery(merchant, receiver.url);
    await merchant.waitForDelivery(id, { stop_reason: 'gone' });

    expect(await getEndpoint(merchant, endpoint)).toMatchObject({ enabled: false, disabled_reason: 'gone' });
    const laterDelivery = await merchant.getDelivery((await merchant.publish()).deliveryId);
    expect(laterDelivery).toMatchObject({ status: 'SKIPPED', stop_reason: 'endpoint_disabled', attempts: 0 });
  });

  test.for([
    ['changed', ['/new']],
    ['changed and changed back', ['/new', '']],
  ])('does not affect an endpoint whose URL was %s during the POST', async ([, paths], { merchant, receiver }) => {
    const { id, endpoint, request } = await createInFlightDelivery(merchant, receiver);
    for (const path of paths) await updateEndpoint(merchant, endpoint, { url: receiver.url + path });
    sendResponse(request, 410);

    expect(await merchant.waitForDelivery(id, { attempts: 1 })).toMatchObject({
      stop_reason: 'gone',
      attempt_log: [{ url: receiver.url }],
    });
    expect(await getEndpoint(merchant, endpoint)).toMatchObject({
      enabled: true,
      health: { consecutive_failures: 0, last_failure: null },
    });
  });
});

describe('Retry-After', () => {
  const respondWithDelay = (status, value) => respondWith(status, { 'Retry-After': value });

  test.for([429, 503])('in seconds lengthens the delay after a %i', async (status, { payhook, merchant, receiver }) => {
    receiver.respond(respondWithDelay(status, '7200'));
    const delivery = await merchant.waitForDelivery((await createDelivery(merchant, receiver.url)).id, 'RETRYING');

    expect(getRetryDelayMs(delivery)).toBeGreaterThanOrEqual(2 * HOUR_MS);
    expect(Date.parse(delivery.next_retry_at)).toBeLessThanOrEqual(payhook.clock.now() + 2 * HOUR_MS + 5 * MINUTE_MS);
  });

  test('as a date delays the retry until that date', async ({ launch, receiver }) => {
    const payhook = await launch();
    const merchant = await payhook.createMerchant();
    const date = new Date(Date.now() + 2 * HOUR_MS).toUTCString();
    receiver.respond(respondWithDelay(429, date), 200);
    const { id } = await createDelivery(merchant, receiver.url);
    await merchant.waitForDelivery(id, 'RETRYING');

    payhook.clock.advance(2 * HOUR_MS - MINUTE_MS);
    await waitForControlDelivery(payhook);
    expect(receiver.requests).toHaveLength(1);
    payhook.clock.advance(6 * MINUTE_MS);
    expect(getAttemptTimes(await merchant.waitForDelivery(id, 'SUCCESS'))[1]).toBeGreaterThanOrEqual(Date.parse(date));
  });

  test('with a Unix time is capped at 24 h and at the end of the retry window', async ({ launch, receiver }) => {
    const payhook = await launch({ PAYHOOK_RETRY_SCHEDULE: '1s,1s,1s,1s', PAYHOOK_RETRY_WINDOW: '30h' });
    const merchant = await payhook.createMerchant();
    receiver.respond(respondWithDelay(429, '1799000000'));
    const { id } = await createDelivery(merchant, receiver.url);

    const first = await merchant.waitForDelivery(id, { status: 'RETRYING', attempts: 1 });
    expect(getRetryDelayMs(first)).toBeGreaterThanOrEqual(DAY_MS);
    expect(Date.parse(first.next_retry_at)).toBeLessThanOrEqual(payhook.clock.now() + DAY_MS);
    advanceClockTo(payhook, first.next_retry_at);
    const second = await merchant.waitForDelivery(id, { status: 'RETRYING', attempts: 2 });
    expect(Date.parse(second.next_retry_at)).toBe(Date.parse(first.last_attempt_at) + 30 * HOUR_MS);

    receiver.respond(200);
    expect(await finishRetryCycle(payhook, merchant, id)).toMatchObject({ status: 'SUCCESS', attempts: 3 });
  });

  test.for([
    [500, '3600'],
    [429, 'soon'],
    [503, '3600.5'],
    [503, ['3600', '7200']],
  ])('is ignored on a %i with the value %j', async ([status, value], { merchant, receiver }) => {
    receiver.respond(respondWithDelay(status, value));
    const delivery = await merchant.waitForDelivery((await createDelivery(merchant, receiver.url)).id, 'RETRYING');

    expect(getRetryDelayMs(delivery)).toBeLessThan(15 * MINUTE_MS);
  });
});

describe('a test event', () => {
  test('is sent only to its endpoint, even a disabled one', async ({ merchant, receiver }) => {
    await merchant.addEndpoint(`${receiver.url}/other`);
    const endpoint = await merchant.addEndpoint(receiver.url, { enabled: false, events: ['payment.paid'] });
    const { event_id, delivery_id } = await sendTestEvent(merchant, endpoint);

    await merchant.waitForDelivery(delivery_id, 'SUCCESS');
    expect(receiver.requests).toMatchObject([{ url: '/hooks' }]);
    expect(JSON.parse(receiver.requests[0].body.toString())).toMatchObject({ id: event_id, type: 'webhook.test' });
    expect((await expectSuccess(merchant.get(`/v1/events/${event_id}`))).deliveries).toHaveLength(1);
  });

  test('has one attempt, and one more for each replay', async ({ merchant, receiver }) => {
    receiver.respond(500);
    const { delivery_id: id } = await sendTestEvent(merchant, await merchant.addEndpoint(receiver.url));

    expect(await merchant.waitForDelivery(id, 'FAILED')).toMatchObject({ attempts: 1 });
    expect(await replayWithResponses(merchant, receiver, id, [500])).toMatchObject({ status: 'FAILED', attempts: 2 });
  });
});
