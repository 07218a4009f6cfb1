import { expect } from 'vitest';
import { claimFirstAttempts, claimForWorkflows } from '../../../src/services/claims.ts';
import { readDatabaseGauges } from '../../../src/services/status.ts';
import { expectSuccess } from '../../support/api.ts';
import {
  createDelivery,
  createInFlightDelivery,
  holdRequests,
  publishMany,
  sendResponse,
  waitForControlDelivery,
  waitForDeliveries,
} from '../../support/deliveries.ts';
import { DAY_MS, getEndpoint, HOUR_MS, replayWithResponses, test, updateEndpoint } from './fixtures.ts';

const pauseSending = ({ operator }, body?) => expectSuccess(operator.post('/v1/pause', body));
const resumeSending = ({ operator }) => expectSuccess(operator.post('/v1/resume'));
const getBacklog = ({ operator }) => expectSuccess(operator.get('/v1/backlog'));

/** Returns what the dispatcher of either mode can claim from `endpoint`. */
async function claimEntries({ application }, endpoint) {
  const { writer, limiter } = application.attemptDependencies;
  const planRequests = () => [{ merchantId: endpoint.merchant_id, endpointId: endpoint.id, maxCount: 16 }];
  const results = [
    ...(await claimForWorkflows(writer, planRequests)),
    ...(await claimFirstAttempts(writer, planRequests, limiter)),
  ];
  return results.flatMap(({ claims }) => claims);
}

test.afterEach(({ payhook }) => resumeSending(payhook));

test('a pause accepts events, sends nothing, and ends within the endpoint’s limit', async ({
  payhook,
  merchant,
  receiver,
}) => {
  const endpoint = await merchant.addEndpoint(receiver.url, { max_concurrency: 2 });
  const pause = await pauseSending(payhook, { reason: ' Bad deploy ' });
  const ids = await publishMany(payhook, merchant, 5);

  expect(pause).toEqual({ paused: true, paused_at: expect.any(String), pause_reason: 'Bad deploy' });
  expect(await claimEntries(payhook, endpoint)).toEqual([]);
  expect(await getBacklog(payhook)).toMatchObject(pause);
  expect([receiver.requests, ids.filter((id) => payhook.workflows.startedIds.has(id))]).toEqual([[], []]);

  const held = holdRequests(receiver);
  expect(await resumeSending(payhook)).toEqual({ paused: false, paused_at: null, pause_reason: null });
  await held.waitForCount(2);
  await waitForControlDelivery(payhook);
  expect(held.peak).toBe(2);
  receiver.respond(200);
  held.releaseAll(200);
  await waitForDeliveries(merchant, ids, { status: 'SUCCESS', attempts: 1 });
});

test('a POST in flight is recorded during a pause', async ({ payhook, merchant, receiver }) => {
  const { id, request } = await createInFlightDelivery(merchant, receiver);
  await pauseSending(payhook);

  sendResponse(request, 200);

  expect(await merchant.waitForDelivery(id, 'SUCCESS')).toMatchObject({ attempts: 1 });
});

test.for(['the installation', 'the endpoint'])(
  'a pause of %s that outlasts the retry window fails and disables nothing, and raises no alert',
  async (subject, { payhook, merchant, receiver }) => {
    const setPaused = (paused) =>
      subject === 'the endpoint'
        ? updateEndpoint(merchant, endpoint, { paused })
        : (paused ? pauseSending : resumeSending)(payhook);
    receiver.respond(500);
    const { id, endpoint } = await createDelivery(merchant, receiver.url);
    await merchant.waitForDelivery(id, 'RETRYING');
    await replayWithResponses(merchant, receiver, id, [500, 500, 500, 500]);
    await setPaused(true);

    payhook.clock.advance(30 * DAY_MS);
    const { kysely } = payhook.application.context.database;
    await expect
      .poll(() => kysely.selectFrom('outbox').select('delivery_id').where('delivery_id', '=', id).execute())
      .toHaveLength(1);
    payhook.clock.advance(HOUR_MS);
    expect(await merchant.getDelivery(id)).toMatchObject({ status: 'RETRYING', attempts: 5 });
    const { backlog } = await readDatabaseGauges(payhook.application.context);
    expect(backlog).toMatchObject({ overdueCount: 0 });
    expect(backlog.ageMs).toBeLessThan(HOUR_MS);
    await setPaused(false);

    expect(await merchant.waitForDelivery(id, { attempts: 6 })).toMatchObject({ status: 'RETRYING' });
    expect(await getEndpoint(merchant, endpoint)).toMatchObject({ enabled: true, health: { state: 'failing' } });
  },
);

test('a paused endpoint delays no other, and stays paused when the installation resumes', async ({
  payhook,
  merchant,
  receiver,
}) => {
  const { id, endpoint } = await createDelivery(merchant, receiver.url, { paused: true });
  await pauseSending(payhook);
  await resumeSending(payhook);
  await waitForControlDelivery(payhook);
  expect(await merchant.getDelivery(id)).toMatchObject({ status: 'PENDING', attempts: 0 });

  await updateEndpoint(merchant, endpoint, { paused: false });

  expect(await merchant.waitForDelivery(id, 'SUCCESS')).toMatchObject({ attempts: 1 });
});

test('a pause survives a restart', async ({ launch, receiver }) => {
  const first = await launch();
  const merchant = await first.createMerchant();
  await pauseSending(first, { reason: 'Egress outage' });
  const { endpoint } = await createDelivery(merchant, receiver.url);
  await first.stop();

  const second = await launch(first.env);

  expect(await getBacklog(second)).toMatchObject({ paused: true, pause_reason: 'Egress outage', queued: 1 });
  expect([await claimEntries(second, endpoint), receiver.requests]).toEqual([[], []]);
  await resumeSending(second);
  await receiver.waitForRequest();
});

test('only a change is audited, and a second pause keeps its start', async ({ launch }) => {
  const payhook = await launch();
  await resumeSending(payhook);
  const pause = await pauseSending(payhook, { reason: 'First' });
  expect(await pauseSending(payhook)).toEqual(pause);
  expect(await pauseSending(payhook, { reason: 'Second' })).toEqual({ ...pause, pause_reason: 'Second' });
  await resumeSending(payhook);

  const { data } = await expectSuccess(payhook.operator.asMerchant('operator').get('/v1/audit_log'));
  expect(data.map(({ action }) => action)).toEqual(['sending.resumed', 'sending.paused', 'sending.paused']);
});

test.for([{ reason: ' ' }, { reason: 'x'.repeat(501) }, { reason: 1 }])(
  'an invalid reason changes nothing',
  async (body, { payhook }) => {
    const response = await payhook.operator.post('/v1/pause', body);

    expect([response.status, response.body.error.param]).toEqual([400, 'reason']);
    expect(await getBacklog(payhook)).toMatchObject({ paused: false });
  },
);
