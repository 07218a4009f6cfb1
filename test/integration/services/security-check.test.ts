import { expect } from 'vitest';
import { verify } from '../../../src/signing/index.ts';
import { expectSuccess } from '../../support/api.ts';
import { createInFlightDelivery, sendResponse, waitForControlDelivery } from '../../support/deliveries.ts';
import { findFreePort } from '../../support/processes.ts';
import { expectedError, listAll } from '../api/support.ts';
import { getEndpoint, HOUR_MS, runJob, test } from './fixtures.ts';

const requestCheck = (merchant, { id }) => merchant.post(`/v1/webhook_endpoints/${id}/security_check`);
const getCheck = (merchant, { id }) => expectSuccess(merchant.get(`/v1/security_checks/${id}`));

/** Returns each result as `<name> <response code> <passed>`. */
async function runCheck(payhook, merchant, endpoint) {
  const check = await expectSuccess(requestCheck(merchant, endpoint));
  await runJob(payhook, 'security checks');
  await expect.poll(() => getCheck(merchant, check)).toMatchObject({ status: 'completed' });
  return (await getCheck(merchant, check)).checks.map((result) => Object.values(result).map(String).join(' '));
}

test('each forgery fails verification for its own reason', async ({ payhook, merchant, receiver }) => {
  const { secret, ...endpoint } = await merchant.addEndpoint(receiver.url, { headers: { 'X-Token': 'abc' } });
  const errorCodes = [];
  receiver.respond(({ body, headers }) => {
    try {
      return verify({ body, headers, secret }) && 200;
    } catch (error) {
      errorCodes.push(error.code);
      return 410;
    }
  });

  expect(await runCheck(payhook, merchant, endpoint)).toEqual([
    'valid_signature 200 true',
    'invalid_signature 410 true',
    'missing_signature 410 true',
    'stale_timestamp 410 true',
    'tampered_body 410 true',
  ]);
  expect(errorCodes).toEqual(['signature_mismatch', 'missing_header', 'stale_timestamp', 'signature_mismatch']);
  expect(receiver.requests.map(({ body, headers }) => [JSON.parse(body).type, headers['x-token']])).toEqual(
    Array(5).fill(['webhook.test', 'abc']),
  );
  expect([await getEndpoint(merchant, endpoint), await listAll(merchant, '/v1/events')]).toEqual([endpoint, []]);
});

test('a receiver that skips verification fails, and one that does not respond passes nothing', async ({
  payhook,
  merchant,
  receiver,
}) => {
  const unreachable = await merchant.addEndpoint(`http://127.0.0.1:${await findFreePort()}/`);
  const listPassed = async (endpoint) =>
    (await runCheck(payhook, merchant, endpoint)).filter((result) => result.endsWith('true'));

  expect(await listPassed(await merchant.addEndpoint(receiver.url))).toEqual(['valid_signature 200 true']);
  expect(await listPassed(unreachable)).toEqual([]);
});

test('it waits for a slot of the endpoint, and ends if it gets none', async ({ launch, receiver }) => {
  const payhook = await launch();
  const merchant = await payhook.createMerchant();
  const { endpoint, request } = await createInFlightDelivery(merchant, receiver, { max_concurrency: 1 });
  const check = await expectSuccess(requestCheck(merchant, endpoint));
  await runJob(payhook, 'security checks');
  await waitForControlDelivery(payhook);
  expect([receiver.requests.length, await expectSuccess(requestCheck(merchant, endpoint))]).toEqual([1, check]);

  payhook.clock.advance(HOUR_MS);

  await expect.poll(() => getCheck(merchant, check)).toMatchObject({ status: 'completed' });
  sendResponse(request, 200);
});

test('it is refused for a paused endpoint', async ({ merchant, receiver }) => {
  expect(await requestCheck(merchant, await merchant.addEndpoint(receiver.url, { paused: true }))).toMatchObject(
    expectedError(409, { code: 'paused' }),
  );
});
